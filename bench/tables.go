//go:build linux

package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hx/internal/provider/fake"
)

// thinking is how long a model takes, where a table says that it does.
const thinking = 300 * time.Millisecond

func inPrint(flags ...string) frontEnd { return printing(append(flags, agents[0].print...)...) }

var tables = []table{
	{"Front end", []column{
		by("Print", frontEnds, inPrint()),
		by("stream-json", frontEnds, inPrint("--output-format", "stream-json")),
		by("ACP", frontEnds, throughACP),
		by("Terminal", frontEnds, inTerminal),
	}},
	{"Sandbox", []column{{"Print", sandboxCost}}},
	{"Repository", []column{by("50 files", repository, 50), by("20,000", repository, 20_000), by("200,000", repository, 200_000)}},
	{"Large files", []column{
		by("A tenth, print", largeFiles, load{1, inPrint()}), by("Print", largeFiles, load{10, inPrint()}),
		by("ACP", largeFiles, load{10, throughACP}), by("Terminal", largeFiles, load{10, inTerminal}),
	}},
	{"Large output", []column{
		by("Print", largeOutput, load{10, inPrint()}), by("ACP", largeOutput, load{10, throughACP}),
		by("Terminal", largeOutput, load{10, inTerminal}), by("A tenth, terminal", largeOutput, load{1, inTerminal}),
	}},
	{"Paste", []column{by("500 lines", paste, 500), by("5,000", paste, 5000), by("50,000", paste, 50_000)}},
	{"Session", []column{by("1 step", longSession, 1), by("500 steps", longSession, 500), by("5,000", longSession, 5000)}},
	{"Picker", []column{by("100 sessions", picker, 100), by("1,000", picker, 1000)}},
	{"Extensions", []column{
		by("None", extended, extensions{}), by("100 skills", extended, extensions{skills: 100}),
		by("10 MCP servers", extended, extensions{servers: 10}), by("5 hooks", extended, extensions{hooks: 5}),
	}},
	{"Subagents", []column{by("1", subagents, 1), by("8", subagents, 8)}},
	{"Search in Go's source", searches()},
	{"Line anchors", []column{by("On", anchors, true), by("Off", anchors, false)}},
}

func frontEnds(p *probe, through frontEnd) {
	p.turn(through, final, p.shellStep(0)) // to warm up
	for round := range 3 {
		steps := []step{named("First command", p.shellStep(-2))}
		for i := round * 15; i < (round+1)*15; i++ {
			steps = append(steps, named("Shell step", p.shellStep(i)), named("Read step", p.readStep(i)), named("Edit step", p.editStep(i)))
		}
		result := p.timed(through, steps...)
		p.time("Launch to first request", result.launch)
		p.time("Final answer to exit, or to its display", result.end)
	}
}

// sandboxCost lets short runs take turns, since the machine's speed drifts by
// more than the difference between them.
func sandboxCost(p *probe) {
	for range 20 {
		var took [2]float64
		for i, through := range []frontEnd{inPrint(), inPrint("--no-sandbox")} {
			took[i] = median(every(p.turn(through, final, repeat(30, p.shellStep)...).steps, 1, 1))
		}
		p.record("Shell step, ms", took[0])
		p.record("Without the sandbox, ms", took[1])
		p.record("Difference, ms", took[0]-took[1])
	}
}

func repository(p *probe, files int) {
	p.ok(errors.Join(p.fill(smallProject, files), writeFiles(p.dir, map[string]string{"main.go": "package main\n\nfunc rareName() {}\n"})))
	slow := func(name string, s step) step {
		s.name, s.think = name, thinking
		return s
	}
	p.timed(inPrint(), slow("First command ever, 300 ms model", p.shellStep(0)))

	steps := []step{slow("First command of a later session, 300 ms model", p.shellStep(1))}
	for i := range 3 {
		steps = append(steps, slow("Writing command, 300 ms model", p.shellStep(i+2)), p.readStep(i), slow("Edit, 300 ms model", p.editStep(i)))
	}
	last := filepath.Base(fileName(files - 1))
	for i := files - 3; i < files; i++ {
		steps = append(steps,
			use("Glob", "Glob", object{"pattern": "**/" + filepath.Base(fileName(i))}, fileName(i)),
			use("Grep", "Grep", object{"pattern": fmt.Sprintf("file %d here", i)}, fileMark(i)))
	}
	result := p.timed(inPrint(), append(steps, use("Symbols", "Symbols", object{"mode": "definition", "symbol": "rareName"}, "func rareName"))...)
	p.time("Launch to first request", result.launch)
	p.time("Final answer to exit", result.end)
	p.record("Peak memory, MB", megabytes(result.peak))

	p.subcommand("hx rewind", "rewind", "--to", "1", "--yes")
	p.ok(p.sh("grep -q 'mark of file' " + fileName(0)))
	p.interactively("Launch to first echoed key", func(term *terminal) {
		p.press(term, "First `@` to its matches", " @"+last, fileName(files-1))
		for i := len(last) - 1; i > 0; i-- { // the matches are painted with the echo
			p.press(term, "A later key to its matches", "\x7f", "@"+last[:i]+"\n")
		}
	})
}

