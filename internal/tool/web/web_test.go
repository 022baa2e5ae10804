package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"hx/internal/tool"
)

const testKey = "tvly-secret"

type bench struct {
	search, fetch tool.Tool
	env           *tool.Env
	calls         atomic.Int32
	body          atomic.Value
}

// serve answers every call with status and reply.
func serve(t *testing.T, answer func(call int32) (status int, reply string)) *bench {
	t.Helper()
	b := &bench{env: &tool.Env{Cap: tool.Cap{Chars: 25000, Lines: 2000, Dir: t.TempDir()}}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+testKey || r.Header.Get("X-Client-Source") != "hx" {
			t.Errorf("headers = %v", r.Header)
		}
		body, _ := io.ReadAll(r.Body)
		b.body.Store(r.URL.Path + " " + string(body))
		status, reply := answer(b.calls.Add(1))
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(status)
		fmt.Fprint(w, reply)
	}))
	t.Cleanup(server.Close)
	t.Setenv("HX_TAVILY_BASE_URL", server.URL+"/")
	tools := Tools(testKey)
	b.search, b.fetch = tools[0], tools[1]
	return b
}

func always(status int, reply string) func(int32) (int, string) {
	return func(int32) (int, string) { return status, reply }
}

func (b *bench) run(ctx context.Context, which tool.Tool, args string) (tool.Result, error) {
	call, err := which.Prepare(b.env, json.RawMessage(args))
	if err != nil {
		return tool.Result{}, err
	}
	return call.Run(ctx)
}

func TestNoKeyNoTools(t *testing.T) {
	if tools := Tools(""); tools != nil {
		t.Errorf("offered %d tools that cannot work", len(tools))
	}
}

func TestSearchCountsCredits(t *testing.T) {
	b := serve(t, func(call int32) (int, string) {
		if call == 1 {
			return 200, `{"answer":null,"results":[{"title":"Go","url":"https://go.dev","content":"A language. ","raw_content":null,"published_date":"2026-01-02"}],"usage":{"credits":1}}`
		}
		return 200, `{"results":[]}`
	})
	result, err := b.run(t.Context(), b.search, `{"query":" go "}`)
	if want := "1. Go (2026-01-02)\nhttps://go.dev\nA language.\n\n[1 credit]"; err != nil || result.Text != want {
		t.Errorf("got %q, %v; want %q", result.Text, err, want)
	}
	if got, want := b.body.Load(), `/search {"query":"go","search_depth":"basic","include_usage":true}`; got != want {
		t.Errorf("sent %s; want %s", got, want)
	}
	result, err = b.run(t.Context(), b.search, `{"query":"go","search_depth":"advanced"}`)
	if want := "0 results · about 2 credits"; err != nil || result.Detail.Credits != 2 || result.Detail.Summary != want || !strings.HasPrefix(result.Text, "No results") {
		t.Errorf("got %+v, %v; want the summary %q", result, err, want)
	}
}

func TestFetchGivesEveryPageItsShare(t *testing.T) {
	long := func(word string) string { return strings.Repeat(word+`\n`, 20000) }
	b := serve(t, always(200, `{"results":[
		{"url":"https://c.example","raw_content":"`+long("third")+`"},
		{"url":"https://a.example","raw_content":"`+long("first")+`"},
		{"url":"https://b.example","raw_content":"`+long("the second page has longer lines")+`"}],
		"failed_results":[{"url":"https://d.example","error":"404"}],"usage":{"credits":0}}`))
	result, err := b.run(t.Context(), b.fetch, `{"urls":["a.example","b.example","c.example","d.example","e.example"]}`)
	if err != nil || result.IsError || !b.env.Cap.Fits(result.Text) {
		t.Fatalf("got %d bytes, %v; want a result within the cap", len(result.Text), err)
	}
	rest := result.Text
	for _, want := range []string{"first", "second", "third", "Could not fetch https://d.example: 404", "Nothing came back for 1 address", "[0 credits]"} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of order", want)
		}
	}
	saved, _ := filepath.Glob(filepath.Join(b.env.Cap.Dir, "*"))
	for _, path := range saved {
		if data, _ := os.ReadFile(path); strings.Count(string(data), "\n") != 19999 || !strings.Contains(result.Text, path) {
			t.Errorf("%s is not a whole page that the result names", path)
		}
	}
	if len(saved) != 3 {
		t.Errorf("saved %d pages; want 3", len(saved))
	}
}

