package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"hx/internal/base/testenv"
	"hx/internal/code/syntax"
	"hx/internal/provider/fake"
)

func TestSearchReadAndEditByAnchor(t *testing.T) {
	step := 0
	w := newScriptedWorld(t, func(r *fake.Request) fake.Reply {
		switch step++; step {
		case 1:
			return call("Grep", `{"pattern":"timeout|token","ignore_case":true}`)
		case 2:
			return call("Read", `{"file_path":"app.ini"}`)
		case 3:
			anchor := regexp.MustCompile(`2 (\w+)\t`).FindStringSubmatch(r.Results()[0].Text)[1]
			return fake.Reply{Calls: []fake.Call{
				{Name: "Edit", Args: fmt.Sprintf(`{"file_path":"app.ini","hashline":[{"start":%q,"new_string":"timeout=$1"}]}`, anchor)},
				{Name: "Edit", Args: `{"file_path":"app.ini","old_string":"[app]\n","new_string":"[app]\ndebug=1\n"}`},
			}}
		}
		return say("Done.")
	})
	w.write(map[string]string{"app.ini": "[app]\r\nTimeout=5\r\nname=caf\xe9\r\n", ".env": "TOKEN=hunter2\n"})
	w.run("-p", "go", "--mode", "acceptEdits").ok()
	wantContains(t, w.results(1), "app.ini:2:Timeout=5", "1 protected path")
	wantLacks(t, w.results(1), "hunter2")
	wantEqual(t, w.read("app.ini"), "[app]\r\ndebug=1\r\ntimeout=$1\r\nname=caf\xe9\r\n")
}

func TestReadSetFollowsTheConversation(t *testing.T) {
	write := call("Write", `{"file_path":"a.txt","content":"new\n"}`)
	w := newWorld(t,
		call("Read", `{"file_path":"a.txt"}`),
		call("Task", `{"subagent_type":"general","prompt":"write"}`), write, say("Refused."),
		say("Read."),
		write, say("Written."),
		write, say("Refused."),
	)
	w.write(map[string]string{"a.txt": "old\n"})
	w.run("-p", "read", "--mode", "bypass").ok()
	wantContains(t, w.results(3), "Read it first")
	wantEqual(t, w.read("a.txt"), "old\n")
	w.run("-c", "-p", "write", "--mode", "bypass").ok()
	wantEqual(t, w.read("a.txt"), "new\n")
	w.run("-p", "write", "--mode", "bypass").ok()
	wantContains(t, w.results(-1), "Read it first")
}

func TestSymbolsObeysDenyRules(t *testing.T) {
	if !syntax.Available {
		t.Skip("Symbols needs cgo")
	}
	w := newWorld(t, call("Symbols", `{"mode":"references","symbol":"rate"}`), say("Done."))
	w.write(map[string]string{"a.py": "# rate\nprint(rate)\n", "private/b.py": "rate = 42\n"})
	w.run("-p", "go", "--deny", "Read(private/**)").ok()
	wantContains(t, w.results(1), "a.py:2: print(rate)", "1 protected path")
	wantLacks(t, w.results(1), "42", "a.py:1")
}

func TestTypeErrorsReachTheModel(t *testing.T) {
	for server, c := range map[string]struct {
		files            map[string]string
		edited, old, new string
		want             []string
	}{
		"gopls": {
			map[string]string{
				"go.mod":  "module shop\n\ngo 1.22\n",
				"lib.go":  "package main\n\nfunc price() int { return 1 }\n",
				"main.go": "package main\n\nvar total int = price()\n\nfunc main() { alreadyBroken() }\n",
			},
			"lib.go", "() int", "() string", []string{"lib.go:3:", "main.go:3:"},
		},
		"typescript-language-server": {
			map[string]string{
				"tsconfig.json": `{"compilerOptions": {"lib": ["es5"], "types": []}}`,
				"lib.ts":        "export function price(): number { return 1; }\n",
				"main.ts":       "import { price } from './lib';\nconst total: number = price();\nalreadyBroken();\n",
			},
			"lib.ts", "number", "string", []string{"lib.ts:1:", "main.ts:2:"},
		},
	} {
		t.Run(server, func(t *testing.T) {
			testenv.Program(t, server)
			t.Parallel()
			// The model keeps working until the errors come, in the result or later.
			step, report := 0, ""
			w := newScriptedWorld(t, func(r *fake.Request) fake.Reply {
				last, _ := json.Marshal(r.Last())
				switch step++; {
				case step == 1:
					return call("Read", fmt.Sprintf(`{"file_path":%q}`, c.edited))
				case step == 2:
					return call("Edit", fmt.Sprintf(`{"file_path":%q,"old_string":%q,"new_string":%q}`, c.edited, c.old, c.new))
				case strings.Contains(string(last), "New errors from "+server) || step == 600:
					report = string(last)
					return say("Done.")
				}
				return bash(fmt.Sprintf("sleep 0.2 # %d", step))
			})
			w.write(c.files)
			out := w.run("-p", "go", "--mode", "bypass").ok()
			wantLacks(t, out.stderr, "language server")
			wantContains(t, report, c.want...)
			wantLacks(t, report, "alreadyBroken")
		})
	}
}
