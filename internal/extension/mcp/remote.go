package mcp

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"hx/internal/base/picture"
	"hx/internal/base/text"
	"hx/internal/llm"
	"hx/internal/tool"
)

const (
	hashLength = 9
	// maxDescription stops a server from filling the context with one tool.
	maxDescription = 2048
	maxImages      = 10
)

// A remote is one tool of a server.
type remote struct {
	server     *server
	remoteName string
	// name is what rules and hooks see. spec.Name is the same, unless it had to
	// be shortened.
	name string
	spec llm.ToolSpec
	// direct means that every route accepts the spec.
	direct   bool
	readOnly bool
}

func withHash(name, original string) string {
	sum := sha256.Sum256([]byte(original))
	return fmt.Sprintf("%s_%x", name, sum[:hashLength/2])
}

// adapt turns a server's listing into tools that are sorted by name.
func (s *server) adapt(listed []*sdk.Tool) []*remote {
	listed = slices.DeleteFunc(listed, func(t *sdk.Tool) bool { return t == nil || t.Name == "" })
	slices.SortStableFunc(listed, func(a, b *sdk.Tool) int { return cmp.Compare(a.Name, b.Name) })
	listed = slices.CompactFunc(listed, func(a, b *sdk.Tool) bool { return a.Name == b.Name })
	sharing := map[string]int{}
	for _, t := range listed {
		sharing[llm.PlainName(t.Name)]++
	}

	var tools []*remote
	for _, t := range listed {
		r := &remote{server: s, remoteName: t.Name, name: s.prefix + llm.PlainName(t.Name)}
		if plain := llm.PlainName(t.Name); plain != t.Name && sharing[plain] > 1 {
			r.name = withHash(r.name, t.Name)
		}
		if offers := s.hub.opts.Offers; offers != nil && !offers(r.name) {
			continue
		}
		r.readOnly = t.Annotations != nil && t.Annotations.ReadOnlyHint
		r.spec.Name, r.spec.Description = r.name, text.Head(strings.TrimSpace(cmp.Or(t.Description, t.Title, t.Name)), maxDescription)
		if len(r.name) > llm.MaxName {
			r.spec.Name = withHash(r.name[:llm.MaxName-hashLength], r.name)
		}
		r.spec.Schema, r.direct = adaptSchema(t.InputSchema)
		tools = append(tools, r)
	}
	return tools
}

func (r *remote) tool() tool.Tool {
	return tool.Tool{ToolSpec: r.spec, Mutates: !r.readOnly, Prepare: func(env *tool.Env, args json.RawMessage) (*tool.Call, error) {
		call, err := r.prepare(env, args)
		if err == nil && r.name == r.spec.Name {
			call.Effects.Tool, call.Effects.Args = "", nil
		}
		return call, err
	}}
}

func (r *remote) prepare(env *tool.Env, args json.RawMessage) (*tool.Call, error) {
	call, err := newCall(r.name, args, r.readOnly)
	if err == nil {
		call.Run = func(ctx context.Context) (tool.Result, error) { return r.run(ctx, env, args) }
	}
	return call, err
}

func newCall(name string, args json.RawMessage, readOnly bool) (*tool.Call, error) {
	var compact bytes.Buffer
	if json.Compact(&compact, args) != nil || !bytes.HasPrefix(compact.Bytes(), []byte("{")) {
		return nil, errors.New("the arguments must be a JSON object")
	}
	call := &tool.Call{Parallel: readOnly, Effects: tool.Effects{Tool: name, Args: args, Remote: tool.RemoteWrite}}
	if readOnly {
		call.Effects.Remote = tool.RemoteRead
	}
	if compact.Len() > len("{}") {
		call.Title = text.Brief(compact.String(), 120)
	}
	return call, nil
}

func (r *remote) run(ctx context.Context, env *tool.Env, args json.RawMessage) (tool.Result, error) {
	answer, err := r.server.call(ctx, r, args, env.Progress)
	if err != nil {
		return tool.Result{}, err
	}
	return convert(answer), nil
}

func convert(answer *sdk.CallToolResult) tool.Result {
	result := tool.Result{IsError: answer.IsError}
	var parts []string
	binary := func(kind string, data []byte) {
		note := "hx cannot show it"
		if strings.HasPrefix(kind, "image") && len(result.Images) == maxImages {
			note = fmt.Sprintf("one result may hold %d images", maxImages)
		} else if strings.HasPrefix(kind, "image") {
			image, err := picture.Decode(data, fmt.Sprintf("image %d", len(result.Images)+1))
			if err == nil {
				result.Images = append(result.Images, image)
				return
			}
			note = err.Error()
		}
		parts = append(parts, fmt.Sprintf("[%s, %s, left out: %s]", kind, text.Bytes(int64(len(data))), note))
	}
	hasText := false
	for _, content := range answer.Content {
		switch c := content.(type) {
		case *sdk.TextContent:
			parts, hasText = append(parts, c.Text), true
		case *sdk.ImageContent:
			binary(cmp.Or(c.MIMEType, "image"), c.Data)
		case *sdk.AudioContent:
			binary(cmp.Or(c.MIMEType, "audio"), c.Data)
		case *sdk.ResourceLink:
			parts = append(parts, strings.TrimSpace(fmt.Sprintf("[resource %s: %s] %s", c.Name, c.URI, c.Description)))
		case *sdk.EmbeddedResource:
			if c.Resource == nil {
				continue
			}
			parts = append(parts, fmt.Sprintf("[resource %s]", c.Resource.URI))
			if kind := c.Resource.MIMEType; c.Resource.Blob == nil || strings.HasPrefix(kind, "text/") {
				parts, hasText = append(parts, c.Resource.Text+strings.ToValidUTF8(string(c.Resource.Blob), "\uFFFD")), true
			} else {
				binary(cmp.Or(kind, "binary data"), c.Resource.Blob)
			}
		}
	}
	// Structured content is meant to repeat the text, so it stands in only for none.
	if answer.StructuredContent != nil && !hasText && len(result.Images) == 0 {
		parts = append(parts, string(text.JSON(answer.StructuredContent)))
	}
	result.Text = strings.Join(parts, "\n")
	if result.Text == "" && len(result.Images) == 0 {
		result.Text = "(no output)"
	}
	return result
}
