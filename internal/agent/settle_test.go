package agent_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"hx/internal/llm"
)

func TestAnEstimateIsSettledLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		estimate := func(receipt string) llm.Usage { return llm.Usage{Input: 5, Cost: 1, Estimated: true, Receipt: receipt} }
		r := newRig(t, billed(calls(task("explore", "look")), estimate("soon")), billed(done(), estimate("late")), billed(done(), estimate("never")), done(), done())
		start := time.Now()
		priced := map[string]time.Duration{"soon": 10 * time.Second, "late": time.Hour, "never": 25 * time.Hour}
		r.settle = func(_ context.Context, u llm.Usage) (llm.Usage, error) {
			if time.Since(start) < priced[u.Receipt] {
				return u, errors.New("not found")
			}
			return llm.Usage{Input: 7, Cost: 10}, nil
		}
		costAfter := func(d time.Duration) float64 {
			time.Sleep(d)
			return r.Status().Total.Cost
		}

		r.open("default").say("go")
		equal(t, costAfter(0), 3)
		equal(t, costAfter(2*time.Hour), 12)

		r.open("").say("again")
		equal(t, costAfter(time.Second), 21)
		before := time.Now()
		r.open("")
		equal(t, time.Since(before), 0) // closing does not wait for the last

		time.Sleep(24 * time.Hour)
		r.say("and again")
		equal(t, costAfter(time.Hour), 21)
	})
}
