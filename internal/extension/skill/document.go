package skill

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"hx/internal/base/text"
	"hx/internal/config"
)

// A document is a Markdown file with optional frontmatter.
//
// People write frontmatter that is not quite YAML, such as a description with
// a colon in it. So each field is kept as written and decoded on its own, and
// one that does not decode stands for its text.
type document struct {
	path   string
	name   string // from the path
	fields map[string]string
	body   string
	paths  config.Paths // for the rules in it
	// project means that it may have come with a clone.
	project bool
}

const maxDescription = 1024

func parse(content string) (document, error) {
	d := document{fields: map[string]string{}, body: strings.TrimSpace(strings.ReplaceAll(content, "\r", "\n"))}
	first, rest, _ := strings.Cut(d.body, "\n")
	if strings.TrimSpace(first) != "---" {
		return d, nil
	}
	key, start, at := "", 0, 0
	for line := range strings.Lines(rest) {
		at += len(line)
		if strings.TrimRight(line, " \t\n") == "---" {
			d.body = strings.TrimSpace(rest[at:])
			return d, nil
		}
		if name, value, ok := strings.Cut(line, ":"); ok && isKey(name) {
			key, start = fieldKey(name), at-len(value)
		}
		if key != "" {
			d.fields[key] = rest[start:at]
		}
	}
	return d, errors.New("its frontmatter has no closing ---")
}

func isKey(s string) bool {
	s = strings.Trim(strings.TrimRight(s, " "), `"'`)
	return s != "" && s[0] != '-' && !strings.ContainsFunc(s, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_'
	})
}

// fieldKey makes allowed-tools, allowed_tools and allowedTools the same.
func fieldKey(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(`-_"' `, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

func (d document) raw(key string) string { return strings.TrimSpace(d.fields[fieldKey(key)]) }

// isPlain reports whether a value needs no YAML decoder, as most do not.
func isPlain(raw string) bool {
	return raw == "" || !strings.ContainsAny(raw[:1], `"'|>[-#`) && !strings.Contains(raw, "\n")
}

func (d document) value(key string) any {
	raw := d.raw(key)
	if isPlain(raw) && !strings.Contains(raw, " #") {
		return raw
	}
	if quote := raw[:1]; quote == `"` || quote == "'" {
		if inner, ok := strings.CutSuffix(raw[1:], quote); ok && !strings.ContainsAny(inner, quote+`\`) {
			return inner
		}
	}
	// JSON's strings are YAML too, but the library lacks two of their escapes.
	if s := ""; json.Unmarshal([]byte(raw), &s) == nil {
		return s
	}
	var decoded struct{ Value yaml.Node }
	if err := yaml.Unmarshal([]byte("value: "+d.fields[fieldKey(key)]), &decoded); err != nil {
		return raw
	}
	return asWritten(&decoded.Value)
}

// asWritten keeps a scalar as text, where decoding would reword a date or a number.
func asWritten(node *yaml.Node) any {
	switch {
	case node.Kind == yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			items[i] = asWritten(item)
		}
		return items
	case node.Kind == yaml.MappingNode:
		return map[string]any{}
	case node.IsZero() || node.Tag == "!!null":
		return nil
	}
	return node.Value
}

// text returns a field on one line.
func (d document) text(key string) string {
	switch v := d.value(key).(type) {
	case nil:
		return ""
	case []any, map[string]any:
		return oneLine(d.raw(key))
	default:
		return oneLine(fmt.Sprint(v))
	}
}

func oneLine(s string) string { return text.Inert(strings.Join(strings.Fields(s), " ")) }

// flag reads a boolean field.
func (d document) flag(key string, fallback bool) bool {
	switch strings.ToLower(d.text(key)) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
		return false
	}
	return fallback
}

// description falls back on the body's first line.
func (d document) description() string {
	// In "Fix bug #12" the number is no comment.
	s := d.raw("description")
	if !isPlain(s) {
		s = d.text("description")
	}
	if s == "" {
		first, _, _ := strings.Cut(d.body, "\n")
		s = strings.TrimLeft(first, "# ")
	}
	return text.Brief(s+" "+d.text("when-to-use"), maxDescription)
}

// tools reads a list of rules. It is nil only if the field is absent or blank.
func (d document) tools(key string) *Tools {
	list := d.raw(key)
	switch v := d.value(key).(type) {
	case nil:
		return nil
	case string:
		if list = v; v == "" {
			return nil
		}
	case []any:
		// Joining mends a flow list that YAML split at a comma inside a rule.
		items := make([]string, len(v))
		for i, item := range v {
			items[i] = fmt.Sprint(item)
		}
		list = strings.Join(items, ",")
	}
	return &Tools{written: splitTools(list), paths: d.paths}
}

// identifier makes a name that can be typed after a slash.
func identifier(name string) string { return strings.ReplaceAll(oneLine(name), " ", "-") }
