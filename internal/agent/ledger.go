package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"hx/internal/base/text"
	"hx/internal/event"
	"hx/internal/llm"
	"hx/internal/session"
)

const (
	// cacheLifetime is the shortest among the providers.
	cacheLifetime = 5 * time.Minute
	// minMiss is above the sizes that providers round to or decline to cache.
	minMiss = 4096
	// A miss that hx did not cause is worth a line only from this many dollars.
	minMissCost = 0.01

	// longReply stands in for an output limit that nothing states.
	longReply = 32_000

	perMillion = 1e-6
)

// An exchange is one request to make.
type exchange struct {
	purpose  session.Purpose
	provider llm.Provider
	model    llm.Model
	request  *llm.Request
	tokens   int // roughly, in the request
	show     func(llm.Delta)
}

// send is the one way to a model, so that every request is checked against the
// spending limit and billed exactly once.
func (a *Agent) send(ctx context.Context, x exchange) (*llm.Reply, error) {
	release, err := a.reserve(ctx, x)
	if err != nil {
		return nil, err
	}
	defer release()
	var billErr error
	start := time.Now()
	reply, err := x.provider.Stream(ctx, x.request, func(delta llm.Delta) {
		retry, ok := delta.(llm.Retry)
		switch {
		case ok:
			billErr = errors.Join(billErr, a.bill(x.model, session.Request{Purpose: session.ForRetry, Usage: retry.Usage}))
			if x.purpose != session.ForTitle {
				a.notify(event.Warning, fmt.Sprintf("%s. Trying again in %s (%d of %d).",
					retry.Cause, retry.Wait.Round(100*time.Millisecond), retry.Attempt, retry.Attempts))
			}
		case x.show != nil:
			x.show(delta)
		}
	})
	if reply == nil {
		return nil, errors.Join(err, billErr)
	}

	r := session.Request{Purpose: x.purpose, Usage: reply.Usage, Latency: time.Since(start)}
	if x.purpose == session.ForTurn {
		if err == nil {
			r.Miss = a.explainMiss(x.model, reply.Usage, start)
		}
		a.mu.Lock()
		a.status.Latency = r.Latency
		if reply.Quotas != nil {
			a.status.Quotas = reply.Quotas
		}
		a.mu.Unlock()
	}
	if billErr = errors.Join(billErr, a.bill(x.model, r)); billErr != nil {
		return nil, billErr
	}
	return reply, err
}

// A reservation is the most that the requests under way may cost.
type reservation struct {
	mu       sync.Mutex
	requests int
	cost     float64
	settled  chan struct{} // closed when one of them has been billed
}

// reserve refuses a request whose prompt alone would pass the spending limit. If
// those under way could take it there, it waits for their bills, so that however
// many subagents run, the limit is passed by one reply at most.
func (a *Agent) reserve(ctx context.Context, x exchange) (release func(), err error) {
	limit, r := a.opts.Config.Models.MaxCost, &a.root.reserved
	if limit <= 0 {
		return func() {}, nil
	}
	prompt, worst := a.quote(x)
	for {
		r.mu.Lock()
		spent := a.root.session.Total().Cost
		if spent+prompt >= limit {
			r.mu.Unlock()
			return nil, fmt.Errorf("%w of %s, with %s spent: raise --max-cost or models.max_cost to go on", ErrMaxCost, text.USD(limit), text.USD(spent))
		}
		if r.requests == 0 || spent+r.cost+prompt < limit {
			r.requests, r.cost = r.requests+1, r.cost+worst
			r.mu.Unlock()
			return func() { r.release(worst) }, nil
		}
		if r.settled == nil {
			r.settled = make(chan struct{})
		}
		settled := r.settled
		r.mu.Unlock()
		select {
		case <-settled:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (r *reservation) release(cost float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.requests, r.cost = r.requests-1, r.cost-cost; r.settled != nil {
		close(r.settled)
		r.settled = nil
	}
}

// quote returns the likely price of a request's prompt, and the most that the
// whole may cost. Both are zero if the price is unknown.
func (a *Agent) quote(x exchange) (prompt, worst float64) {
	price := x.model.Price
	if price == nil {
		return 0, 0
	}
	cached, fresh := 0, max(price.Input, price.CacheWrite)
	if last, broken := a.session.Cached(); broken == "" && last.Model == x.model.ID && price.CacheRead > 0 && time.Since(last.Time) < cacheLifetime {
		cached = min(last.Usage.Prompt(), x.tokens)
	}
	output := cmp.Or(x.request.MaxTokens, x.model.MaxOutput, longReply)
	return (float64(cached)*price.CacheRead + float64(x.tokens-cached)*fresh) * perMillion,
		(float64(x.tokens)*fresh + float64(output)*price.Output) * perMillion
}

// bill records a request, and a subagent's in the root's session as well.
func (a *Agent) bill(model llm.Model, r session.Request) error {
	u := r.Usage
	if u.Prompt()+u.Output == 0 && u.Cost == 0 {
		return nil
	}
	r.Time, r.Model, r.Saved = time.Now(), model.ID, saved(model, u)
	if u.Unpriced && a.opts.Config.Models.MaxCost > 0 {
		a.notifyOnce(event.Warning, fmt.Sprintf("The price of %s is unknown, so hx cannot enforce the spending limit.", model.ID))
	}
	if a.role != nil {
		if err := a.session.Bill(r); err != nil {
			return err
		}
		r.Purpose = session.ForSubagent
		defer a.root.announce()
	}
	defer a.root.settle(r)
	return a.root.session.Bill(r)
}

// saved returns what the cache took off the price of u, net of writes.
func saved(model llm.Model, u llm.Usage) float64 {
	p := model.Price
	if p == nil || p.CacheRead <= 0 {
		return 0
	}
	return (float64(u.CacheRead)*(p.Input-p.CacheRead) - float64(u.CacheWrite)*max(p.CacheWrite-p.Input, 0)) * perMillion
}

// explainMiss says why a prompt that the provider had seen was paid for again.
func (a *Agent) explainMiss(model llm.Model, u llm.Usage, sent time.Time) *session.Miss {
	last, cause := a.session.Cached()
	caches := last.Usage.CacheRead+last.Usage.CacheWrite > 0 || (model.Price != nil && model.Price.CacheRead > 0)
	lost := min(last.Usage.Prompt(), u.Prompt()) - u.CacheRead
	if !caches || u.Estimated || lost <= 0 {
		return nil
	}
	if last.Model != "" && last.Model != model.ID {
		cause = "the change of model"
	}
	ours := cause != ""
	switch idle := sent.Sub(last.Time); {
	case ours:
	case lost < max(minMiss, last.Usage.Prompt()/10):
		return nil
	case idle > cacheLifetime && !last.Time.IsZero():
		cause = fmt.Sprintf("the cache expiring during a pause of %s", text.Count(int(idle.Minutes()), "minute"))
	default:
		cause = "the provider dropping its cache or changing servers"
	}

	miss := &session.Miss{Cause: cause, Tokens: lost}
	price := ""
	if p := model.Price; p != nil {
		miss.Cost = float64(lost) * (max(p.Input, p.CacheWrite) - p.CacheRead) * perMillion
		price = ", which cost " + text.USD(miss.Cost) + " extra"
	}
	if ours || miss.Cost >= minMissCost {
		a.notify(event.Info, fmt.Sprintf("Cache miss from %s: %s tokens were read again%s.", cause, text.Tokens(lost), price))
	}
	return miss
}