// A load is tenths of a full-size input, and the front end that takes it.
type load struct {
	tenths  int
	through frontEnd
}

func largeFiles(p *probe, l load) {
	lines, log := 10_000*l.tenths, filepath.Join(p.home, "big.log")
	p.ok(p.sh(fmt.Sprintf(`seq -f 'result = combine(value%%.0f, offset)' %d >lines.txt
		{ yes 'word and' | head -c %d | tr '\n' ' '; echo needle; } >line.txt
		{ yes 'GET /index.html 200 from a browser that has a long name' | head -c %d; printf '\nthe last entry\n'; } >%s`,
		lines, 500_000*l.tenths, 200_000_000*l.tenths, log)))
	edit := func(name, path, from, to string, all bool) step {
		return step{
			name: name, reply: call("Edit", object{"file_path": path, "old_string": from, "new_string": to, "replace_all": all}),
			check: func() error { return p.sh(fmt.Sprintf("grep -qF %q %s", to, path)) },
		}
	}
	result := p.timed(l.through,
		use("100,000 lines: Read the end", "Read", object{"file_path": "lines.txt", "offset": lines - 100}, fmt.Sprint("value", lines)),
		edit("100,000 lines: Edit one", "lines.txt", fmt.Sprintf("value%d,", lines/2), "middle,", false),
		edit("100,000 lines: Edit all", "lines.txt", "offset", "shift", true),
		use("5 MB line: Read", "Read", object{"file_path": "line.txt"}, "word and word"),
		edit("5 MB line: Edit", "line.txt", "needle", "thread", false),
		use("2 GB log: Read the start", "Read", object{"file_path": log, "limit": 100}, "GET /index"),
		use("2 GB log: Grep", "Grep", object{"pattern": "last entry", "path": log}, "the last entry"),
	)
	p.record("Peak memory, MB", megabytes(result.peak))
}

func largeOutput(p *probe, l load) {
	for _, reply := range []struct{ name, text string }{
		{"1 MB reply", markdown(100_000 * l.tenths)},
		{"5,000-line code block", "```go\n" + strings.Repeat("sum += weights[i] * 2 // add it up\n", 500*l.tenths) + "```\n\n"},
		{"500-row table", "| Name | Size | Note |\n|---|---|---|\n" + strings.Repeat("| `file.go` | 12 KB | a few **words** |\n", 50*l.tenths) + "\n"},
	} {
		p.time(reply.name, p.turn(l.through, step{reply: fake.Reply{Text: reply.text + answer, Chunk: 20}}).end)
	}
	command := fmt.Sprintf("yes 'a line of a very long build log' | head -c %d; echo ran-$((1+1))-ok", 100_000_000*l.tenths)
	result := p.timed(l.through, use("Command that prints 1 GB", "Bash", object{"command": command}, "ran-2-ok"))
	p.record("Its peak memory, MB", megabytes(result.peak))
}

func paste(p *probe, lines int) {
	p.play(nil, final, false)
	p.interactively("Launch to first echoed key", func(term *terminal) {
		p.press(term, "Paste to its label", "\x1b[200~"+strings.Repeat("a line from a log file\r", lines-1)+"the end\x1b[201~", "[pasted")
		p.press(term, "Unfolding it", "\t", "the end")
		p.press(term, "A key in it", "s", "the ends")
		p.press(term, "Sending it, to the answer", "\r", answer)
	})
}

func longSession(p *probe, steps int) {
	// With 2 KB from every step, sending the requests would take minutes.
	mixed := func(i int) step {
		if i%10 == 0 {
			return p.outputStep(i)
		}
		return p.shellStep(i)
	}
	result := p.turn(inPrint(), final, repeat(steps, mixed)...)
	p.record("All steps, s", total(result.steps).Seconds())
	p.record("Their CPU time outside the kernel, s", result.user.Seconds())
	p.record("One of the last steps, ms", every(result.steps, max(steps-20, 0), 1)...)
	p.record("Peak memory, MB", megabytes(result.peak))
	for range 3 {
		result = p.turn(inPrint("--continue"), final)
		p.ok(mixed(steps - 1).verify(result.bodies[0]))
		p.time("Resume to first request", result.launch)
	}
	p.record("That request, MB", megabytes(int64(len(result.bodies[0]))))
	p.subcommand("hx trace", "trace")
	p.interactively("Resume to first echoed key", func(term *terminal) {
		p.time("Its CPU time", term.usage().cpu)
		echo, err := term.echo()
		p.ok(err)
		p.record("Key to echo, ms", echo)
		start := time.Now()
		p.ok(term.resize(columns - 30))
		time.Sleep(20 * time.Millisecond) // so that the key comes second, and shows only with the new layout
		_, shown, err := term.await("dog!", "!", 0)
		p.ok(err)
		p.time("Narrowing the window", shown.Sub(start))
	}, "resume")
}

