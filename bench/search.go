//go:build linux

package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const (
	rareName = "ErrBadPattern"
	// Each of the searches finds something in this file.
	searched = "path/match.go"
)

func goSource() string { return filepath.Join(os.Getenv("GOROOT"), "src") }

func searches() []column {
	return []column{
		by("A literal", search, rareName),
		by("Ignoring case", search, "(?i)errbadpattern"),
		by("Alternatives", search, rareName+"|ErrNoCookie|ErrShortWrite"),
		by("A literal inside", search, `var \w+BadPattern = `),
		by("No literal", search, `[A-Z][a-z]{2}[A-Z][a-z]{2}[A-Z][a-z]{6}\s[=]\s[a-z]{6}[.]`),
	}
}

// search lets Grep and ripgrep take turns. Each Grep is the first step of a new
// process, so that none passes on another's result.
func search(p *probe, pattern string) {
	for range 15 {
		grep := p.timed(inPrint(), use("Grep", "Grep", object{"pattern": pattern, "path": goSource()}, searched)).steps[0]

		start := time.Now()
		out, err := exec.Command("rg", "-n", pattern, goSource()).Output()
		ripgrep := time.Since(start)
		p.ok(errors.Join(err, step{shows: searched}.verify(out)))
		p.time("ripgrep", ripgrep)
		p.record("Grep ÷ ripgrep", ms(grep)/ms(ripgrep))

		if pattern == rareName {
			p.timed(inPrint(), use("Symbols, its references", "Symbols", object{"mode": "references", "symbol": rareName, "path": goSource()}, searched))
		}
	}
}
