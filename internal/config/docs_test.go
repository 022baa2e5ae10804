package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tailscale/hujson"

	"hx/internal/base/testenv"
)

// schemaOf describes a type, or a field of that type with its default value.
func schemaOf(t reflect.Type, tag reflect.StructTag, initial reflect.Value) *jsonschema.Schema {
	s := &jsonschema.Schema{}
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem(), tag, reflect.Value{})
	case reflect.Map:
		s.Type, s.AdditionalProperties = "object", schemaOf(t.Elem(), "", reflect.Value{})
	case reflect.Slice:
		if s.Type, s.Items = "array", schemaOf(t.Elem(), tag, reflect.Value{}); tag.Get("single") != "" {
			s.Type, s.Types = "", []string{"array", "string"}
		}
	case reflect.Struct:
		s.Type, s.Properties = "object", map[string]*jsonschema.Schema{}
		s.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}}
		for field := range t.Fields() {
			key, value := keyOf(field), reflect.Value{}
			if initial.IsValid() {
				value = initial.FieldByIndex(field.Index)
			} else if field.Tag.Get("required") != "" {
				s.Required = append(s.Required, key)
			}
			if key != "" {
				s.Properties[key], s.PropertyOrder = schemaOf(field.Type, field.Tag, value), append(s.PropertyOrder, key)
				s.Properties[key].Description = field.Tag.Get("doc")
			}
		}
		if t == reflect.TypeFor[LSP]() {
			return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{s, {Const: new(any(false))}}}
		}
	default:
		s.Type = map[reflect.Kind]string{reflect.Bool: "boolean", reflect.String: "string", reflect.Int: "integer", reflect.Float64: "number"}[t.Kind()]
		s.Default = defaultOf(initial)
		for name := range strings.FieldsSeq(strings.ReplaceAll(tag.Get("enum"), ",", " ")) {
			s.Enum = append(s.Enum, name)
		}
		for name, limit := range map[string]**float64{"min": &s.Minimum, "above": &s.ExclusiveMinimum, "max": &s.Maximum} {
			if n, ok := bound(tag, name); ok {
				*limit = &n
			}
		}
	}
	return s
}

func defaultOf(v reflect.Value) json.RawMessage {
	if !v.IsValid() || v.IsZero() && v.Kind() != reflect.Bool {
		return nil
	}
	data, _ := json.Marshal(v.Interface())
	return data
}

func TestSchema(t *testing.T) {
	schema := schemaOf(reflect.TypeFor[Settings](), "", reflect.ValueOf(Defaults()))
	schema.Schema, schema.Title = "https://json-schema.org/draft/2020-12/schema", "hx settings"
	schema.Properties["$schema"] = &jsonschema.Schema{Type: "string"}
	data, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	testenv.InStep(t, "docs/settings.schema.json", func(string) string { return string(data) + "\n" })

	resolved, err := schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	if err != nil {
		t.Fatal(err)
	}
	page, _ := os.ReadFile(testenv.RepositoryFile(t, "docs/settings.md"))
	example := regexp.MustCompile("(?s)```jsonc\n(.*?)```").FindStringSubmatch(string(page))[1]
	for _, source := range []string{
		example, hostile, `{"lsp": {"go": false}, "prompt": {"append": "a"}}`, `{"lsp": {"go": true}}`, `{"them": "a"}`,
		`{"context": {"compact_at": 0}}`, `{"permissions": {"allow_ports": [0]}}`, `{"providers": {"a": {}}}`, `{"tui": {"enterWhileBusy": "a"}}`,
	} {
		var instance any
		standard, _ := hujson.Standardize([]byte(source))
		if err := json.Unmarshal(standard, &instance); err != nil {
			t.Fatal(err)
		}
		c, err := Load(setup(t, map[string]string{"user": source}), Flags{})
		if verdict := resolved.Validate(instance); (verdict == nil) != (err == nil && c.Notices == nil) || source == example && verdict != nil {
			t.Errorf("%s: the schema says %v, and Load %v", source, verdict, err)
		}
	}
}

func TestTableInDocs(t *testing.T) {
	untrusted := map[string]string{
		"": "no", "any": "yes", "rules": "yes", "never": "never", "on": "only `true`", "off": "only `false`",
		"lower": "only lower", "stricter": "only stricter", "fewer": "only fewer", "route": "on the same route",
	}
	const head = "| Key | Default | Meaning | Untrusted project |\n"
	table, defaults := head+"|---|---|---|---|\n", Defaults()
	for _, s := range settings() {
		tag, key, initial := s.field.Tag, s.key, ""
		if s.field.Type.Kind() == reflect.Map {
			key += ".NAME"
		}
		if value := defaultOf(s.in(&defaults)); value != nil {
			initial = "`" + strings.Trim(string(value), `"`) + "`"
		}
		meaning := tag.Get("doc")
		if meaning == "" || untrusted[tag.Get("project")] == "" {
			t.Errorf("%s needs a doc tag, and a project tag that widens knows", key)
		}
		if enum := tag.Get("enum"); enum != "" {
			meaning += " One of `" + strings.ReplaceAll(enum, ",", "`, `") + "`."
		}
		if name := tag.Get("env"); name != "" {
			meaning += " Variable: `" + name + "`."
		}
		table += fmt.Sprintf("| `%s` | %s | %s | %s |\n", key, cmp.Or(initial, "-"), meaning, untrusted[tag.Get("project")])
	}
	testenv.TableInStep(t, "docs/settings.md", table)
}

func TestClosedPathsInDocs(t *testing.T) {
	page, _ := os.ReadFile(testenv.RepositoryFile(t, "docs/permissions.md"))
	for name := range strings.FieldsSeq(credentialPaths) {
		if !strings.Contains(string(page), "`"+name+"`") {
			t.Errorf("docs/permissions.md does not list %s", name)
		}
	}
}