func picker(p *probe, sessions int) {
	p.turn(inPrint(), final)
	p.ok(p.sh(fmt.Sprintf(`cd ~/.hx/sessions && first=$(ls) && for i in $(seq 2 %d); do cp -r $first $first$i; done`, sessions)))
	for range 3 {
		p.interactively("Launch to first echoed key", func(term *terminal) {
			p.press(term, "", "\x15/resume", "/resume")
			p.press(term, "`/resume` to the list", "\r", task)
		})
		p.subcommand("hx sessions", "sessions")
	}
}

type extensions struct{ skills, servers, hooks int }

// mcpServer has one tool, and starts faster than any real one.
const mcpServer = `while read -r line; do
	case $line in
	*'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
	*tools/list*) result='{"tools":[{"name":"ping","inputSchema":{"type":"object"}}]}' ;;
	*tools/call*) result='{"content":[{"type":"text","text":"pong from a server"}]}' ;;
	*) continue ;;
	esac
	id=${line#*\"id\":}
	echo "{\"jsonrpc\":\"2.0\",\"id\":${id%%,*},\"result\":$result}"
done`

func extended(p *probe, e extensions) {
	files, servers, hooks := map[string]string{}, object{}, []object{}
	var steps []step
	for i := range e.skills {
		files[fmt.Sprintf("skills/skill%d/SKILL.md", i)] = fmt.Sprintf("---\nname: skill%d\ndescription: Use this to do job number %[1]d well.\n---\n%s", i, fileContent(i+100))
		steps = []step{use("Using one", "Skill", object{"name": fmt.Sprint("skill", i)}, fileMark(i+100))}
	}
	for i := range e.servers {
		servers[fmt.Sprint("s", i)] = object{"command": "sh", "args": []string{"-c", mcpServer}}
		steps = []step{use("Using one", fmt.Sprintf("mcp__s%d__ping", i), object{}, "pong from a server")}
	}
	for i := range e.hooks {
		hooks = append(hooks, object{"type": "command", "command": fmt.Sprint(": >>~/hook", i)})
		defer func() { p.ok(p.sh(fmt.Sprint("test -e ~/hook", i))) }()
	}
	files["mcp.json"] = encode(object{"mcpServers": servers})
	files["settings.json"] = encode(object{"hooks": object{"PreToolUse": []object{{"hooks": hooks}}}})
	p.ok(writeFiles(filepath.Join(p.home, ".hx"), files))

	for i := range 9 {
		result := p.timed(inPrint(), append([]step{named("Read step", p.readStep(i))}, steps...)...)
		p.time("Launch to first request", result.launch)
		p.record("First request, KB", float64(len(result.bodies[0]))/1e3)
		p.time("Final answer to exit", result.end)
	}
}

// subagents each read a file and report, with a model that takes its time.
func subagents(p *probe, n int) {
	p.subagent.Store(new(fake.Script(func(r *fake.Request) fake.Reply {
		time.Sleep(thinking)
		if read := p.readStep(0); read.verify(r.Body) != nil {
			return read.reply
		}
		return fake.Reply{Text: "Found it."}
	})))
	calls := call("Task", object{"subagent_type": "explore", "prompt": "Look around."}).Calls
	result := p.timed(inPrint(), step{name: "Two requests each, 300 ms model", reply: fake.Reply{Calls: slices.Repeat(calls, n)}})
	if reports := strings.Count(string(result.bodies[1]), "Found it."); reports != n {
		p.ok(fmt.Errorf("only %d of %d reported", reports, n))
	}
	p.record("Peak memory, MB", megabytes(result.peak))
}

func anchors(p *probe, on bool) {
	p.ok(writeFiles(p.home, map[string]string{".hx/settings.json": encode(object{"tools": object{"hashline": on}})}))
	const lines = 400
	var steps []step
	for _, name := range []string{"net/http/server.go", "go/parser/parser.go", "encoding/json/decode.go", "fmt/print.go", "time/format.go"} {
		steps = append(steps, use("", "Read", object{"file_path": filepath.Join(goSource(), name), "limit": lines}, "package "+filepath.Base(filepath.Dir(name))))
	}
	bodies := p.turn(inPrint(), final, steps...).bodies
	perLine := float64(len(bodies[len(steps)])-len(bodies[0])) / float64(lines*len(steps))
	p.record("Bytes sent for a line of Go's source", perLine)
}
