package devin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hx/internal/auth"
	"hx/internal/base/version"
	"hx/internal/llm"
	"hx/internal/provider/devin/devinpb"
	"hx/internal/provider/devin/devintest"
	"hx/internal/provider/fake"
)

func start(t *testing.T, replies ...fake.Reply) (*Client, *devintest.Server) {
	t.Helper()
	server := devintest.Start(t, fake.Sequence(replies...))
	t.Setenv("HX_DEVIN_BASE_URL", server.URL)
	t.Setenv("HX_DEVIN_API_KEY", devintest.Token)
	return New(Options{Keys: auth.Open(t.TempDir()), ClientName: "hx"}), server
}

func hello() *llm.Request {
	return &llm.Request{Session: "s", System: "Be brief.", Messages: []*llm.Message{llm.UserText("hello")}}
}

func ask(t *testing.T, c *Client) (*llm.Reply, error) {
	t.Helper()
	return c.Provider(StandIns()[0]).Stream(t.Context(), hello(), func(llm.Delta) {})
}

// step sends req, and adds the reply and next to its history.
func step(t *testing.T, p llm.Provider, req *llm.Request, next ...llm.Part) *llm.Reply {
	t.Helper()
	reply, err := p.Stream(t.Context(), req, func(llm.Delta) {})
	if err != nil {
		t.Fatal(err)
	}
	req.Messages = append(req.Messages, reply.Message, &llm.Message{Role: llm.User, Parts: next})
	return reply
}

