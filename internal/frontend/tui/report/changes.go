package report

import (
	"hx/internal/base/text"
	"hx/internal/code/diff"
	"hx/internal/frontend/tui/styled"
	"hx/internal/frontend/tui/theme"
	"hx/internal/frontend/tui/transcript"
)

// Changes draws what a session did to files: the totals, then each file's diff.
func Changes(th *theme.Theme, files []*diff.File, width int) []string {
	if len(files) == 0 {
		return heading(th, "Changes", "  This session has changed no files.", width)
	}
	var total diff.File
	var rows []string
	for _, f := range files {
		total.Added, total.Removed = total.Added+f.Added, total.Removed+f.Removed
		title := append([]styled.Span{styled.S(th.ToolArgs+th.Bold, f.Path+"  ")}, transcript.DiffStat(th, f)...)
		rows = append(append(rows, ""), styled.Wrap(width, title...)...)
		rows = append(rows, transcript.Diff(th, f, width)...)
	}
	title := []styled.Span{styled.S(th.Bold, "Changes"), styled.S(th.Muted, "  "+text.Count(len(files), "file")+"  ")}
	return append(styled.Wrap(width, append(title, transcript.DiffStat(th, &total)...)...), rows...)
}
