//go:build linux

package main

import (
	"bytes"
	"fmt"
	"html"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type cell struct {
	agent *agent
	row   row
}

type results struct {
	agents   []*agent
	versions map[*agent]string
	values   map[cell][]float64
}

func (r *results) add(a *agent, row row, value float64) {
	r.values[cell{a, row}] = append(r.values[cell{a, row}], value)
}

// identify notes the version of a trial's agent.
func (r *results) identify(t *trial) error {
	if r.versions[t.agent] != "" {
		return nil
	}
	out, err := t.prepare("--version").CombinedOutput()
	if r.versions == nil {
		r.versions = map[*agent]string{}
	}
	r.versions[t.agent] = string(regexp.MustCompile(`\d+\.\d+\.\d+`).Find(out))
	return err
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// figure shows three digits of a value.
func figure(v float64) string {
	if v >= 100 {
		return fmt.Sprintf("%.0f", v)
	}
	return strconv.FormatFloat(v, 'g', 3, 64)
}

// spread shows the median, and the range if there is one.
func spread(values []float64) string {
	if len(values) == 0 {
		return "–"
	}
	low, high := figure(slices.Min(values)), figure(slices.Max(values))
	if low == high {
		return low
	}
	return fmt.Sprintf("%s (%s–%s)", figure(median(values)), low, high)
}

// best returns hx's median for a row, and the best peer with its own.
func (r *results) best(row row) (own float64, peer *agent, theirs float64) {
	if values := r.values[cell{r.agents[0], row}]; len(values) > 0 && row.goal > 0 {
		own = median(values)
		for _, a := range r.agents[1:] {
			if values := r.values[cell{a, row}]; len(values) > 0 && (peer == nil || median(values) < theirs) {
				peer, theirs = a, median(values)
			}
		}
	}
	return own, peer, theirs
}

func printRow(w io.Writer, cells ...string) { fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | ")) }

func printHeader(w io.Writer, cells ...string) {
	printRow(w, cells...)
	fmt.Fprintf(w, "|%s\n", strings.Repeat("---|", len(cells)))
}

// print writes a Markdown table.
func (r *results) print(w io.Writer) {
	header := []string{""}
	for _, a := range r.agents {
		header = append(header, a.name+" "+r.versions[a])
	}
	printHeader(w, append(header, "Times better than the best", "Goal")...)
	for _, row := range allRows {
		cells := []string{row.name}
		for _, a := range r.agents {
			cells = append(cells, spread(r.values[cell{a, row}]))
		}
		ratio, goal := "", ""
		if own, peer, theirs := r.best(row); peer != nil {
			ratio, goal = fmt.Sprintf("**%.1f**", theirs/own), figure(row.goal)
			if theirs/own < row.goal {
				goal += ", missed"
			}
		}
		if len(r.values[cell{r.agents[0], row}]) > 0 {
			printRow(w, append(cells, ratio, goal)...)
		}
	}
}

// chart draws, for each row with a goal, hx's bar against the best peer's.
func (r *results) chart() []byte {
	const left, full, pitch = 330, 280, 38
	var body bytes.Buffer
	y := 12
	for _, row := range allRows {
		own, peer, theirs := r.best(row)
		if peer == nil {
			continue
		}
		fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text>\n", left-10, y+18, html.EscapeString(row.name))
		for i, bar := range []struct {
			name, colour string
			value        float64
		}{{"hx", "#7c5cff", own}, {peer.name, "#9aa0a6", theirs}} {
			width := full * bar.value / max(own, theirs)
			fmt.Fprintf(&body, "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"12\" fill=\"%s\"/><text x=\"%.1f\" y=\"%d\" font-size=\"11\">%s %s</text>\n",
				left, y+14*i, width, bar.colour, left+width+6, y+14*i+10, bar.name, figure(bar.value))
		}
		y += pitch
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="740" height="%d" font-family="sans-serif" font-size="13" fill="#24292f">
<title>hx against the best peer on each row; shorter is better</title>
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, y, &body)
}
