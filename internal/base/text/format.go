package text

import (
	"fmt"
	"strings"
)

// Bytes formats a size, such as "1.5 MiB".
func Bytes(n int64) string { return scaled(float64(n), 1024, " B", " KiB", " MiB", " GiB") }

// Tokens formats a count of tokens, such as "12.3k".
func Tokens(n int) string { return scaled(float64(n), 1000, "", "k", "M", "B") }

func scaled(n, step float64, units ...string) string {
	for n >= step-0.05 && len(units) > 1 {
		n, units = n/step, units[1:]
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", n), ".0") + units[0]
}

// USD formats a cost, with more digits below a dollar.
func USD(cost float64) string {
	if cost != 0 && cost < 1 {
		return fmt.Sprintf("$%.4f", cost)
	}
	return fmt.Sprintf("$%.2f", cost)
}

// Spend formats a cost, of which some part may be unknown.
func Spend(cost float64, unpriced bool) string {
	switch {
	case unpriced && cost == 0:
		return "cost unknown"
	case unpriced:
		return "at least " + USD(cost)
	}
	return USD(cost)
}

// Count formats a number with its noun, such as "1 file" or "2 matches".
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "ch"), strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
