package tui

import (
	"time"

	"hx/internal/frontend/term"
	"hx/internal/frontend/tui/dialog"
)

const (
	// frameGap is the least time between two frames that events cause. A key is
	// painted at once.
	frameGap = 50 * time.Millisecond
	spinStep = 100 * time.Millisecond
)

// An alarm is a timer that may be off. All are off at rest.
type alarm struct{ C <-chan time.Time }

func (a *alarm) set(d time.Duration) { a.C = time.After(d) }
func (a *alarm) off()                { a.C = nil }
func (a *alarm) on() bool            { return a.C != nil }

// loop is the only goroutine that touches the interface's state.
func (u *ui) loop() {
	var gap alarm
	for u.paint(); !u.done; {
		// During a stream, events pile up until the gap is over, and the spinner
		// turns with their frames.
		var spin alarm
		wake := u.inbox.wake
		if gap.on() {
			wake = nil
		} else if u.animated() {
			spin.set(spinStep - time.Since(u.task.started)%spinStep)
		}
		select {
		case e := <-u.term.Events():
			u.input(e)
			for n := len(u.term.Events()); n > 0 && !u.done && len(u.term.Events()) > 0; n-- {
				u.input(<-u.term.Events())
			}
		case <-wake:
			u.deliver()
			gap.set(frameGap)
		case <-gap.C:
			gap.off()
			continue
		case <-spin.C:
		case <-u.cycle.settled.C:
			u.settleMode()
		case <-u.ctx.Done():
			return
		}
		u.paint()
	}
}

// animated reports whether hx is working, rather than waiting for the user.
func (u *ui) animated() bool { return u.task != nil && len(u.asks) == 0 }

func (u *ui) input(e term.Event) {
	switch e := u.term.Handle(e).(type) {
	case term.Key:
		u.press(e)
	case term.Paste:
		u.paste(e)
	case term.Wheel:
		u.scroll(-wheelRows * int(e))
	case term.Background:
		u.matchBackground(e.Light)
	case term.Resize:
		u.screen.spill.add(e.Spilled)
		u.screen.forget()
	case term.Hangup:
		u.done = true
	}
}

// open puts a dialog in front.
func (u *ui) open(d dialog.Dialog) { u.dialogs = append(u.dialogs, d) }
