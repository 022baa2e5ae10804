package devin

import (
	"encoding/json"
	"slices"
)

// geminiSchema removes from a tool's schema what Gemini answers with an opaque
// invalid_argument. A schema that needs no change keeps its order of fields.
func geminiSchema(raw json.RawMessage) json.RawMessage {
	var schema any
	if json.Unmarshal(raw, &schema) != nil || !simplify(schema) {
		return raw
	}
	raw, _ = json.Marshal(schema) // it has just been decoded
	return raw
}

// simplify rewrites a schema, or a list of them, in place.
func simplify(node any) (changed bool) {
	if list, ok := node.([]any); ok {
		for _, item := range list {
			changed = simplify(item) || changed
		}
	}
	schema, _ := node.(map[string]any)
	for key, value := range schema {
		switch key {
		case "$schema", "$id", "additionalProperties", "patternProperties", "unevaluatedProperties":
			delete(schema, key)
			changed = true
		case "const":
			delete(schema, key)
			schema["enum"], changed = []any{value}, true
		case "type":
			if types, ok := value.([]any); ok {
				if slices.Contains(types, "null") {
					schema["nullable"] = true
				}
				schema[key], changed = "string", true
				if i := slices.IndexFunc(types, func(t any) bool { return t != "null" }); i >= 0 {
					schema[key] = types[i]
				}
			}
		case "properties", "$defs", "definitions": // keyed by names, which are not keywords
			named, _ := value.(map[string]any)
			for _, member := range named {
				changed = simplify(member) || changed
			}
		case "items", "prefixItems", "anyOf", "oneOf", "allOf", "not":
			changed = simplify(value) || changed
		}
	}
	return changed
}
