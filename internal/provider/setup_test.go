package provider

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"hx/internal/auth"
	"hx/internal/config"
	"hx/internal/llm"
	"hx/internal/provider/devin/devintest"
	"hx/internal/provider/fake"
)

const (
	testKey = "sk-test-0123456789"
	sonnet  = "anthropic/claude-sonnet-4.5"
)

// newRouter returns a router with an empty home and no credential, all of whose
// services are at url.
func newRouter(t testing.TB, url string) *Router {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasSuffix(name, "_API_KEY") || name == "OLLAMA_HOST" {
			t.Setenv(name, "")
		}
	}
	for _, service := range []string{"OPENROUTER", "ANTHROPIC", "OPENAI", "DEVIN"} {
		t.Setenv("HX_"+service+"_BASE_URL", url)
	}
	t.Setenv("HX_CODEX_BASE_URL", url+fake.Codex)
	t.Setenv("HX_CODEX_AUTH_URL", url)
	cfg := &config.Config{Settings: config.Defaults(), Paths: config.Paths{Home: t.TempDir()}}
	cfg.Providers = map[string]config.Provider{}
	return NewRouter(cfg, auth.Open(cfg.Paths.Home))
}

// restart returns the router that the next run of hx would have.
func restart(r *Router) *Router { return NewRouter(r.cfg, r.keys) }

// A testRoute says how to reach one route at a server.
type testRoute struct {
	name, model string
	setUp       func(t testing.TB, r *Router, url string)
}

func withKey(variable, key string) func(testing.TB, *Router, string) {
	return func(t testing.TB, _ *Router, _ string) { t.Setenv(variable, key) }
}

func withServer(api, path string) func(testing.TB, *Router, string) {
	return func(t testing.TB, r *Router, url string) {
		t.Setenv("OWN_KEY", testKey)
		r.cfg.Providers["own"] = config.Provider{API: api, BaseURL: url + path, APIKeyEnv: "OWN_KEY"}
	}
}

func signInToChatGPT(t testing.TB, r *Router, _ string) {
	must(t, r.keys.SaveGrant(auth.Codex, auth.Grant{Access: testKey, Refresh: "refresh", Extra: map[string]string{"account_id": "account"}}))
}

func testRoutes() []testRoute {
	return []testRoute{
		{"openrouter", sonnet, withKey("OPENROUTER_API_KEY", testKey)},
		{"openrouter-automatic-cache", "openai/gpt-5.5", withKey("OPENROUTER_API_KEY", testKey)},
		{"anthropic", "anthropic-api/claude-opus-5-5", withKey("ANTHROPIC_API_KEY", testKey)},
		{"openai", "openai-api/gpt-5.5", withKey("OPENAI_API_KEY", testKey)},
		{"chatgpt", "openai-codex/gpt-5.5", signInToChatGPT},
		{"devin", "devin/swe-2", withKey("DEVIN_API_KEY", devintest.Token)},
		{"ollama", "ollama/qwen3", func(t testing.TB, _ *Router, url string) { t.Setenv("OLLAMA_HOST", url+fake.Compatible) }},
		{"own-chat", "own/model", withServer("chat", fake.Compatible)},
		{"own-anthropic", "own/model", withServer("anthropic", "")},
		{"own-responses", "own/model", withServer("responses", "")},
	}
}

// A trial is one conversation with a strict server.
type trial struct {
	testing.TB
	router   *Router
	provider llm.Provider
	requests func() []*fake.Request
	request  llm.Request
	deltas   []llm.Delta
}

func routeNamed(name string) testRoute {
	routes := testRoutes()
	return routes[slices.IndexFunc(routes, func(route testRoute) bool { return route.name == name })]
}

func startTrial(t testing.TB, name string, replies ...fake.Reply) *trial {
	t.Helper()
	return routeNamed(name).start(t, fake.Sequence(replies...))
}

func (route testRoute) start(t testing.TB, script fake.Script) *trial {
	t.Helper()
	if route.name == "devin" {
		server := devintest.Start(t, script)
		tr := route.at(t, server.URL)
		tr.requests = server.Requests
		return tr
	}
	server := fake.Start(script)
	t.Cleanup(server.Close)
	tr := route.at(t, server.URL)
	tr.requests = server.Requests
	return tr
}