func TestFetchFailsWhenNoPageCame(t *testing.T) {
	b := serve(t, always(200, `{"results":[],"failed_results":[{"url":"https://a.example","error":"blocked"}]}`))
	result, err := b.run(t.Context(), b.fetch, `{"urls":["https://a.example"]}`)
	if err != nil || !result.IsError || !strings.Contains(result.Text, "blocked") || !strings.Contains(result.Text, "0 credits") {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestFetchDeclaresEveryHost(t *testing.T) {
	b := serve(t, always(500, ""))
	call, err := b.fetch.Prepare(b.env, json.RawMessage(`{"urls":["https://a.example/x","HTTP://B.Example.:8080/","https://a.example/x"]}`))
	if err != nil || !slices.Equal(call.Effects.Hosts, []string{"a.example", "b.example"}) || call.Effects.Remote != tool.RemoteRead {
		t.Errorf("got %+v, %v", call, err)
	}
}

func TestBadArguments(t *testing.T) {
	b := serve(t, always(500, ""))
	for args, want := range map[string]string{
		`{"query":" "}`: "empty",
		`{"query":"` + strings.Repeat("é", 401) + `"}`: "400 characters",
		`{"query":"a","search_depth":"deep"}`:          "basic, advanced",
		`{"urls":[]}`:                                  "1 to 5",
		`{"urls":["a","b","c","d","e","f"]}`:           "1 to 5",
		`{"urls":["file:///notes.txt"]}`:               "not an http",
		`{"urls":["https://a.example@b.example"]}`:     "login",
		`{"urls":["https://ａ.example"]}`:               "ASCII",
		`{"urls":["a.example","localhost:3000"]}`:      "use curl",
		`{"urls":["http://[::1]/"]}`:                   "use curl",
	} {
		which := b.fetch
		if strings.Contains(args, "query") {
			which = b.search
		}
		if _, err := which.Prepare(b.env, json.RawMessage(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v; want %q", args, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, tt := range []struct {
		status      int
		reply, want string
		calls       int32
	}{
		{401, `{"detail":{"error":"bad key ` + testKey + `"}}`, "hx auth set tavily", 1},
		{432, `{"detail":"over the plan"}`, "used up: over the plan", 1},
		{433, `{}`, "used up", 1},
		{400, `{"detail":[{"msg":"field required"}]}`, "field required", 1},
		{429, `{"error":{"code":"limit","message":"slow down"}}`, "slow down", attempts},
		{502, `<html>`, "Bad Gateway", attempts},
		{200, `<html>`, "read the answer", 1},
	} {
		b := serve(t, always(tt.status, tt.reply))
		_, err := b.run(t.Context(), b.search, `{"query":"go"}`)
		if err == nil || !strings.Contains(err.Error(), tt.want) || strings.Contains(err.Error(), testKey) || b.calls.Load() != tt.calls {
			t.Errorf("%d: got %v after %d calls; want %q after %d", tt.status, err, b.calls.Load(), tt.want, tt.calls)
		}
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	b := serve(t, func(int32) (int, string) { cancel(); return 503, "" })
	if _, err := b.run(ctx, b.search, `{"query":"go"}`); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func FuzzParseURL(f *testing.F) {
	for _, seed := range []string{"a.example/x?y#z", "https://A.example.:1", `https://a.example\@b.example`, "://", "http://[::1]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		address, host, err := parseURL(raw)
		if err != nil {
			return
		}
		if u, err := url.Parse(address); err != nil || strings.TrimRight(strings.ToLower(u.Hostname()), ".") != host {
			t.Errorf("%q is judged as %q but sent as %q", raw, host, address)
		}
	})
}
