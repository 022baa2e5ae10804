package tui

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"

	"hx/internal/event"
)

// An inbox carries events and results from other goroutines to the interface's
// own, in order. Posting never blocks, so a slow terminal cannot stall a turn.
type inbox struct {
	wake chan struct{}

	mu      sync.Mutex
	letters []letter
}

// A letter is an event from a conversation, or something to do.
type letter struct {
	from  *conversation
	event event.Event
	do    func()
}

func (in *inbox) post(l letter) {
	in.mu.Lock()
	in.letters = append(in.letters, l)
	in.mu.Unlock()
	select {
	case in.wake <- struct{}{}:
	default:
	}
}

func (in *inbox) take() []letter {
	in.mu.Lock()
	defer in.mu.Unlock()
	letters := in.letters
	in.letters = nil
	return letters
}

// later runs f on the interface's goroutine. Any goroutine may call it.
func (u *ui) later(f func()) { u.inbox.post(letter{do: f}) }

func (u *ui) deliver() {
	for _, l := range u.inbox.take() {
		if l.do != nil {
			l.do()
		} else if l.from == u.chat {
			u.apply(l.event)
		}
	}
}

// spawn does slow work on a goroutine of group, and then runs what the work
// returns, if anything, on the interface's own.
func (u *ui) spawn(group *sync.WaitGroup, work func() (then func())) {
	group.Go(func() {
		defer func() {
			// Without cgo, only a panic on the interface's goroutine restores the terminal.
			if p := recover(); p != nil {
				message := fmt.Sprintf("%v\n\n%s", p, debug.Stack())
				u.later(func() { panic(message) })
			}
		}()
		if then := work(); then != nil {
			u.later(then)
		}
	})
}

// background is spawn for work on the current conversation. If that is left
// meanwhile, the work is cancelled and its result is dropped.
func (u *ui) background(work func(ctx context.Context, c *conversation) (then func())) {
	c := u.chat
	u.spawn(&c.work, func() func() {
		then := work(c.ctx, c)
		return func() {
			if then != nil && c == u.chat {
				then()
			}
		}
	})
}