func TestEnterpriseConversation(t *testing.T) {
	c, server := start(t,
		fake.Reply{Reasoning: "Look first.", Calls: []fake.Call{{ID: "a", Name: "Read", Args: `{"n":1}`}, {ID: "b", Name: "Read", Args: `{"n":2}`}}, Chunk: 4},
		fake.Reply{Text: "Done."}, fake.Reply{Text: "Deeper."}, fake.Reply{Text: "Anew."})
	server.Enterprise = true
	models, err := c.Models(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	p, req := c.Provider(models[0]), hello()
	picture := llm.Image{MediaType: "image/png", Data: []byte("png"), Width: 2, Height: 2}
	dot := llm.Image{MediaType: "image/png", Data: []byte("png"), Width: 1, Height: 1}
	step(t, p, req, llm.ToolResult{CallID: "a", Text: "caf\xe9", Images: []llm.Image{picture, dot}}, llm.ToolResult{CallID: "b", IsError: true})
	step(t, p, req, llm.Text{Text: "Think harder."})
	req.Effort = "high"
	step(t, c.Provider(models[0]), req, llm.Text{Text: "Thanks."}) // as after a resume
	req.Messages = []*llm.Message{req.Messages[0], llm.UserText("Rewound.")}
	step(t, p, req)

	requests, chats := server.Requests(), server.Chats()
	want := []fake.Message{
		{Role: llm.User, Text: "hello"},
		{Role: llm.Assistant, Reasoning: "Look first.", Calls: []fake.Call{{ID: "a", Name: "Read", Args: `{"n":1}`}, {ID: "b", Name: "Read", Args: `{"n":2}`}}},
		{Role: llm.User, Images: 1, Results: []fake.Result{{CallID: "a", Text: "caf\uFFFD\n[An image of a single pixel is left out.]"}, {CallID: "b", IsError: true}}},
	}
	if diff := cmp.Diff(want, requests[1].Messages); diff != "" || !bytes.HasPrefix(requests[1].Body, requests[0].Body) {
		t.Errorf("the second request does not extend the first as it should:\n%s", diff)
	}
	for i, entry := range chats[1].History {
		if !reflect.DeepEqual(entry, chats[2].History[i]) {
			t.Errorf("entry %d changed after a resume: %v", i, chats[2].History[i])
		}
	}
	if chats[1].ModelUid != "swe-2-low" || chats[2].ModelUid != "swe-2-high" || chats[2].History[1].Signature == "" || len(chats[3].History) != 2 {
		t.Errorf("wrong model, signature or history: %v", chats)
	}
	if m := chats[0].Metadata; m.IdeName+m.IdeType+m.ExtensionName != "hxhxhx" || m.IdeVersion != version.Number || server.Revoke() != 1 {
		t.Errorf("hx must name itself, and mint one JWT: %v", m)
	}
}

func TestRouterIsAssignedEachTurn(t *testing.T) {
	thought := fake.Reply{Reasoning: "Hm.", Text: "Yes."}
	c, server := start(t, thought, thought, thought, thought)
	picks, prompts := []string{"claude", "claude", "gemini-3", ""}, ""
	server.Assign = func(r *devinpb.AssignRequest) (uid string) {
		prompts += r.RouterUid + ":" + r.Prompt.Text + r.Prompt.Id + " "
		uid, picks = picks[0], picks[1:]
		return uid
	}
	p, req := c.Provider(Model{Model: llm.Model{ID: "devin/adaptive"}, Router: true}), hello()
	req.Tools = []llm.ToolSpec{{Name: "T", Schema: json.RawMessage(`{"type":["object"]}`)}}
	for _, next := range []llm.Text{{Text: "more"}, {Text: "a notice", Injected: true}, {Text: "last"}, {}} {
		step(t, p, req, next)
	}
	chats := server.Chats()
	if want := "adaptive:hello adaptive:more adaptive:more adaptive:last "; prompts != want {
		t.Errorf("the router saw %q; want %q", prompts, want)
	}
	if same, other := chats[1].History[1], chats[2].History[1]; same.Signature == "" || other.Signature != "" || other.Thinking != "Hm." {
		t.Errorf("only its maker gets the signature, but sent %v, then %v", same, other)
	}
	if chats[2].AssignmentJwt == "" || chats[3].ModelUid != "adaptive" {
		t.Errorf("want an assignment, then a direct chat: %v", chats[2:])
	}
}

func TestFragments(t *testing.T) {
	calls := func(calls ...*devinpb.Call) *devinpb.ChatResponse { return &devinpb.ChatResponse{Calls: calls} }
	c, _ := start(t, fake.Reply{Raw: devintest.Stream(
		&devinpb.ChatResponse{Usage: &devinpb.ChatResponse_Usage{Input: 9, Output: 1}},
		calls(&devinpb.Call{Id: "a", Name: "Read", Arguments: `{"x"`}, &devinpb.Call{Id: "b", Arguments: `{"y"`}),
		calls(&devinpb.Call{Name: "Grep", Arguments: `:2}`}),
		calls(&devinpb.Call{Id: "a", Arguments: `{"x":1}`}),
		calls(&devinpb.Call{Id: "c", Name: "Edit", InvalidArguments: `{oops`}),
		&devinpb.ChatResponse{Stop: devinpb.Stop_STOP_MAX_TOKENS, Usage: &devinpb.ChatResponse_Usage{Input: 9, Output: 5, CacheRead: 7, CacheWrite: 3}},
		&devinpb.ChatResponse{},
	)})
	reply, err := ask(t, c)
	want := &llm.Reply{Stop: llm.StopLength, Usage: llm.Usage{Input: 9, Output: 5, CacheRead: 7, CacheWrite: 3}, Message: &llm.Message{
		Role: llm.Assistant,
		Parts: []llm.Part{
			llm.ToolCall{ID: "a", Name: "Read", Args: []byte(`{"x":1}`)},
			llm.ToolCall{ID: "b", Name: "Grep", Args: []byte(`{"y":2}`)},
			llm.ToolCall{ID: "c", Name: "Edit", Args: []byte(`{oops`)},
		},
	}}
	if diff := cmp.Diff(want, reply); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestLiteralStream(t *testing.T) {
	c, _ := start(t, fake.Reply{Raw: "\x00\x00\x00\x00\x00" + "\x00\x00\x00\x00\x04\x1a\x02hi" + "\x02\x00\x00\x00\x02{}"})
	var deltas []llm.Delta
	reply, err := c.Provider(StandIns()[0]).Stream(t.Context(), hello(), func(d llm.Delta) { deltas = append(deltas, d) })
	if err != nil || reply.Message.Text() != "hi" || !cmp.Equal(deltas, []llm.Delta{llm.TextDelta(""), llm.TextDelta("hi")}) {
		t.Errorf("got %v, %v; want a keep-alive, then the text", deltas, err)
	}
}

func TestFailures(t *testing.T) {
	for _, tt := range []struct {
		reply fake.Reply
		kind  llm.ErrorKind
		wait  time.Duration
		want  string
	}{
		{fake.Reply{Text: "part", Cut: true}, llm.Transient, 0, "EOF"},
		{fake.Reply{Raw: "\x00\x00\x00\x00\x09\x1a"}, llm.Transient, 0, "Devin: "},
		{fake.Reply{Raw: "\x00\xff\xff\xff\xff"}, llm.Rejected, 0, "larger than"},
		{fake.Reply{Raw: devintest.Stream(&devinpb.ChatResponse{Stop: devinpb.Stop_STOP_ERROR})}, llm.Transient, 0, "stopped with an error"},
		{fake.Reply{Text: "part", Error: "busy \x1b[2J"}, llm.Transient, 0, "busy ␛[2J"},
		{fake.Reply{Status: 502, Raw: "<html>"}, llm.Transient, 0, "Bad Gateway"},
		{fake.Reply{Status: 429, Error: "slow down"}, llm.Transient, 0, "slow down"},
		{fake.Reply{Code: "resource_exhausted", Error: "Limit will reset in 12 seconds."}, llm.Transient, 12 * time.Second, "12 seconds"},
		{fake.Reply{Code: "resource_exhausted", Error: "Limit will reset in 3 hours."}, llm.Exhausted, 3 * time.Hour, "3 hours"},
		{fake.Reply{Code: "resource_exhausted", Error: "quota"}, llm.Exhausted, 0, "quota"},
		{fake.Reply{Code: "invalid_argument", Error: "The prompt is too long"}, llm.Overflow, 0, "too long"},
		{fake.Reply{Code: "invalid_argument", Error: "an internal error occurred"}, llm.Rejected, 0, "internal error"},
		{fake.Reply{Code: "permission_denied", Error: "MCP configuration"}, llm.Rejected, 0, "MCP configuration. The plan"},
		{fake.Reply{Status: 403, Error: "no " + devintest.Token}, llm.Auth, 0, "no [redacted]. The token in HX_DEVIN_API_KEY"},
	} {
		c, _ := start(t, tt.reply)
		reply, err := ask(t, c)
		failure, ok := errors.AsType[*llm.Error](err)
		if !ok || failure.Kind != tt.kind || failure.RetryAfter != tt.wait || !strings.Contains(failure.Message, tt.want) {
			t.Errorf("%+v: got %#v", tt, err)
		}
		if tt.reply.Text != "" && reply.Message.Text() != tt.reply.Text {
			t.Errorf("%+v: the partial reply is lost", tt)
		}
	}
}

func TestExpiredJWTIsMintedAgain(t *testing.T) {
	c, server := start(t, fake.Reply{Text: "one"}, fake.Reply{Text: "two"}, fake.Reply{Text: "shown", Code: "unauthenticated", Error: "gone"})
	for _, want := range []string{"one", "two"} {
		server.Revoke()
		if reply, err := ask(t, c); err != nil || reply.Message.Text() != want {
			t.Fatalf("got %v; want %q", err, want)
		}
	}
	if reply, err := ask(t, c); !llm.IsKind(err, llm.Auth) || reply.Message.Text() != "shown" {
		t.Errorf("a reply that has begun must not be asked for again, but got %v", err)
	}
}

func TestCredentials(t *testing.T) {
	c, _ := start(t, fake.Reply{Text: "ok"})
	t.Setenv("HX_DEVIN_API_KEY", "")
	t.Setenv("DEVIN_API_KEY", "")
	for _, tt := range [][2]string{{"", "not signed in"}, {auth.DevinPrefix + devintest.Token, ""}, {"revoked-secret", "has expired or was revoked"}} {
		if err := c.Keys.SaveGrant(auth.Devin, auth.Grant{Access: tt[0]}); err != nil {
			t.Fatal(err)
		}
		_, err := ask(t, c)
		if (err == nil) != (tt[1] == "") || err != nil && (!llm.IsKind(err, llm.Auth) || !strings.Contains(err.Error(), tt[1]) || strings.Contains(err.Error(), "secret")) {
			t.Errorf("with %q, got %v; want %q", tt[0], err, tt[1])
		}
	}
}

func TestTenantMustBeAsSecureAsTheDefault(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, _ := (&devinpb.UserJwt{Jwt: "j", ServerUrl: "ftp://" + r.Host}).MarshalVT()
		w.Header().Set("Content-Type", "application/proto")
		_, _ = w.Write(data)
	}))
	defer server.Close()
	c, _ := start(t)
	c.base = server.URL
	if _, err := ask(t, c); !llm.IsKind(err, llm.Rejected) || !strings.Contains(err.Error(), "HTTPS") {
		t.Errorf("got %v", err)
	}
}

