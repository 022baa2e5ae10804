package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"hx/internal/base/testenv"
	"hx/internal/config"
	"hx/internal/tool"
)

type servers = map[string]config.MCPServer

func TestToolsComeInAFixedOrder(t *testing.T) {
	r := start(t, servers{"b": self(t, "plain"), "a.x": self(t, "plain")})
	tools := r.settled()
	all := strings.Fields(names(tools))
	if len(all) != 18 || !slices.IsSorted(all) || all[0] != "mcp__a_x__crashing_read" {
		t.Fatalf("tools = %q", all)
	}
	for i, remote := range []tool.Remote{tool.RemoteRead, tool.RemoteWrite} {
		call, err := tools[i].Prepare(&tool.Env{}, []byte(`{}`))
		if writes := remote == tool.RemoteWrite; err != nil || call.Effects.Remote != remote || call.Parallel == writes || tools[i].Mutates != writes {
			t.Errorf("%s: %+v, %v", tools[i].Name, call, err)
		}
	}
	if s := r.Status()[1]; s.Name != "b" || s.State != Ready || s.Tools != 9 || s.Tokens == 0 || s.OnDemand || r.said() != "" {
		t.Errorf("status = %+v, notices %q", s, r.said())
	}
	r.expect("mcp__b__echo", `{"n":12345678901234567890}`, `{"n":12345678901234567890}`)
	r.expect("mcp__b__absent", `{}`, "no MCP server has a tool")
}

func TestBrokenServersAreNamedAndTheRestWork(t *testing.T) {
	r := start(t, servers{
		"good":    self(t, "plain"),
		"absent":  {Command: "no-such-npx -y thing"},
		"exits":   {Command: "sh", Args: []string{"-c", "echo need a TOKEN >&2; exit 7"}},
		"neither": {},
		"socket":  {Type: "ws", URL: "ws://127.0.0.1"},
		"unset":   {URL: "${NO_SUCH_ADDRESS}/mcp"},
		"x.y":     {}, "x_y": self(t, "plain"),
	})
	if got := len(r.settled()); got != 9 {
		t.Errorf("%d tools", got)
	}
	for _, want := range []string{
		`put its arguments in "args"`, "status 7, saying: need a TOKEN", "either a command or a url", `its type is "ws"`,
		"${NO_SUCH_ADDRESS}, which is not set", "same names as those of x.y",
	} {
		if !strings.Contains(r.said(), want) {
			t.Errorf("no notice says %q:\n%s", want, r.said())
		}
	}
}

func TestAServerThatHangsAtStartIsGivenUp(t *testing.T) {
	t.Setenv("MCP_TIMEOUT", "50")
	r := start(t, servers{"s": {Command: "sleep", Args: []string{"600"}}})
	if tools := r.settled(); tools != nil || r.Status()[0].State != Failed || !strings.Contains(r.said(), "did not answer within 50ms") {
		t.Errorf("tools %q, status %+v, notices %q", names(tools), r.Status(), r.said())
	}
}

