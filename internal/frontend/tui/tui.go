// Package tui is hx's terminal interface.
//
// One goroutine owns all of its state (loop.go). Keys go through keyboard.go,
// the conversation's events arrive through inbox.go, and after either a frame is
// laid out afresh (screen.go, footer.go). Slow work runs on other goroutines and
// comes back as a function for that one to call. The packages below this one turn
// a width into lines and do no painting.
package tui

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/charmbracelet/colorprofile"

	"hx/internal/agent"
	"hx/internal/app"
	"hx/internal/frontend/term"
	"hx/internal/frontend/tui/dialog"
	"hx/internal/frontend/tui/editor"
	"hx/internal/frontend/tui/keys"
	"hx/internal/frontend/tui/status"
	"hx/internal/frontend/tui/theme"
	"hx/internal/frontend/tui/transcript"
	"hx/internal/llm"
)

// Options says what the interface starts with.
type Options struct {
	App app.Options
	// Input is sent at once if it has text. Otherwise it waits in the editor.
	Input agent.Input
	// Intro, if set, marks a throwaway session such as the demo's, and is shown in
	// place of the tips.
	Intro string
}

// ErrDemo is returned by [Run] when the user has asked to see the demo.
var ErrDemo = errors.New("the user chose the demo")

type ui struct {
	ctx     context.Context
	opts    Options
	term    *term.Terminal
	inbox   inbox
	work    sync.WaitGroup // goroutines that outlast a conversation
	closing sync.WaitGroup // conversations that have been left
	done    bool
	err     error // for Run to return

	keys        *keys.Map
	colors      colorprofile.Profile
	theme       *theme.Theme
	themeChosen bool // by the user, rather than by the terminal's colour
	screen      screen

	chat       *conversation
	transcript *transcript.Transcript
	bar        status.Bar
	task       *task
	queue      []agent.Input
	steering   []agent.Input // handed to the turn, which has yet to take them in
	cycle      cycle

	editor     editor.Editor
	menu       menu
	images     []llm.Image
	loading    int    // images on their way
	whenLoaded func() // sends the message that waits for them

	dialogs     []dialog.Dialog // the last has the keys
	asks        []*ask
	planChoice  *ask
	todosPinned bool
	flash       string      // a remark that lasts until the next key
	armed       keys.Action // the last key's, if pressing it again does something else
}

func newUI(ctx context.Context, opts Options) *ui {
	return &ui{ctx: ctx, opts: opts, inbox: inbox{wake: make(chan struct{}, 1)}, colors: colorprofile.Env(os.Environ())}
}

// Run shows the interface on a terminal until the user leaves or ctx ends.
func Run(ctx context.Context, in, out *os.File, opts Options) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	u := newUI(ctx, opts)
	if err = u.run(in, out); u.chat == nil {
		return err
	}

	// The terminal is the user's again before anything is waited for.
	cancel()
	err = errors.Join(err, u.chat.close("other"))
	u.work.Wait()
	u.closing.Wait()
	return err
}

func (u *ui) run(in, out *os.File) (err error) {
	if u.term, err = term.Open(in, out); err != nil {
		return err
	}
	defer u.term.Close()
	if u.chat, err = u.openConversation(u.opts.App); err != nil {
		return err
	}
	u.setUp()
	u.welcome()
	u.loop()
	u.leave()
	return u.err
}

func (u *ui) setUp() {
	cfg := u.chat.Config
	u.screen = screen{fullscreen: cfg.TUI.Fullscreen, mouse: true}
	u.theme = theme.Builtin("dark", u.colors)
	u.transcript = transcript.New(u.theme)
	var problems []string
	u.keys, problems = keys.Load(filepath.Join(cfg.Paths.Home, "keybindings.json"))
	u.transcript.ExpandHint = u.keys.Hint(keys.Expand, "expands")
	u.enter(u.chat)
	for _, problem := range problems {
		u.warn(problem)
	}
	u.themeChosen = cfg.Theme != "" && u.loadTheme(cfg.Theme)
	u.screen.themed = u.themeChosen
}

// leave puts the rest of the transcript in the scrollback, without the editor.
func (u *ui) leave() {
	u.done = true
	u.interrupt()
	u.deliver()
	u.transcript.EndTurn()
	if meta := u.chat.Session.Meta(); meta.Messages > 0 && u.opts.Intro == "" {
		u.print(dialog.Text(fmt.Sprintf("To go on with this session: hx resume %s", meta.ID)))
	}
	u.screen.fullscreen, u.screen.expanded, u.screen.themed = false, false, true
	u.term.Settle()
	u.term.SetScreen(false, false)
	u.term.Settle()
	u.paint()
}
