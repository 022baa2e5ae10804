//go:build linux

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"hx/internal/provider/fake"
)

// A row is one thing measured. Lower is better in all of them.
type row struct {
	name string
	// goal is how many times better than the best peer hx means to be, if any.
	goal float64
}

var (
	launchRow      = row{"Launch to first request, ms", 5}
	turnMemoryRow  = row{"Peak memory of one turn, MB", 3}
	shellRow       = row{"Step with a shell command, ms", 2}
	readRow        = row{"Step with a read, ms", 3}
	editRow        = row{"Step with an edit, ms", 3}
	longRow        = row{"500 steps, total overhead, s", 3}
	longMemoryRow  = row{"500 steps, peak memory, MB", 2.5}
	resumeRow      = row{"Resume of those to first request, ms", 5}
	firstKeyRow    = row{"Launch to first echoed key, ms", 2}
	keyRow         = row{"Key to echo, ms", 2}
	streamRow      = row{"CPU to stream a 100 KB reply, s", 2}
	idleMemoryRow  = row{"Idle memory, MB", 3}
	wakeupsRow     = row{"Wake-ups a second at rest", 0}
	sizeRow        = row{"Installed size, MB", 2}
	requestRow     = row{"First request, KB", 0}
	toolsRow       = row{"Tools offered", 0}
	billRow        = row{"Input bill of a 50-step task, cents", 0}
	fixedTokensRow = row{"Prompt and tools, thousand tokens", 0}

	allRows = []row{
		launchRow, turnMemoryRow, shellRow, readRow, editRow, longRow, longMemoryRow, resumeRow, firstKeyRow,
		keyRow, streamRow, idleMemoryRow, wakeupsRow, sizeRow, requestRow, toolsRow, billRow, fixedTokensRow,
		turnMemoryRow.summed(), longMemoryRow.summed(), idleMemoryRow.summed(),
	}
)

// summed is a memory row with each shared page counted in every process.
func (r row) summed() row { return row{r.name + ", as summed RSS", r.goal} }

// A recorder takes one value for a row.
type recorder func(row, float64)

func (record recorder) memory(r row, size, repeated int64) {
	record(r, megabytes(size))
	record(r.summed(), megabytes(size+repeated))
}

var scenarios = []struct {
	name string
	run  func(*trial, recorder) error
}{{"launch", launch}, {"steps", steps}, {"long", long}, {"terminal", interact}, {"bill", bill}}

// compare lets the agents take turns at each scenario, round after round.
func compare(opts options) error {
	results := &results{agents: present(opts), values: map[cell][]float64{}}
	var errs []error
	for _, a := range results.agents {
		errs = append(errs, a.eachFile(uncache))
	}
	for round := range opts.runs {
		for _, s := range scenarios {
			if !opts.only.MatchString(s.name) {
				continue
			}
			for _, a := range results.agents {
				fmt.Fprintf(os.Stderr, "round %d: %s, %s\n", round+1, s.name, a.name)
				if err := attempt(a, s.run, results); err != nil {
					errs = append(errs, fmt.Errorf("%s, %s: %w", s.name, a.name, err))
				}
			}
		}
	}
	results.print(os.Stdout)
	if opts.chart != "" {
		errs = append(errs, os.WriteFile(chartFile(scratch()), results.chart(), 0o644))
	}
	return errors.Join(errs...)
}

// attempt runs a scenario in a new home, after one run to warm it up.
func attempt(a *agent, scenario func(*trial, recorder) error, results *results) error {
	t, err := newTrial(a)
	if err != nil {
		return err
	}
	defer t.close()
	if err := results.identify(t); err != nil {
		return err
	}
	if _, err := t.prompt(t.print, repeat(1, t.shellStep), false); err != nil {
		return fmt.Errorf("warming up: %w", err)
	}
	return scenario(t, func(r row, value float64) { results.add(a, r, value) })
}

func ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func megabytes(n int64) float64 { return float64(n) / 1e6 }

