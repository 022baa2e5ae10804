package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"hx/internal/base/text"
	"hx/internal/llm"
	"hx/internal/tool"
)

const (
	searchName = "McpSearch"
	callName   = "McpCall"

	// A search gives this many tools whole, and names this many more.
	wholeHits, namedHits = 5, 100
)

type searchArgs struct {
	Query string `json:"query" desc:"keywords, a server's name or a tool's name"`
}

func (h *Hub) searchTool(servers []string) tool.Tool {
	description := "Find tools of these MCP servers, with their arguments, to run with McpCall: " + text.Brief(strings.Join(servers, ", "), 1000)
	return tool.Define(searchName, description, func(_ *tool.Env, args searchArgs) (*tool.Call, error) {
		return &tool.Call{Title: args.Query, Parallel: true, Run: func(ctx context.Context) (tool.Result, error) {
			return h.search(ctx, args.Query), ctx.Err()
		}}, nil
	})
}

func (h *Hub) search(ctx context.Context, query string) tool.Result {
	var out strings.Builder
	var hits []*remote
	scores := map[*remote]int{}
	terms := words(query)
	limited, cancel := context.WithTimeout(ctx, firstWait)
	defer cancel()
	for _, s := range h.servers {
		s.wait(limited)
		if status, _ := s.status(); status.State == Ready {
			_ = s.refresh(limited) // failing that, the last listing serves
		} else {
			fmt.Fprintf(&out, "Server %s: %s.\n", s.name, cmp.Or(status.Problem, "still starting; search again later"))
		}
		for _, r := range s.listed() {
			if scores[r] = r.score(query, terms); scores[r] > 0 || len(terms) == 0 {
				hits = append(hits, r)
			}
		}
	}
	slices.SortStableFunc(hits, func(a, b *remote) int { return cmp.Compare(scores[b], scores[a]) })

	summary := text.Count(len(hits), "match")
	if len(hits) == 0 {
		out.WriteString("No tool matches. Try other words, or a server's name to list its tools.")
	}
	for i, r := range hits[:min(len(hits), wholeHits+namedHits)] {
		switch {
		case i < wholeHits:
			fmt.Fprintf(&out, "%s\n%s\narguments: %s\n\n", r.name, r.spec.Description, r.spec.Schema)
			if status, _ := r.server.status(); !strings.Contains(out.String(), status.advice) {
				out.WriteString(status.advice + "\n\n")
			}
		case i == wholeHits:
			fmt.Fprintf(&out, "Of %s, these come next; search for a name to see its arguments:\n%s", summary, r.name)
		default:
			out.WriteString(" " + r.name)
		}
	}
	return tool.Result{Text: strings.TrimSpace(out.String()), Detail: tool.Detail{Summary: summary}}
}

// words splits text and identifiers into lower-case words, without a plural s.
func words(s string) []string {
	all := strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for i, word := range all {
		if len(word) > 3 {
			all[i] = strings.TrimSuffix(word, "s")
		}
	}
	return slices.DeleteFunc(all, func(word string) bool { return word == "mcp" })
}

// score ranks a tool's name above its description, and whole words above parts.
func (r *remote) score(query string, terms []string) int {
	score := 0
	for _, given := range strings.FieldsFunc(query, func(r rune) bool { return r == ' ' || r == ',' }) {
		if given == r.name || given == r.remoteName {
			score += 100
		}
	}
	name, nameWords, description := strings.ToLower(r.name), words(r.name), words(r.spec.Description)
	for _, term := range terms {
		if slices.Contains(nameWords, term) {
			score += 4
		} else if len(term) > 2 && strings.Contains(name, term) {
			score += 2
		}
		if slices.Contains(description, term) {
			score++
		}
	}
	return score
}

func (h *Hub) callTool() tool.Tool {
	return tool.Tool{
		ToolSpec: llm.ToolSpec{
			Name:        callName,
			Description: "Run a tool that McpSearch has shown.",
			Schema: json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"},` +
				`"arguments":{"type":"object","additionalProperties":true}},"required":["name","arguments"]}`),
		},
		Prepare: h.prepareCall,
	}
}

func (h *Hub) prepareCall(env *tool.Env, raw json.RawMessage) (*tool.Call, error) {
	var args struct {
		Name      string
		Arguments json.RawMessage
	}
	if err := json.Unmarshal(raw, &args); err != nil || args.Name == "" {
		return nil, errors.New("McpCall needs the name of a tool, and its arguments as an object")
	}
	// Some models leave out an empty object, or write an object as a string.
	var quoted string
	if len(args.Arguments) == 0 || json.Unmarshal(args.Arguments, &quoted) == nil {
		args.Arguments = json.RawMessage(cmp.Or(quoted, "{}"))
	}

	var call *tool.Call
	var err error
	if r := h.known(args.Name); r != nil {
		call, err = r.prepare(env, args.Arguments)
	} else {
		call, err = h.prepareUnknown(env, args.Name, args.Arguments)
	}
	if err == nil {
		call.Title = strings.TrimSpace(call.Effects.Tool + " " + call.Title)
	}
	return call, err
}

// prepareUnknown serves a resumed session, in which the model knows of tools
// whose server is still starting. Until it has listed them, any may write.
func (h *Hub) prepareUnknown(env *tool.Env, name string, args json.RawMessage) (*tool.Call, error) {
	missing := fmt.Errorf("no MCP server has a tool named %q; find one with McpSearch", name)
	if !slices.ContainsFunc(h.servers, func(s *server) bool {
		status, _ := s.status()
		return strings.HasPrefix(name, s.prefix) && (status.State != Ready || s.stale.Load())
	}) {
		return nil, missing
	}
	call, err := newCall(name, args, false)
	if err != nil {
		return nil, err
	}
	call.Run = func(ctx context.Context) (tool.Result, error) {
		r, err := h.resolve(ctx, name)
		if err != nil || r.name != name { // the rules judged this name and no other
			return tool.Result{}, cmp.Or(err, missing)
		}
		return r.run(ctx, env, args)
	}
	return call, nil
}
