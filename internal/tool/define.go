package tool

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"hx/internal/base/text"
	"hx/internal/llm"
)

// Define returns a tool whose arguments are the struct A.
//
// The schema comes from A's fields: a field is required unless its json tag
// has omitempty, and the tags desc and enum (comma-separated) describe it.
// Every byte of it is sent with every request, so it holds nothing more.
func Define[A any](name, description string, prepare func(env *Env, args A) (*Call, error)) Tool {
	shape := schemaOf(reflect.TypeFor[A]())
	encoded, err := json.Marshal(shape)
	if err != nil {
		panic(err) // a schema holds only strings
	}
	return Tool{
		ToolSpec: llm.ToolSpec{Name: name, Description: strings.TrimSpace(description), Schema: encoded},
		Prepare: func(env *Env, raw json.RawMessage) (*Call, error) {
			var args A
			ignored, err := shape.decode(raw, &args)
			if err != nil {
				return nil, fmt.Errorf("invalid arguments for %s: %w", name, err)
			}
			call, err := prepare(env, args)
			if err == nil && len(ignored) > 0 {
				call.remark(fmt.Sprintf("[Ignored, since %s has no such argument: %s.]", name, text.Brief(strings.Join(ignored, ", "), 100)))
			}
			return call, err
		},
	}
}

// remark adds a line to the call's result.
func (c *Call) remark(line string) {
	run := c.Run
	c.Run = func(ctx context.Context) (Result, error) {
		result, err := run(ctx)
		result.Text = strings.TrimPrefix(result.Text+"\n"+line, "\n")
		return result, err
	}
}

type schema struct {
	Type        string     `json:"type"`
	Description string     `json:"description,omitempty"`
	Enum        []string   `json:"enum,omitempty"`
	Items       *schema    `json:"items,omitempty"`
	Properties  properties `json:"properties,omitzero"`
	Required    []string   `json:"required,omitempty"`
}

// properties keeps the order of the fields, which is the order in which a
// model writes them: a path is better known before the content.
type properties []property

type property struct {
	name   string
	schema *schema
}

func (ps properties) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(ps))
	for i, p := range ps {
		value, err := json.Marshal(p.schema)
		if err != nil {
			return nil, err
		}
		members[i] = fmt.Appendf(nil, "%q:%s", p.name, value)
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}

func schemaOf(t reflect.Type) *schema {
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.String:
		return &schema{Type: "string"}
	case reflect.Bool:
		return &schema{Type: "boolean"}
	case reflect.Int:
		return &schema{Type: "integer"}
	case reflect.Slice:
		return &schema{Type: "array", Items: schemaOf(t.Elem())}
	case reflect.Struct:
		object := &schema{Type: "object", Properties: properties{}}
		for field := range t.Fields() {
			name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
			member := schemaOf(field.Type)
			member.Description = field.Tag.Get("desc")
			if enum := field.Tag.Get("enum"); enum != "" {
				member.Enum = strings.Split(enum, ",")
			}
			object.Properties = append(object.Properties, property{name, member})
			if options == "" {
				object.Required = append(object.Required, name)
			}
		}
		return object
	default:
		panic("tool: no schema for " + t.String())
	}
}

// decode also returns the names that the schema lacks. Models bring them from
// other agents' tools, and would take a search without "-i" for one with it.
func (s *schema) decode(raw json.RawMessage, args any) (ignored []string, err error) {
	err = json.Unmarshal(raw, args)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("%s must be of type %s, not %s", mismatch.Field, schemaOf(mismatch.Type).Type, mismatch.Value)
	} else if err != nil {
		return nil, err
	}
	var given map[string]any
	if err := json.Unmarshal(raw, &given); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		i := slices.IndexFunc(s.Properties, func(p property) bool { return strings.EqualFold(p.name, name) })
		switch {
		case i >= 0 && s.Properties[i].name != name:
			// Decoding takes any letter case, but a hook would not see the value.
			return nil, fmt.Errorf("%s is spelled %s", name, s.Properties[i].name)
		case i < 0 && name != "description": // which asks for nothing
			ignored = append(ignored, name)
		}
	}
	return ignored, s.check("arguments", given)
}

// check finds what decoding lets through: a missing field, which would
// otherwise pass for an empty one, and a value outside its enum.
func (s *schema) check(name string, value any) error {
	switch v := value.(type) {
	case string:
		if s.Enum != nil && v != "" && !slices.Contains(s.Enum, v) {
			return fmt.Errorf("%s must be one of %s", name, strings.Join(s.Enum, ", "))
		}
	case []any:
		for _, item := range v {
			if err := s.Items.check(name, item); err != nil {
				return err
			}
		}
	case map[string]any:
		for _, p := range s.Properties {
			if v[p.name] == nil && slices.Contains(s.Required, p.name) {
				return fmt.Errorf("%s is required", p.name)
			}
			if err := p.schema.check(p.name, v[p.name]); err != nil {
				return err
			}
		}
	}
	return nil
}
