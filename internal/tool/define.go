package tool

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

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
			if err := shape.decode(raw, &args); err != nil {
				return nil, fmt.Errorf("invalid arguments for %s: %w", name, err)
			}
			return prepare(env, args)
		},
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

func (s *schema) decode(raw json.RawMessage, args any) error {
	err := json.Unmarshal(raw, args)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s must be of type %s, not %s", mismatch.Field, schemaOf(mismatch.Type).Type, mismatch.Value)
	} else if err != nil {
		return err
	}
	var value any
	if err := json.Unmarshal(raw, &value); err != nil {
		return err
	}
	return s.check("arguments", value)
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