func (route testRoute) at(t testing.TB, url string) *trial {
	t.Helper()
	tr := &trial{TB: t, router: newRouter(t, url), request: firstRequest()}
	route.setUp(t, tr.router, url)
	tr.open(route.model)
	return tr
}

func firstRequest() llm.Request {
	return llm.Request{
		Session: "session-1", System: "Be brief.", Messages: []*llm.Message{llm.UserText("Hello <&>")},
		Tools: []llm.ToolSpec{{
			Name: "Bash", Description: "Run a command.",
			Schema: json.RawMessage(`{"type":"object","properties":{"command":{"type":"string"}},"required":["command"]}`),
		}},
	}
}

func (tr *trial) open(model string) {
	tr.Helper()
	var err error
	tr.provider, err = tr.router.Open(tr.Context(), model)
	must(tr, err)
}

func (tr *trial) stream() (*llm.Reply, error) {
	tr.deltas = nil
	return tr.provider.Stream(tr.Context(), &tr.request, func(d llm.Delta) { tr.deltas = append(tr.deltas, d) })
}

// step gets a reply, and adds it to the history with the answer that it needs.
func (tr *trial) step() *llm.Reply {
	tr.Helper()
	reply, err := tr.stream()
	must(tr, err)
	tr.answer(reply)
	return reply
}

// once streams without sitting out a retry, and returns nil after a failure.
func (tr *trial) once() *llm.Reply {
	ctx, cancel := context.WithCancel(tr.Context())
	defer cancel()
	tr.deltas = nil
	reply, err := tr.provider.Stream(ctx, &tr.request, func(d llm.Delta) {
		tr.deltas = append(tr.deltas, d)
		if _, ok := d.(llm.Retry); ok {
			cancel()
		}
	})
	if err != nil {
		return nil
	}
	return reply
}

func (tr *trial) answer(reply *llm.Reply) {
	answer := &llm.Message{Role: llm.User}
	for _, call := range calls(reply) {
		answer.Parts = append(answer.Parts, llm.ToolResult{CallID: call.ID, Text: "ran " + string(call.Args)})
	}
	if answer.Parts == nil {
		answer = llm.UserText("Go on.")
	}
	tr.add(reply.Message, answer)
}

func (tr *trial) add(messages ...*llm.Message) {
	tr.request.Messages = append(tr.request.Messages, messages...)
}

func (tr *trial) last() *fake.Request {
	requests := tr.requests()
	return requests[len(requests)-1]
}

func deltasOf[D llm.Delta](deltas []llm.Delta) []D {
	var found []D
	for _, delta := range deltas {
		if d, ok := delta.(D); ok {
			found = append(found, d)
		}
	}
	return found
}

// shown joins the deltas of one kind.
func shown[D interface {
	~string
	llm.Delta
}](deltas []llm.Delta) string {
	var all strings.Builder
	for _, d := range deltasOf[D](deltas) {
		all.WriteString(string(d))
	}
	return all.String()
}

func calls(reply *llm.Reply) []llm.ToolCall { return llm.PartsOf[llm.ToolCall](reply.Message) }

func bash(args string) fake.Call { return fake.Call{Name: "Bash", Args: args} }

func picture() llm.Image {
	return llm.Image{MediaType: "image/png", Data: []byte("\x89PNG"), Width: 2, Height: 2, Label: "shot.png"}
}

func now() http.Header { return http.Header{"Retry-After": {"0"}} }

// events returns a stream with one event for each piece of data.
func events(data ...string) fake.Reply {
	return fake.Reply{Raw: "data: " + strings.Join(data, "\n\ndata: ") + "\n\n"}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func holds(t testing.TB, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("missing %q in %s", want, got)
		}
	}
}

func lacks(t testing.TB, got string, unwanted ...string) {
	t.Helper()
	for _, s := range unwanted {
		if strings.Contains(got, s) {
			t.Errorf("unwanted %q in %s", s, got)
		}
	}
}

func failsAs(t testing.TB, err error, kind llm.ErrorKind, wants ...string) {
	t.Helper()
	if !llm.IsKind(err, kind) {
		t.Fatalf("got %#v, want an error of kind %d", err, kind)
	}
	holds(t, err.Error(), wants...)
}