func TestCancelKeepsTheText(t *testing.T) {
	c, _ := start(t, fake.Reply{Text: "part", Stall: make(chan struct{})})
	ctx, cancel := context.WithCancel(t.Context())
	reply, err := c.Provider(StandIns()[0]).Stream(ctx, hello(), func(d llm.Delta) {
		if d == llm.TextDelta("part") {
			cancel()
		}
	})
	cancel()
	if !errors.Is(err, context.Canceled) || reply.Message.Text() != "part" {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestQuotas(t *testing.T) {
	c, server := start(t, fake.Reply{Text: "ok"})
	server.Status = &devinpb.UserStatus{
		User: &devinpb.UserStatus_User{Plan: &devinpb.UserStatus_Plan{DailyPercentLeft: 75, DailyReset: 100, WeeklyReset: 200}},
		Info: &devinpb.UserStatus_Info{HideWeekly: true},
	}
	c.refreshQuotas(t.Context(), access{token: devintest.Token, server: server.URL})
	reply, err := ask(t, c)
	if want := []llm.Quota{{Window: 24 * time.Hour, Used: 0.25, Resets: time.Unix(100, 0)}}; err != nil || !cmp.Equal(reply.Quotas, want) {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestGeminiSchema(t *testing.T) {
	for schema, want := range map[string]string{
		`{"type":"object","properties":{"b":{},"a":{}}}`: `{"type":"object","properties":{"b":{},"a":{}}}`,
		`{"$schema":"x","additionalProperties":false,"properties":{"const":{"items":{"type":["null","integer"]}},"$id":{"anyOf":[{"const":1}]}}}`: `{"properties":{"$id":{"anyOf":[{"enum":[1]}]},"const":{"items":{"nullable":true,"type":"integer"}}}}`,
	} {
		if got := geminiSchema(json.RawMessage(schema)); string(got) != want {
			t.Errorf("got %s; want %s", got, want)
		}
	}
}

func FuzzGeminiSchema(f *testing.F) {
	for _, seed := range []string{`{"type":[{}],"const":null}`, `{"properties":[1]}`, `[`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, schema []byte) {
		if once := geminiSchema(schema); !bytes.Equal(geminiSchema(once), once) {
			t.Errorf("%s is not settled after one pass", schema)
		}
	})
}

func FuzzReceive(f *testing.F) {
	f.Add(devintest.Stream(&devinpb.ChatResponse{Text: "hi", Calls: []*devinpb.Call{{Id: "a", Arguments: "{"}}}))
	f.Add("\x02\x00\x00\x00\x0c" + `{"error":{}}`)
	f.Fuzz(func(t *testing.T, stream string) {
		reply := assembler{emit: func(llm.Delta) {}}
		if err := receive(io.NopCloser(strings.NewReader(stream)), reply.add); err != nil {
			return
		}
		if err := receive(io.NopCloser(strings.NewReader(stream[:4])), reply.add); err == nil {
			t.Error("a stream that was cut short passed for whole")
		}
	})
}
