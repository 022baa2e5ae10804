package agent

import (
	"context"
	"time"

	"hx/internal/event"
	"hx/internal/llm"
	"hx/internal/session"
)

// A service takes a while to price a reply that was cut off. It is asked at
// doubling intervals, and again by each run within a day of the request.
const (
	firstSettleWait, lastSettleWait = time.Second, 2 * time.Minute
	settleWithin                    = 24 * time.Hour
)

// settle replaces a request's estimate with the service's own figures, in the
// background. Nothing waits for it, and the end of the conversation cancels it.
func (a *Agent) settle(r session.Request) {
	if r.Usage.Receipt == "" || time.Since(r.Time) > settleWithin {
		return
	}
	a.background.Go(func() {
		usage, ok := a.awaitPrice(a.life, r.Usage)
		if !ok {
			return
		}
		if err := a.session.Settle(r.Usage.Receipt, usage, saved(a.describe(a.life, r.Model), usage)); err != nil {
			a.notify(event.Warning, err.Error())
		}
		a.announce()
	})
}

func (a *Agent) awaitPrice(ctx context.Context, estimate llm.Usage) (llm.Usage, bool) {
	for wait := firstSettleWait; ; wait *= 2 {
		usage, err := a.opts.Models.Settle(ctx, estimate)
		if err == nil || llm.IsKind(err, llm.Auth) || wait > lastSettleWait {
			return usage, err == nil
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return usage, false
		}
	}
}
