package fake

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func post(t *testing.T, s *Server, path, fields string) *Request {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+path, strings.NewReader(`{"model":"m","stream":true,`+fields+`}`))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Anthropic-Version", "2023-06-01")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, resp.Body)
	requests := s.Requests()
	r := requests[len(requests)-1]
	if (r.Refused == nil) != (resp.StatusCode == http.StatusOK) {
		t.Errorf("status %d goes badly with refusal %v", resp.StatusCode, r.Refused)
	}
	return r
}

const (
	user   = `{"role":"user","content":"hi"}`
	marked = `{"role":"user","content":[{"type":"text","text":"hi"` + marker + `}]}`
	said   = `{"role":"assistant","content":"ho"}`
)

func TestItRefusesWhatTheServicesRefuse(t *testing.T) {
	s := Start(func(*Request) Reply { return Reply{Text: "ok"} })
	defer s.Close()
	called := func(id, args string) string {
		return `{"role":"assistant","tool_calls":[{"id":"` + id + `","function":{"name":"f","arguments":"` + args + `"}}]},` +
			`{"role":"tool","tool_call_id":"` + id + `","content":"r"}`
	}
	for _, c := range []struct{ path, fields, why string }{
		{"/chat/completions", `"messages":[` + user + `,` + said + `]`, "end with a user"},
		{"/chat/completions", `"messages":[` + user + `,{"role":"tool","tool_call_id":"a","content":"r"}]`, "do not answer"},
		{"/chat/completions", `"messages":[` + user + `,` + called("a", "{") + `]`, "not a JSON object"},
		{"/chat/completions", `"messages":[` + user + `,` + called("a:0", "{}") + `]`, "call id"},
		{"/chat/completions", `"messages":[` + user + `,` + called("a", "{}") + `,` + called("a", "{}") + `]`, "call id"},
		{"/chat/completions", `"messages":[` + strings.Repeat(marked+",", 4) + marked + `]`, "maximum of 4"},
		{"/chat/completions", `"messages":[` + user + `,{"role":"assistant","content":"a","reasoning_details":[{"text":"t"}]},` + user + `]`, "signature"},
		{"/chat/completions", `"tools":[{"function":{"name":"a.b"}}],"messages":[` + user + `]`, "tool name"},
		{Compatible + "/chat/completions", `"messages":[` + marked + `]`, "cache_control"},
		{Compatible + "/chat/completions", `"session_id":"s","messages":[` + user + `]`, "session_id"},
		{"/messages", `"messages":[` + user + `]`, "max_tokens"},
		{"/messages", `"max_tokens":1,"messages":[{"role":"user","content":" "}]`, "non-whitespace"},
		{"/messages", `"max_tokens":1,"tools":[{"name":"f","input_schema":{"type":"object","oneOf":[]}}],"messages":[` + user + `]`, "oneOf"},
		{"/messages", `"max_tokens":1,"messages":[` + user + `,{"role":"assistant","content":[{"type":"thinking","signature":"s"}]},` + user + `]`, "bound"},
		{"/responses", `"input":[` + user + `,{"type":"reasoning"},` + user + `]`, "summary"},
		{Codex + "/responses", `"instructions":"i","input":[` + user + `]`, "store"},
	} {
		if err := post(t, s, c.path, c.fields).Refused; err == nil || !strings.Contains(err.Error(), c.why) {
			t.Errorf("%s %s: got %v, want a refusal about %q", c.path, c.fields, err, c.why)
		}
	}
}

func TestExtends(t *testing.T) {
	s := Start(func(*Request) Reply { return Reply{Text: "ok"} })
	defer s.Close()
	unmarked := strings.Replace(marked, marker, "", 1)
	first := post(t, s, "/chat/completions", `"messages":[`+marked+`]`)
	second := post(t, s, "/chat/completions", `"messages":[`+unmarked+`,`+said+`,`+marked+`]`)
	if err := second.Extends(first); err != nil {
		t.Error(err)
	}
	for why, r := range map[string]*Request{
		"lost its last 2": first,
		"entry 1":         post(t, s, "/chat/completions", `"messages":[`+unmarked+`,`+user+`,`+marked+`]`),
		"the tool list":   post(t, s, "/chat/completions", `"tools":[{"function":{"name":"f"}}],"messages":[`+marked+`]`),
	} {
		if err := r.Extends(second); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("got %v, want %q", err, why)
		}
	}
}
