package trace

import (
	"fmt"
	"slices"
	"time"

	"hx/internal/base/text"
	"hx/internal/llm"
	"hx/internal/session"
)

// maxBars keeps a chart's bars wide enough to point at. Past it, each stands for
// several requests.
const maxBars = 160

func cost(u llm.Usage) string { return text.Spend(u.Cost, u.Unpriced) }

func cached(u llm.Usage) string { return fmt.Sprint(100*u.CacheRead/max(u.Prompt(), 1), "%") }

func describe(r session.Request) string {
	u := r.Usage
	return fmt.Sprintf("%s in, %s cached · %s out · %s · %s",
		text.Tokens(u.Prompt()), cached(u), text.Tokens(u.Output), cost(u), r.Latency.Round(time.Millisecond))
}

func describeMiss(m *session.Miss) string {
	price := ""
	if m.Cost > 0 {
		price = " (" + text.USD(m.Cost) + ")"
	}
	return fmt.Sprintf("Cache miss of %s tokens%s: %s", text.Tokens(m.Tokens), price, m.Cause)
}

// A sum is the total of some requests.
type sum struct {
	llm.Usage
	requests, turns, misses int
	saved                   float64
}

func sumOf(requests []session.Request) sum {
	s := sum{requests: len(requests)}
	for _, r := range requests {
		if s.Add(r.Usage); r.Purpose == session.ForTurn {
			s.turns++
		}
		if s.saved += r.Saved; r.Miss != nil {
			s.misses++
		}
	}
	return s
}

func (p page) totals(requests []session.Request) {
	s := sumOf(requests)
	saved := "–" // there was no cache, or its price is unknown
	if s.saved > 0 {
		saved = text.USD(s.saved)
	} else if s.saved < 0 {
		saved = "-" + text.USD(-s.saved)
	}
	p.raw(`<dl>`)
	for _, figure := range [][2]string{
		{"Cost", cost(s.Usage)}, {"Requests", fmt.Sprint(s.requests)},
		{"Tokens in", text.Tokens(s.Prompt())}, {"Tokens out", text.Tokens(s.Output)},
		{"Cache hits", cached(s.Usage)}, {"Cache saved", saved}, {"Cache misses", fmt.Sprint(s.misses)},
	} {
		p.add(`<div><dt>%s</dt><dd>%s</dd></div>`, figure[0], figure[1])
	}
	p.raw(`</dl>`)
}

// A segment is one colour of a bar.
type segment struct {
	class string
	value float64
}

func (p page) charts(requests []session.Request) {
	if len(requests) == 0 {
		return
	}
	each := (len(requests) + maxBars - 1) / maxBars
	var sums []sum
	for group := range slices.Chunk(requests, each) {
		sums = append(sums, sumOf(group))
	}
	per := "by request"
	if each > 1 {
		per = fmt.Sprintf("by request, each bar the mean of %d", each)
	}
	p.add(`<figure class="card"><figcaption><b>Context</b><small>%s</small><span><i class="read"></i>cache read`+
		`<i class="write"></i>cache write<i class="fresh"></i>not cached<i class="missed"></i>miss</span></figcaption>`, per)
	p.chart("tall", sums, func(top float64) string { return text.Tokens(int(top)) }, func(s sum) []segment {
		return []segment{{"read", float64(s.CacheRead)}, {"write", float64(s.CacheWrite)}, {"fresh", float64(s.Input)}}
	})
	if sumOf(requests).Cost > 0 {
		p.raw(`<figcaption><b>Cost</b></figcaption>`)
		p.chart("low", sums, text.USD, func(s sum) []segment { return []segment{{"cost", s.Cost}} })
	}
	pale := ""
	if slices.ContainsFunc(sums, func(s sum) bool { return s.turns == 0 }) {
		pale = "Pale bars are subagents, titles, summaries and retries."
	}
	p.add(`<p class="axis"><span>1</span><span>%s</span><span>%s</span></p></figure>`, pale, len(requests))
}

// chart draws a bar for each sum, which links to the first of its requests.
func (p page) chart(class string, sums []sum, label func(float64) string, segments func(sum) []segment) {
	top := 0.0
	for _, s := range sums {
		height := 0.0
		for _, part := range segments(s) {
			height += part.value / float64(s.requests)
		}
		top = max(top, height)
	}
	p.add(`<div class="chart %s"><p><span>%s</span><span>0</span></p><div>`, class, label(top))
	first := 1
	for _, s := range sums {
		name, look := fmt.Sprint("Request ", first), ""
		if s.requests > 1 {
			name = fmt.Sprintf("Requests %d to %d", first, first+s.requests-1)
		}
		if s.misses > 0 {
			look = "has-miss"
		} else if s.turns == 0 {
			look = "side"
		}
		p.add(`<a href="#r%s" class="%s" title="%s: %s in, %s cached, %s">`, first, look, name, text.Tokens(s.Prompt()), cached(s.Usage), cost(s.Usage))
		for _, part := range segments(s) {
			if part.value > 0 {
				p.add(`<i class="%s" style="height:%s%"></i>`, part.class, fmt.Sprintf("%.2f", 100*part.value/float64(s.requests)/top))
			}
		}
		p.raw(`</a>`)
		first += s.requests
	}
	p.raw(`</div></div>`)
}

// ledger lists every request. One that has no reply above is found here.
func (p page) ledger(requests []session.Request, replies map[*session.Entry]int) {
	replied := make([]bool, len(requests))
	for e, n := range replies {
		replied[n] = e.Shown()
	}
	p.add(`<h2>Bill</h2><details class="card"><summary><b>%s</b></summary><div class="scroll"><table>`+
		`<tr><th>#<th>Time<th>For<th>Model<th>Not cached<th>Cache read<th>Cache write<th>Output<th>Took<th>Cost`, text.Count(len(requests), "request"))
	for i, r := range requests {
		if replied[i] {
			p.add(`<tr><td><a href="#r%s">%s</a>`, i+1, i+1)
		} else {
			p.add(`<tr id="r%s"><td>%s`, i+1, i+1)
		}
		u := r.Usage
		p.add("<td>%s<td>%s<td>%s<td>%s<td>%s<td>%s<td>%s<td>%s<td>%s\n", clock(r.Time), r.Purpose, r.Model,
			u.Input, u.CacheRead, u.CacheWrite, u.Output, r.Latency.Round(time.Millisecond), cost(u))
		if r.Miss != nil {
			p.add(`<tr><td><td colspan="9" class="miss">%s`, describeMiss(r.Miss))
		}
	}
	p.raw(`</table></div></details>`)
}