func launch(t *trial, record recorder) error {
	for i := range 3 {
		// The command makes hx start its sandbox, whose processes count too.
		p, err := t.prompt(t.print, []step{t.readStep(i), t.editStep(i), t.shellStep(i)}, true)
		if err != nil {
			return err
		}
		record(launchRow, ms(p.launch))
		record.memory(turnMemoryRow, p.peak, p.repeated)
		record(requestRow, float64(len(p.bodies[0]))/1e3)
	}
	var size int64
	err := t.eachFile(func(_ string, info fs.FileInfo) error {
		size += info.Size()
		return nil
	})
	record(sizeRow, megabytes(size))
	return err
}

func steps(t *trial, record recorder) error {
	p, err := t.prompt(t.print, repeat(20, t.shellStep, t.readStep, t.editStep), false)
	if err != nil {
		return err
	}
	for i, r := range []row{shellRow, readRow, editRow} {
		record(r, median(every(p.steps, i, 3)))
	}
	return nil
}

// every returns, in milliseconds, each stride-th duration from the one at start.
func every(durations []time.Duration, start, stride int) []float64 {
	var values []float64
	for i := start; i < len(durations); i += stride {
		values = append(values, ms(durations[i]))
	}
	return values
}

func total(durations []time.Duration) (sum time.Duration) {
	for _, d := range durations {
		sum += d
	}
	return sum
}

func long(t *trial, record recorder) error {
	p, err := t.prompt(t.print, repeat(500, t.outputStep), false)
	if err != nil {
		return err
	}
	record(longRow, total(p.steps).Seconds())
	record.memory(longMemoryRow, p.peak, p.repeated)
	if t.resume == nil {
		return nil
	}
	for range 3 {
		if p, err = t.prompt(t.resume, nil, true); err != nil {
			return err
		}
		if err := t.outputStep(499).verify(p.bodies[0]); err != nil {
			return fmt.Errorf("resuming: %w", err)
		}
		record(resumeRow, ms(p.launch))
	}
	return nil
}

// markdown returns a reply of about size bytes, with lists and code.
func markdown(size int) string {
	var b strings.Builder
	for i := 0; b.Len() < size; i++ {
		fmt.Fprintf(&b, "## Part %d\n\nThe **parser** reads each `token` in turn, and hands the result to the next stage, "+
			"which checks it against the table and reports what it could not place.\n\n- first, read the input\n- then check it\n- last, write it out\n\n"+
			"```go\nfunc part%[1]d(values []int) (sum int) {\n\tfor _, v := range values {\n\t\tsum += v // add it up\n\t}\n\treturn sum\n}\n```\n\n", i)
	}
	return b.String()
}

func interact(t *trial, record recorder) error {
	var term *terminal
	for warm := range 4 {
		if term != nil {
			term.close()
		}
		var err error
		if term, err = t.openTerminal(t.interactive...); err != nil {
			return err
		}
		took, err := term.ready()
		if err != nil {
			term.close()
			return err
		}
		if time.Sleep(500 * time.Millisecond); warm > 0 {
			record(firstKeyRow, ms(took))
		}
	}
	defer term.close()
	time.Sleep(2 * time.Second)

	echo, err := term.echo()
	if err != nil {
		return err
	}
	record(keyRow, echo)

	const rest = 3 * time.Second
	time.Sleep(time.Second)
	before := term.usage()
	time.Sleep(rest)
	idle := term.usage()
	record.memory(idleMemoryRow, idle.resident, idle.repeated)
	record(wakeupsRow, float64(max(idle.wakeups-before.wakeups, 0))/rest.Seconds())

	t.play(nil, step{reply: fake.Reply{Text: markdown(100_000) + answer, Chunk: 20, Pace: 2 * time.Millisecond}}, false)
	if _, _, err := term.await(answer, "\r", 0); err != nil {
		return err
	}
	record(streamRow, (term.usage().cpu - idle.cpu).Seconds())
	return nil
}
