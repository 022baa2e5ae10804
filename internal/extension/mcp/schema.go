package mcp

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"hx/internal/base/text"
	"hx/internal/llm"
)

// An object is a JSON Schema, which servers write in every dialect.
type object = map[string]any

// adaptSchema rewrites a tool's schema in the form that all routes share: a
// plain object with properties. One bad schema would fail every request, so if
// it cannot, it returns the original and false.
func adaptSchema(schema any) (adapted json.RawMessage, ok bool) {
	original := text.JSON(schema)
	// The SDK keeps the decoded schema, so the changes are made to a copy.
	root := object{}
	if json.Unmarshal(original, &root) != nil {
		return original, false
	}
	if root == nil {
		root = object{}
	}
	if kind, ok := root["type"].(string); ok && kind != "object" {
		return original, false
	}
	properties, required := flatten(root, root, 0)
	for name := range properties {
		if len(name) > llm.MaxName || name == "" || llm.PlainName(name) != strings.ReplaceAll(name, ".", "_") {
			return original, false
		}
	}
	for _, keyword := range []string{"$schema", "$ref", "oneOf", "anyOf", "allOf", "not", "enum", "required"} {
		delete(root, keyword)
	}
	root["type"], root["properties"] = "object", properties
	slices.Sort(required)
	if required = slices.DeleteFunc(slices.Compact(required), func(name string) bool { return properties[name] == nil }); len(required) > 0 {
		root["required"] = required
	}
	mend(root)
	return text.JSON(root), true
}

// flatten gathers the properties of s and of the schemas that it combines. Of
// alternatives, only what all of them require is required; the server checks
// the rest.
func flatten(root, s object, depth int) (properties object, required []string) {
	properties = object{}
	if depth > 3 { // references may form a loop
		return properties, nil
	}
	own, _ := s["properties"].(object)
	maps.Copy(properties, own)
	for _, name := range list(s["required"]) {
		if name, ok := name.(string); ok {
			required = append(required, name)
		}
	}
	absorb := func(part any) []string {
		schema, _ := part.(object)
		theirs, needed := flatten(root, schema, depth+1)
		for name, property := range theirs {
			if ours := properties[name]; ours != nil && string(text.JSON(ours)) != string(text.JSON(property)) {
				property = object{"anyOf": []any{ours, property}}
			}
			properties[name] = property
		}
		return needed
	}

	if ref, ok := s["$ref"].(string); ok {
		var target any = root
		for _, step := range strings.Split(ref, "/")[1:] {
			parent, _ := target.(object)
			target = parent[step]
		}
		required = append(required, absorb(target)...)
	}
	for _, part := range list(s["allOf"]) {
		required = append(required, absorb(part)...)
	}
	var common []string
	for i, part := range slices.Concat(list(s["oneOf"]), list(s["anyOf"])) {
		if needed := absorb(part); i == 0 {
			common = needed
		} else {
			common = slices.DeleteFunc(common, func(name string) bool { return !slices.Contains(needed, name) })
		}
	}
	return properties, append(required, common...)
}

func list(value any) []any {
	items, _ := value.([]any)
	return items
}

// mend repairs, at any depth, what older drafts allow and some routes refuse.
func mend(value any) {
	s, ok := value.(object)
	if !ok {
		return
	}
	if _, ok := s["required"].(bool); ok {
		delete(s, "required")
	}
	for _, keyword := range []string{"exclusiveMinimum", "exclusiveMaximum"} {
		if _, ok := s[keyword].(bool); ok {
			delete(s, keyword)
		}
	}
	if tuple := list(s["items"]); len(tuple) > 0 {
		s["items"] = object{"anyOf": tuple}
	} else if _, ok := s["items"].(object); !ok && (s["type"] == "array" || slices.Contains(list(s["type"]), any("array"))) {
		s["items"] = object{}
	}

	mend(s["items"])
	mend(s["additionalProperties"])
	for _, keyword := range []string{"properties", "$defs", "definitions"} {
		members, _ := s[keyword].(object)
		for _, member := range members {
			mend(member)
		}
	}
	for _, part := range slices.Concat(list(s["oneOf"]), list(s["anyOf"]), list(s["allOf"])) {
		mend(part)
	}
}
