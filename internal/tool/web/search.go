package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"hx/internal/base/text"
	"hx/internal/tool"
)

const maxQuery = 400

type searchArgs struct {
	Query string `json:"query"`
	Depth string `json:"search_depth,omitempty" enum:"basic,advanced"`
}

func (t *tavily) prepareSearch(_ *tool.Env, args searchArgs) (*tool.Call, error) {
	switch args.Query = strings.TrimSpace(args.Query); {
	case args.Query == "":
		return nil, errors.New("query is empty")
	case utf8.RuneCountInString(args.Query) > maxQuery:
		return nil, fmt.Errorf("query is longer than %d characters: keep only its key words", maxQuery)
	}
	args.Depth = cmp.Or(args.Depth, "basic")
	return &tool.Call{
		Title:    args.Query,
		Effects:  tool.Effects{Remote: tool.RemoteRead},
		Parallel: true,
		Run:      func(ctx context.Context) (tool.Result, error) { return t.search(ctx, args) },
	}, nil
}

func (t *tavily) search(ctx context.Context, args searchArgs) (tool.Result, error) {
	request := struct {
		searchArgs
		IncludeUsage bool `json:"include_usage"`
	}{args, true}
	var reply struct {
		Results []struct {
			Title, URL, Content string
			Published           string `json:"published_date"`
		}
		Usage usage
	}
	if err := t.post(ctx, "/search", request, &reply); err != nil {
		return tool.Result{}, err
	}
	var out strings.Builder
	for i, r := range reply.Results {
		if r.Published != "" {
			r.Title += " (" + r.Published + ")"
		}
		fmt.Fprintf(&out, "%d. %s\n%s\n%s\n\n", i+1, r.Title, r.URL, strings.TrimSpace(r.Content))
	}
	listed := 1
	if args.Depth == "advanced" {
		listed = 2
	}
	return charged(cmp.Or(out.String(), "No results. Try other words.\n"), text.Count(len(reply.Results), "result"), reply.Usage, listed), nil
}
