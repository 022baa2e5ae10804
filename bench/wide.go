//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"
)

// A table times the same things in a few settings, one a column.
type table struct {
	name    string
	columns []column
}

type column struct {
	title string
	run   func(*probe)
}

// by returns a table's column for one value of its setting.
func by[T any](title string, run func(*probe, T), setting T) column {
	return column{title, func(p *probe) { run(p, setting) }}
}

// wide times hx alone, and prints each table as soon as it is complete.
func wide(opts options) error {
	hx := agents[0]
	hx.program = hxBinary()
	var errs []error
	for _, table := range tables {
		if !opts.only.MatchString(table.name) {
			continue
		}
		var probes []*probe
		for _, c := range table.columns {
			fmt.Fprintf(os.Stderr, "%s %s: %s\n", time.Now().Format(time.TimeOnly), table.name, c.title)
			t, err := newTrial(hx)
			if err != nil {
				return err
			}
			p := &probe{trial: t, values: map[string][]float64{}}
			c.run(p)
			t.close()
			if probes = append(probes, p); p.err != nil {
				errs = append(errs, fmt.Errorf("%s, %s: %w", table.name, c.title, p.err))
			}
		}
		table.print(os.Stdout, probes)
	}
	return errors.Join(errs...)
}

func (t table) print(w io.Writer, probes []*probe) {
	header := []string{t.name}
	var names []string
	for i, c := range t.columns {
		header = append(header, c.title)
		for _, name := range probes[i].names {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	printHeader(w, header...)
	for _, name := range names {
		cells := []string{name}
		for _, p := range probes {
			cell := "–"
			if values := p.values[name]; values != nil {
				cell = figure(median(values))
			}
			cells = append(cells, cell)
		}
		printRow(w, cells...)
	}
	fmt.Fprintln(w)
}

// A probe fills one column. After its first error it runs and records nothing,
// so that a column reads as a plain list of what to time.
type probe struct {
	*trial
	names  []string
	values map[string][]float64
	err    error
}

func (p *probe) ok(err error) bool {
	if p.err == nil {
		p.err = err
	}
	return p.err == nil
}

func (p *probe) record(name string, values ...float64) {
	if p.err != nil {
		return
	}
	if p.values[name] == nil {
		p.names = append(p.names, name)
	}
	p.values[name] = append(p.values[name], values...)
}

func (p *probe) time(name string, d time.Duration) { p.record(name+", ms", ms(d)) }

// turn runs the steps. Its result always has a time for each.
func (p *probe) turn(through frontEnd, last step, steps ...step) *playback {
	if p.err == nil {
		if result, err := p.run(through, steps, last, len(steps) < 100); p.ok(err) {
			return result
		}
	}
	return &playback{steps: make([]time.Duration, len(steps)), bodies: make([][]byte, len(steps)+1)}
}

// timed runs the steps, and records the time of each that has a name.
func (p *probe) timed(through frontEnd, steps ...step) *playback {
	result := p.turn(through, final, steps...)
	for i, s := range steps {
		if s.name != "" {
			p.time(s.name, result.steps[i])
		}
	}
	return result
}

func named(name string, s step) step {
	s.name = name
	return s
}

// use is a named step that calls one of hx's tools.
func use(name, tool string, args object, shows string) step {
	return step{name: name, reply: call(tool, args), shows: shows}
}

// subcommand times a whole run of hx.
func (p *probe) subcommand(name string, args ...string) {
	start := time.Now()
	if out, err := p.prepare(args...).CombinedOutput(); err != nil {
		p.ok(fmt.Errorf("%s: %w: %.500s", name, err, out))
	}
	p.time(name, time.Since(start))
}

// interactively hands act a terminal in which hx has come to rest.
func (p *probe) interactively(name string, act func(*terminal), args ...string) {
	term, err := p.openTerminal(args...)
	if err != nil {
		p.ok(err)
		return
	}
	defer term.close()
	if _, shown, err := term.await("ß", "ß", 0); p.ok(err) {
		p.time(name, shown.Sub(term.started))
		time.Sleep(300 * time.Millisecond)
		act(term)
	}
}

// press times from some keys to the text that they bring to the screen.
func (p *probe) press(term *terminal, name, keys, shows string) {
	if p.err == nil {
		if sent, shown, err := term.await(shows, keys, 0); p.ok(err) && name != "" {
			p.time(name, shown.Sub(sent))
		}
	}
}
