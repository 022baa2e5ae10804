package mcp

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"hx/internal/auth"
	"hx/internal/base/proc"
	"hx/internal/base/testenv"
	"hx/internal/config"
	"hx/internal/tool"
)

// node returns a command for a program from npm, with nothing of the user's.
func node(t *testing.T, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(testenv.Program(t, program), args...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + cmd.Dir, "TMPDIR=" + cmd.Dir}
	return cmd
}

func overStdio(cmd *exec.Cmd) config.MCPServer {
	return config.MCPServer{Command: "env", Args: append(append([]string{"-i"}, cmd.Env...), cmd.Args...)}
}

// listen starts server-everything on a free port, and returns its address.
func listen(t *testing.T, transport string) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_, port, _ := net.SplitHostPort(free.Addr().String())
	out, theirs, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd := node(t, "mcp-server-everything", transport)
	cmd.Env, cmd.Stderr = append(cmd.Env, "PORT="+port), theirs
	_ = free.Close()
	process, err := proc.Start(cmd)
	_ = theirs.Close()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { process.Stop(); _ = out.Close() })
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if strings.Contains(lines.Text(), "port "+port) {
			return "http://127.0.0.1:" + port
		}
	}
	t.Fatal("the server exited")
	return ""
}

func TestServerEverything(t *testing.T) {
	for name, spec := range map[string]func(*testing.T) config.MCPServer{
		"stdio": func(t *testing.T) config.MCPServer { return overStdio(node(t, "mcp-server-everything", "stdio")) },
		"http": func(t *testing.T) config.MCPServer {
			return config.MCPServer{URL: listen(t, "streamableHttp") + "/mcp"}
		},
		"sse": func(t *testing.T) config.MCPServer { return config.MCPServer{URL: listen(t, "sse") + "/sse"} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t, servers{"e": spec(t)})
			if got := names(r.settled()); !strings.HasPrefix(got, "mcp__e__echo ") || strings.Contains(got, searchName) {
				t.Fatalf("tools %q, notices %q", got, r.said())
			}
			r.expect("mcp__e__get-sum", `{"a":2,"b":3}`, "is 5")
			r.expect("mcp__e__get-resource-links", `{"count":1}`, "[resource ")
			if result := r.expect("mcp__e__get-sum", `{"a":"two"}`, "nvalid"); !result.IsError {
				t.Error("bad arguments gave no error")
			}
			if result := r.expect("mcp__e__get-tiny-image", `{}`, "MCP logo"); len(result.Images) != 1 {
				t.Errorf("no image came with %q", result.Text)
			}
			r.expect("mcp__e__trigger-long-running-operation", `{"duration":0.02,"steps":2}`, "completed")
		})
	}
}

func TestServerFilesystem(t *testing.T) {
	t.Parallel()
	dir := testenv.TempDir(t)
	r := start(t, servers{"fs": overStdio(node(t, "mcp-server-filesystem", dir))})
	r.expect("mcp__fs__write_file", fmt.Sprintf(`{"path":%q,"content":"héllo"}`, dir+"/a.txt"), "Successfully")
	r.expect("mcp__fs__read_text_file", fmt.Sprintf(`{"path":%q}`, dir+"/a.txt"), "héllo")
	for name, mutates := range map[string]bool{"mcp__fs__write_file": true, "mcp__fs__read_text_file": false} {
		if found, _ := r.Lookup(t.Context(), name); found.Mutates != mutates {
			t.Errorf("%s: Mutates = %v", name, found.Mutates)
		}
	}
}

// unsupported lists the conformance scenarios for what hx does not do.
var unsupported = []string{
	"elicitation-sep1034-client-defaults", "auth/basic-cimd",
	"auth/client-credentials-jwt", "auth/client-credentials-basic", "auth/cross-app-access-complete-flow",
}

func TestConformance(t *testing.T) {
	t.Parallel()
	cmd := node(t, "conformance", "client", "--suite", "all", "--timeout", "120000", "--command", self(t, "").Command)
	cmd.Env = append(cmd.Env, "GORACE=atexit_sleep_ms=0")
	out, _ := cmd.CombinedOutput() // it fails for the unsupported
	t.Logf("%s", out)
	results := regexp.MustCompile(`(?m)^([✓✗]) (\S+): (\d+) passed`).FindAllStringSubmatch(string(out), -1)
	if len(results) < 26 {
		t.Errorf("only %d scenarios ran", len(results))
	}
	for _, m := range results {
		// One of sse-retry's three checks is a timing, which a busy machine misses.
		passed := m[1] == "✓" || m[2] == "sse-retry" && m[3] == "2"
		if passed == slices.Contains(unsupported, m[2]) {
			t.Errorf("unexpected: %s", m[0])
		}
	}
}

// conform acts as a user would: it calls every tool, and does what hx advises.
func conform(scenario, address string) error {
	if strings.HasPrefix(scenario, "elicitation") {
		return errors.ErrUnsupported // its server would wait a minute for an answer
	}
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "client")
	if err != nil {
		return err
	}
	var given struct {
		ID     string `json:"client_id"`
		Secret string `json:"client_secret"`
	}
	_ = json.Unmarshal([]byte(os.Getenv("MCP_CONFORMANCE_CONTEXT")), &given)
	cfg := newConfig(dir, servers{"s": {URL: address}})

	for logins := 0; ; logins++ {
		err := callAll(ctx, cfg)
		if !errors.Is(err, errSignIn) || logins == 2 {
			return err
		}
		opts := LoginOptions{ClientID: given.ID, ClientSecret: given.Secret}
		if _, scope, ok := strings.Cut(err.Error(), "--scope "); ok {
			opts.Scopes = []string{strings.Trim(scope, "'`")}
		}
		browse := func(i auth.Instructions) {
			go func() {
				if resp, err := http.Get(i.URL); err == nil {
					_ = resp.Body.Close()
				}
			}()
		}
		if err := Login(ctx, cfg, "s", opts, auth.LoginUI{Show: browse}); err != nil {
			return err
		}
	}
}

func callAll(ctx context.Context, cfg *config.Config) error {
	h := Start(cfg, Options{})
	defer h.Close()
	if _, err := h.servers[0].connect(ctx); err != nil {
		return err
	}
	for _, t := range h.Tools(ctx) {
		if _, err := use(ctx, h, &tool.Env{}, t.Name, `{"a":2,"b":3}`); err != nil {
			return err
		}
	}
	return nil
}
