package mcp

import (
	"bytes"
	"encoding/json"
	"image"
	"image/png"
	"regexp"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"hx/internal/tool"
)

func TestNamesFitEveryRoute(t *testing.T) {
	long := strings.Repeat("long", 20)
	var listed []*sdk.Tool
	for _, name := range []string{"a.b", "a_b", "a/b", "a_b", "日本", "中国", long + "1", long + "2", "c.d"} {
		listed = append(listed, &sdk.Tool{Name: name})
	}
	s := &server{hub: &Hub{}, prefix: "mcp__s__"}
	valid := regexp.MustCompile(`^mcp__s__[a-zA-Z0-9_-]{1,56}$`)
	seen := map[string]*remote{}
	for _, r := range s.adapt(listed) {
		if !valid.MatchString(r.spec.Name) || seen[r.spec.Name] != nil {
			t.Errorf("%q became %q", r.remoteName, r.spec.Name)
		}
		seen[r.spec.Name] = r
		if call, _ := r.tool().Prepare(&tool.Env{}, []byte("{}")); len(r.remoteName) > 64 && call.Effects.Tool != "mcp__s__"+r.remoteName {
			t.Errorf("rules would see %q", call.Effects.Tool)
		}
	}
	if len(seen) != 8 || seen["mcp__s__a_b"].remoteName != "a_b" || seen["mcp__s__c_d"] == nil {
		t.Errorf("names = %v", seen)
	}
}

var schemas = map[string]string{
	`null`: `{"properties":{},"type":"object"}`,
	`{"type":"object","$schema":"x","required":["gone"]}`:                                                                        `{"properties":{},"type":"object"}`,
	`{"oneOf":[{"properties":{"k":{"const":1},"a":{}},"required":["k","a"]},{"properties":{"k":{"const":2}},"required":["k"]}]}`: `{"properties":{"a":{},"k":{"anyOf":[{"const":1},{"const":2}]}},"required":["k"],"type":"object"}`,
	`{"allOf":[{"$ref":"#/$defs/A"},{"required":["a"]}],"$defs":{"A":{"properties":{"a":{}}}}}`:                                  `{"$defs":{"A":{"properties":{"a":{}}}},"properties":{"a":{}},"required":["a"],"type":"object"}`,
	`{"allOf":[{"$ref":"#"},{"$ref":"#"}]}`:                                                                                      `{"properties":{},"type":"object"}`,
	`{"properties":{"a":{"type":"array","required":true},"required":{"type":"array","items":[{"exclusiveMinimum":true}]}}}`:      `{"properties":{"a":{"items":{},"type":"array"},"required":{"items":{"anyOf":[{}]},"type":"array"}},"type":"object"}`,
	`{"properties":{"$filter":{}}}`:                                                                                              "",
	`{"type":"string"}`:                                                                                                          "",
	`[]`:                                                                                                                         "",
}

func TestSchemasFitEveryRoute(t *testing.T) {
	for given, want := range schemas {
		var schema any
		if err := json.Unmarshal([]byte(given), &schema); err != nil {
			t.Fatal(err)
		}
		if got, ok := adaptSchema(schema); ok != (want != "") || ok && string(got) != want {
			t.Errorf("%s became %s, %v; want %s", given, got, ok, want)
		}
	}
}

func FuzzAdaptSchema(f *testing.F) {
	for given := range schemas {
		f.Add(given)
	}
	f.Fuzz(func(t *testing.T, given string) {
		var schema any
		_ = json.Unmarshal([]byte(given), &schema)
		var root object
		if got, ok := adaptSchema(schema); ok && (json.Unmarshal(got, &root) != nil || root["type"] != "object" || root["properties"] == nil) {
			t.Errorf("%s became %s", given, got)
		}
	})
}

func TestImagesReachTheModel(t *testing.T) {
	var data bytes.Buffer
	if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, 3, 2))); err != nil {
		t.Fatal(err)
	}
	got := convert(&sdk.CallToolResult{Content: slices.Repeat([]sdk.Content{&sdk.ImageContent{Data: data.Bytes()}}, maxImages+1)})
	if len(got.Images) != maxImages || got.Images[0].Width != 3 || !strings.Contains(got.Text, "may hold 10 images") {
		t.Errorf("%d images, and %q", len(got.Images), got.Text)
	}
}

func TestResultsThatAreNotText(t *testing.T) {
	for want, answer := range map[string]*sdk.CallToolResult{
		`{"a":"<b>"}`:                          {StructuredContent: object{"a": "<b>"}},
		"said once":                            {Content: []sdk.Content{&sdk.TextContent{Text: "said once"}}, StructuredContent: object{}},
		"[audio/wav, 3 B, left out: hx cannot": {Content: []sdk.Content{&sdk.AudioContent{MIMEType: "audio/wav", Data: []byte("abc")}}},
		"[image/png, 3 B, left out: image 1":   {Content: []sdk.Content{&sdk.ImageContent{MIMEType: "image/png", Data: []byte("abc")}}},
		"[resource file:///a]\nwhat it holds":  {Content: []sdk.Content{&sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: "file:///a", Text: "what it holds"}}}},
	} {
		if got := convert(answer); !strings.HasPrefix(got.Text, want) || strings.Contains(got.Text, "{}") || got.Images != nil {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
}
