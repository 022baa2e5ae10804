package markdown

import (
	"slices"
	"strings"

	"hx/internal/frontend/tui/styled"
	"hx/internal/frontend/tui/theme"
)

// A table stays open until its last row, since any row can widen a column.
type table struct {
	columns []column
	rows    [][]string // the header first
	size    int
}

type column struct {
	width int
	// lead is how many halves of a cell's spare room go before its text.
	lead int
}

// minColumn is the least to which a column shrinks before the grid gives way.
const minColumn = 8

// newTable returns nil unless the second line underlines the first as a header.
func newTable(header, underline string) *table {
	if strings.Trim(underline, "|-: \t") != "" || !strings.Contains(underline, "|") {
		return nil
	}
	t := &table{}
	for _, cell := range splitRow(underline) {
		var c column
		switch {
		case !strings.Contains(cell, "-"):
			return nil
		case strings.HasPrefix(cell, ":") && strings.HasSuffix(cell, ":"):
			c.lead = 1
		case strings.HasSuffix(cell, ":"):
			c.lead = 2
		}
		t.columns = append(t.columns, c)
	}
	cells := splitRow(header)
	if len(cells) != len(t.columns) || len(cells) == 0 {
		return nil
	}
	t.add(cells)
	return t
}

func splitRow(line string) []string {
	line = strings.TrimPrefix(line, "|")
	var cells []string
	for from, i := 0, 0; i <= len(line); i++ {
		if i < len(line) && (line[i] != '|' || i > 0 && line[i-1] == '\\') {
			continue
		}
		if i < len(line) || from < i {
			cells = append(cells, strings.TrimSpace(line[from:i]))
		}
		from = i + 1
	}
	return cells
}

func (t *table) add(cells []string) {
	row := make([]string, len(t.columns))
	copy(row, cells)
	if last := len(row) - 1; len(cells) > len(row) { // an unescaped bar must not lose text
		row[last] = strings.Join(cells[last:], "|")
	}
	for i, cell := range row {
		for _, pair := range [...][2]string{{`\|`, "|"}, {"<br>", "\n"}, {"<br/>", "\n"}, {"<br />", "\n"}} {
			cell = strings.ReplaceAll(cell, pair[0], pair[1])
		}
		row[i] = cell
		t.size += len(cell) + 16
		for _, line := range styled.Wrap(maxLine, inline(&plain, "", cell)...) {
			t.columns[i].width = max(t.columns[i].width, styled.Width(line), 1)
		}
	}
	t.rows = append(t.rows, row)
}

// clone returns a table that can take one more row, until t itself takes one.
func (t *table) clone() *table {
	return &table{columns: slices.Clone(t.columns), rows: t.rows}
}

// fit returns the columns' widths, with the widest narrowed to fit. It returns
// nil if they would be too narrow to read.
func (t *table) fit(width int) (widths []int, narrowed bool) {
	room := width - 3*len(t.columns) - 1
	for _, c := range t.columns {
		widths = append(widths, c.width)
	}
	for i, w := range slices.Sorted(slices.Values(widths)) {
		share := room / (len(widths) - i)
		if room -= w; w <= share {
			continue
		}
		if share < minColumn {
			return nil, true
		}
		for j := range widths {
			widths[j] = min(widths[j], share)
		}
		return widths, true
	}
	return widths, false
}

func (t *table) draw(th *theme.Theme, width, last int) []string {
	from := 0
	if last > 0 {
		from = max(len(t.rows)-last-1, 0)
	}
	widths, narrowed := t.fit(width)
	if widths == nil {
		return t.records(th, width, from)
	}
	border := func(left, middle, right string) string {
		parts := make([]string, len(widths))
		for i, w := range widths {
			parts[i] = strings.Repeat("─", w+2)
		}
		return th.Border.Render(left + strings.Join(parts, middle) + right)
	}
	rows, divider := []string{border("╭", "┬", "╮")}, border("├", "┼", "┤")
	for i := from; i < len(t.rows); i++ {
		style := th.Text
		if i == 0 {
			style += th.Bold
		} else if i == 1 || narrowed { // rows of several lines would run together
			rows = append(rows, divider)
		}
		rows = append(rows, t.drawRow(th, style, t.rows[i], widths)...)
	}
	return append(rows, border("╰", "┴", "╯"))
}

func (t *table) drawRow(th *theme.Theme, style theme.Style, row []string, widths []int) []string {
	cells, height := make([][]string, len(row)), 0
	for i, cell := range row {
		cells[i] = styled.Wrap(widths[i], inline(th, style, cell)...)
		height = max(height, len(cells[i]))
	}
	bar, rows := th.Border.Render("│"), make([]string, height)
	for y := range rows {
		var b strings.Builder
		for i, lines := range cells {
			line := ""
			if y < len(lines) {
				line = lines[y]
			}
			spare := max(widths[i]-styled.Width(line), 0)
			lead := spare * t.columns[i].lead / 2
			b.WriteString(bar + strings.Repeat(" ", 1+lead) + line + strings.Repeat(" ", 1+spare-lead))
		}
		rows[y] = b.String() + bar
	}
	return rows
}

// records draws each row as a list of its cells, for a window too narrow for the grid.
func (t *table) records(th *theme.Theme, width, from int) []string {
	if len(t.rows) == 1 {
		return styled.Wrap(width, inline(th, th.Text+th.Bold, strings.Join(t.rows[0], " · "))...)
	}
	var rows []string
	for _, row := range t.rows[max(from, 1):] {
		if rows != nil {
			rows = append(rows, fill("", min(width, maxRule), th.Border))
		}
		for i, cell := range row {
			label := append(inline(th, th.Muted+th.Bold, t.rows[0][i]), styled.S(th.Muted, ": "))
			rows = append(rows, styled.Wrap(width, append(label, inline(th, th.Text, cell)...)...)...)
		}
	}
	return rows
}