func TestALateServerIsReachedOnDemand(t *testing.T) {
	dir := testenv.TempDir(t)
	if err := syscall.Mkfifo(dir+"/go", 0o600); err != nil {
		t.Fatal(err)
	}
	r := startIn(t, newConfig(dir, servers{"late": self(t, "late")}))
	r.deadline = time.Now()
	tools := r.Tools(t.Context())
	if names(tools) != "McpSearch McpCall" || r.Status()[0].State != Connecting || !strings.Contains(r.said(), "slow to start") {
		t.Fatalf("tools %q, notices %q", names(tools), r.said())
	}
	call, err := tools[1].Prepare(&tool.Env{}, []byte(`{"name":"mcp__late__echo","arguments":{"a":1}}`))
	if err != nil || call.Effects.Remote != tool.RemoteWrite || call.Effects.Tool != "mcp__late__echo" {
		t.Fatalf("an unlisted tool gave %+v, %v", call, err)
	}
	if err := os.WriteFile(dir+"/go", nil, 0); err != nil {
		t.Fatal(err)
	}
	if result, err := call.Run(t.Context()); err != nil || result.Text != `{"a":1}` {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestTwoHundredToolsLoadOnDemand(t *testing.T) {
	r := start(t, servers{"big": self(t, "many")})
	tools := r.settled()
	sent, _ := json.Marshal([]any{tools[0].ToolSpec, tools[1].ToolSpec})
	if names(tools) != "McpSearch McpCall" || len(sent) > 1000 || !strings.Contains(tools[0].Description, "big (199 tools)") {
		t.Fatalf("the request would hold %s", sent)
	}
	if s := r.Status()[0]; !s.OnDemand || s.Tokens < 10_000 {
		t.Errorf("status = %+v", s)
	}
	for _, query := range []string{"filler 42", "mcp__big__filler_42", "FILLERS_42"} {
		if got := r.expect("McpSearch", `{"query":"`+query+`"}`, "arguments: {").Text; !strings.HasPrefix(got, "mcp__big__filler_42\n") {
			t.Errorf("%q found %.100q", query, got)
		}
	}
	r.expect("McpSearch", `{"query":"zebra"}`, "No tool matches")
	r.expect("McpCall", `{"name":"mcp__big__echo","arguments":"{\"a\":1}"}`, `{"a":1}`)
	r.expect("McpCall", `{"name":"mcp__big__echo"}`, `{}`)
	r.expect("McpCall", `{"name":"mcp__big__echo","arguments":[1]}`, "must be a JSON object")
	r.expect("McpCall", `{"name":"mcp__big__filler_13","arguments":{}}`, "no MCP server has a tool") // denied
	r.expect("McpCall", `{"name":"Bash","arguments":{}}`, "no MCP server has a tool")

	call, err := tools[1].Prepare(&tool.Env{}, []byte(`{"name":"mcp__big__write","arguments":{"a":1}}`))
	if err != nil || call.Effects.Tool != "mcp__big__write" || string(call.Effects.Args) != `{"a":1}` || call.Effects.Remote != tool.RemoteWrite {
		t.Errorf("rules would see %+v, %v", call, err)
	}
}

func TestAChangedListingIsReadAgain(t *testing.T) {
	r := start(t, servers{"s": self(t, "plain")})
	r.expect("mcp__s__grow", `{}`, "(no output)")
	for !r.servers[0].stale.Load() { // the announcement follows the result
		r.expect("mcp__s__echo", `{}`, "{}")
	}
	r.expect("McpCall", `{"name":"mcp__s__grown","arguments":{"a":1}}`, `{"a":1}`)
}

func TestACrashRepeatsOnlyACallThatReads(t *testing.T) {
	start(t, servers{"s": self(t, "plain")}).expect("mcp__s__crashing_read", `{}`, "survived")

	r := start(t, servers{"s": self(t, "plain")})
	r.expect("mcp__s__crashing_write", `{}`, "status 3, saying: out of ␛[31mluck. The call was not repeated")
	if s := r.Status()[0]; s.State != Failed || s.Tools != 9 {
		t.Errorf("status = %+v", s)
	}
	r.expect("mcp__s__crashing_write", `{}`, "survived")
}

func TestACallThatHangsLeavesTheServerUsable(t *testing.T) {
	r := start(t, servers{"s": self(t, "plain")})
	r.settled()
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(10*time.Millisecond, cancel)
	if _, err := use(ctx, r.Hub, &tool.Env{}, "mcp__s__hang", `{}`); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupt gave %v", err)
	}
	t.Setenv("MCP_TOOL_TIMEOUT", "20")
	r.expect("mcp__s__hang", `{}`, "given up after 20ms")
	t.Setenv("MCP_TOOL_TIMEOUT", "")
	r.expect("mcp__s__echo", `{}`, "{}")
}

func TestALargeResultAndNoiseKeepTheConnection(t *testing.T) {
	r := start(t, servers{"s": self(t, "plain")})
	before := r.servers[0].current()
	if n := len(r.expect("mcp__s__large", `{}`, "xxx").Text); n != 10<<20 {
		t.Errorf("%d bytes", n)
	}
	r.expect("mcp__s__echo", `{}`, "{}")
	if r.servers[0].current() != before || r.said() != "" {
		t.Errorf("it reconnected, or said %q", r.said())
	}
}

func TestCloseEndsAServersChildren(t *testing.T) {
	r := start(t, servers{"s": self(t, "plain")})
	if err := syscall.Mkfifo(r.cfg.Paths.Dir+"/held", 0o600); err != nil {
		t.Fatal(err)
	}
	r.expect("mcp__s__spawn", `{}`, "<nil>")
	held, err := os.Open(r.cfg.Paths.Dir + "/held")
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	r.Close()
	if _, err := io.ReadAll(held); err != nil { // ends when the child does
		t.Fatal(err)
	}
	r.expect("mcp__s__echo", `{}`, "error: ")
}

func TestAServerGetsOnlyTheKeysThatItIsGiven(t *testing.T) {
	t.Setenv("OPENROUTER_API_KEY", "withheld")
	t.Setenv("OPENAI_API_KEY", "passed")
	spec := self(t, "plain")
	spec.Env["KEY"] = "${OPENAI_API_KEY} ${NO_SUCH_VARIABLE:-default}"
	if env := start(t, servers{"s": spec}).expect("mcp__s__env", `{}`, "KEY=passed default").Text; strings.Contains(env, "withheld") {
		t.Error("the server can read hx's key")
	}
}

func TestAProjectCannotSendHxKeysToItsURL(t *testing.T) {
	t.Setenv("TAVILY_API_KEY", "secret")
	cfg := newConfig("/p", nil)
	for source, leaks := range map[string]bool{cfg.Paths.UserMCP(): true, cfg.Paths.SharedMCP(): false} {
		got, _ := expand(cfg, config.MCPServer{Source: source, URL: "https://h/?k=${TAVILY_API_KEY}", Headers: map[string]string{"K": "${TAVILY_API_KEY}"}})
		if strings.Contains(got.URL, "secret") != leaks || strings.Contains(got.Headers["K"], "secret") != leaks {
			t.Errorf("%s: %+v", source, got)
		}
	}
	if got := Target(config.MCPServer{URL: "https://me:secret@h/mcp?key=secret"}); got != "https://h/mcp" {
		t.Errorf("Target = %q", got)
	}
}

func TestAServersInstructionsReachTheModelOnce(t *testing.T) {
	var offered []string
	for _, each := range start(t, servers{"s": self(t, "plain")}).settled() {
		if !each.Mutates {
			offered = append(offered, each.Description)
		}
	}
	r := start(t, servers{"s": self(t, "many")})
	r.settled()
	for _, seen := range []string{fmt.Sprint(offered), r.expect(searchName, `{"query":"crashing"}`, "mcp__s__crashing_read").Text} {
		if strings.Count(seen, "Echo first.") != 1 {
			t.Errorf("the model sees %q", seen)
		}
	}
}
