package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"hx/internal/base/testenv"
	"hx/internal/config"
	"hx/internal/event"
	"hx/internal/tool"
)

// TestMain lets the test binary play a server, or the conformance suite's client.
func TestMain(m *testing.M) {
	if scenario := os.Getenv("MCP_CONFORMANCE_SCENARIO"); scenario != "" {
		if err := conform(scenario, os.Args[len(os.Args)-1]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	switch role := os.Getenv("TEST_SERVER"); role {
	case "":
		os.Exit(m.Run())
	case "padded":
		requests := json.NewDecoder(os.Stdin)
		for more := true; more; {
			more = answerPadded(os.Stdout, requests, "", "\n")
		}
	case "late":
		_, _ = os.ReadFile("go") // a FIFO
		fallthrough
	default:
		fmt.Println("Listening...\n" + `{"level":"info"}`)
		_ = newServer(role).Run(context.Background(), &sdk.StdioTransport{MaxLineLength: -1})
	}
}

// newServer returns a server whose tools misbehave on request.
func newServer(role string) *sdk.Server {
	s := sdk.NewServer(&sdk.Implementation{Name: "test"}, &sdk.ServerOptions{PageSize: 50, Instructions: "Echo first."})
	add := func(name string, readOnly bool, run func(ctx context.Context, args string) string) {
		spec := &sdk.Tool{Name: name, Description: "Does " + name, InputSchema: object{"type": "object"}, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: readOnly}}
		if role == "many" {
			spec.Description += strings.Repeat(", and says so at length", 10)
		}
		s.AddTool(spec, func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: run(ctx, string(req.Params.Arguments))}}}, nil
		})
	}
	echo := func(_ context.Context, args string) string { return args }
	crashOnce := func(context.Context, string) string {
		if os.Mkdir("crashed", 0o700) == nil {
			fmt.Fprintln(os.Stderr, "out of \x1b[31mluck")
			os.Exit(3)
		}
		return "survived"
	}
	add("echo", true, echo)
	add("write", false, echo)
	add("crashing_read", true, crashOnce)
	add("crashing_write", false, crashOnce)
	add("hang", false, func(ctx context.Context, _ string) string { <-ctx.Done(); return "" })
	add("env", true, func(context.Context, string) string { return strings.Join(os.Environ(), "\n") })
	add("large", true, func(context.Context, string) string {
		fmt.Fprint(os.Stderr, strings.Repeat("noise\n", 1<<18))
		return strings.Repeat("x", 10<<20)
	})
	add("spawn", false, func(context.Context, string) string {
		return fmt.Sprint(exec.Command("sh", "-c", "exec sleep 600 >held").Start())
	})
	add("grow", false, func(context.Context, string) string { add("grown", true, echo); return "" })
	if role == "many" {
		for i := range 191 {
			add(fmt.Sprintf("filler_%d", i), true, echo)
		}
	}
	return s
}

func self(t *testing.T, role string) config.MCPServer {
	binary, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return config.MCPServer{Command: binary, Env: map[string]string{"TEST_SERVER": role, "GORACE": "atexit_sleep_ms=0"}}
}

func newConfig(dir string, servers map[string]config.MCPServer) *config.Config {
	return &config.Config{Paths: config.Paths{User: dir, Home: dir + "/.hx", Dir: dir, Root: dir}, MCP: servers}
}

// A rig is a hub in a directory of its own.
type rig struct {
	*Hub
	t       *testing.T
	mu      sync.Mutex
	notices []string
}

func start(t *testing.T, servers map[string]config.MCPServer) *rig {
	return startIn(t, newConfig(testenv.TempDir(t), servers))
}

func startIn(t *testing.T, cfg *config.Config) *rig {
	r := &rig{t: t}
	r.Hub = Start(cfg, Options{
		Offers: func(name string) bool { return !strings.HasSuffix(name, "filler_13") },
		Notify: func(n event.Notice) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.notices = append(r.notices, n.Text)
		},
	})
	t.Cleanup(r.Close)
	return r
}

func (r *rig) said() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Join(r.notices, "\n")
}

// settled returns the tools once every server has answered, however busy the machine.
func (r *rig) settled() []tool.Tool {
	r.Wait(r.t.Context())
	return r.Tools(r.t.Context())
}

func use(ctx context.Context, h *Hub, env *tool.Env, name, args string) (tool.Result, error) {
	found, err := h.Lookup(ctx, name)
	if err != nil {
		return tool.Result{}, err
	}
	call, err := found.Prepare(env, json.RawMessage(args))
	if err != nil {
		return tool.Result{}, err
	}
	return call.Run(ctx)
}

// expect calls a tool, and checks that its text or error holds want.
func (r *rig) expect(name, args, want string) tool.Result {
	r.t.Helper()
	result, err := use(r.t.Context(), r.Hub, &tool.Env{}, name, args)
	got := result.Text
	if err != nil {
		got = "error: " + err.Error()
	}
	if !strings.Contains(got, want) {
		r.t.Fatalf("%s gave %.2000q, want %q", name, got, want)
	}
	return result
}

func names(tools []tool.Tool) string {
	var all []string
	for _, t := range tools {
		all = append(all, t.Name)
	}
	return strings.Join(all, " ")
}
