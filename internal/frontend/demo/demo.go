// Package demo is hx's tour: a scripted model repairs a small project. Only the
// model is pretend; its calls go through the real gate, sandbox and tools.
package demo

import (
	"context"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"hx/internal/config"
	"hx/internal/event"
	"hx/internal/frontend/tui/theme"
	"hx/internal/frontend/tui/transcript"
	"hx/internal/llm"
	"hx/internal/provider/scripted"
	"hx/internal/tool"
)

const (
	// Intro labels the tour.
	Intro = "This is a scripted demo: no real model is called, and nothing is spent. " +
		"The tools are real, and work on a sample project in a temporary directory."
	// Prompt starts it.
	Prompt = "The tests are failing. Find out why, and fix it."
	// ReadingPace is slow enough to follow on a screen.
	ReadingPace = 70 * time.Millisecond

	modelID = "demo/scripted"
)

//go:embed sample
var sample embed.FS

// Create writes the sample project to a new directory.
func Create(dir string) error {
	project, err := fs.Sub(sample, "sample")
	if err != nil {
		return err
	}
	return os.CopyFS(dir, project)
}

// Flags returns the settings under which the tour needs no approval.
func Flags() config.Flags {
	return config.Flags{Model: modelID, Mode: string(tool.ModeAcceptEdits), Allow: []string{"Bash(" + testCommand + ")"}}
}

// Models offers the scripted model in place of all others.
type Models struct {
	// Pace is the pause before each piece of a reply.
	Pace time.Duration
}

// Model describes the scripted model.
func (Models) Model(_ context.Context, id string) (llm.Model, error) {
	if id != modelID {
		return llm.Model{}, fmt.Errorf("the demo has only its scripted model: leave it to use %s", id)
	}
	return llm.Model{ID: id, Name: "Scripted demo", Window: llm.DefaultWindow, Price: &llm.Price{}}, nil
}

// Open returns the scripted model.
func (m Models) Open(context.Context, string) (llm.Provider, error) {
	return &scripted.Provider{Script: play, Model: modelID, Pace: m.Pace}, nil
}

// Settle has nothing to correct, since the script costs nothing.
func (Models) Settle(_ context.Context, estimate llm.Usage) (llm.Usage, error) { return estimate, nil }

// A Printer is a front end that writes the transcript as plain text.
type Printer struct {
	w          io.Writer
	transcript *transcript.Transcript
}

// NewPrinter returns a printer that has written the introduction to w.
func NewPrinter(w io.Writer) *Printer {
	p := &Printer{w, transcript.New(&theme.Theme{})}
	p.Emit(event.Notice{Text: Intro})
	return p
}

// Emit implements [event.Frontend].
func (p *Printer) Emit(e event.Event) {
	p.transcript.Apply(e)
	for _, line := range p.transcript.Drain(80) {
		fmt.Fprintln(p.w, line)
	}
}

// Ask implements [event.Frontend].
func (*Printer) Ask(context.Context, event.Approval) event.Answer {
	return event.Answer{Choice: event.Unattended}
}
