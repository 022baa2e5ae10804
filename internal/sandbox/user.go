package sandbox

import (
	"context"
	"sync"
	"time"

	"hx/internal/event"
)

// A user can be asked and told things, and is timed while thinking.
type user struct {
	onAsk    func(context.Context, event.Approval) event.Answer
	onNotice func(event.Notice)

	mu    sync.Mutex
	open  int // questions
	since time.Time
	total time.Duration
}

func (u *user) ask(ctx context.Context, approval event.Approval) event.Answer {
	if u.onAsk == nil {
		return event.Answer{Choice: event.Unattended}
	}
	u.count(1)
	defer u.count(-1)
	return u.onAsk(ctx, approval)
}

func (u *user) waited() time.Duration { return u.count(0) }

// count changes the number of open questions, and returns the time for which
// there has been at least one.
func (u *user) count(change int) time.Duration {
	u.mu.Lock()
	defer u.mu.Unlock()
	now := time.Now()
	if u.open > 0 {
		u.total += now.Sub(u.since)
	}
	u.open, u.since = u.open+change, now
	return u.total
}

func (u *user) warn(text string) {
	if u.onNotice != nil {
		u.onNotice(event.Notice{Level: event.Warning, Text: text})
	}
}
