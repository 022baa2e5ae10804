package term

import (
	"bytes"
	"slices"

	"github.com/charmbracelet/x/ansi"
)

// A Frame is what the screen should show. Its lines may hold colour codes, but
// no line breaks or tabs.
type Frame struct {
	// Finished lines are printed once, above the live ones, and then belong to
	// the terminal's scrollback. The terminal wraps a long one, so that it is
	// still one line when copied.
	Finished []string
	// Live lines replace those of the frame before. They are clipped at the right
	// edge, and at the top if there are more than the window has rows.
	Live []string
	// Cursor is the caret's place in Live. It is hidden when nil.
	Cursor *Point
}

// A Point is a cell, counted from zero.
type Point struct{ Row, Col int }

// Size is the window's size in cells.
type Size struct{ Width, Height int }

// eraseDown clears the cursor's row and all below it. It erases from the second
// column, since tmux copies the screen to its history when asked to erase from
// the top left corner.
const eraseDown = "\r\x1b[C" + ansi.EraseScreenBelow + "\r" + ansi.EraseLineRight

// A painter keeps a block of live rows up to date, writing only those that
// changed. It moves relative to the cursor and never sets a scroll region, so
// the same code serves the main and the alternate screen.
type painter struct {
	rows   []string // what the live rows show
	cursor Point    // where the cursor is among them
}

// paint appends to out what turns the last frame into f, and leaves the cursor
// at the caret.
func (p *painter) paint(out *bytes.Buffer, f Frame, size Size) {
	live, caret := fit(f, size)
	start := out.Len()
	p.makeRoom(out, len(f.Finished), live, size.Height)
	for _, line := range f.Finished {
		p.finish(out, line, size.Width)
	}
	// If the terminal disagrees about a character's width, a row must not wrap:
	// every later move would be off by one.
	wrapping := true
	for i, line := range live {
		if i < len(p.rows) && p.rows[i] == line {
			continue
		}
		if wrapping {
			out.WriteString(ansi.ResetModeAutoWrap)
			wrapping = false
		}
		p.moveTo(out, i)
		writeRow(out, line, size.Width)
	}
	if !wrapping {
		out.WriteString(ansi.SetModeAutoWrap)
	}
	if len(p.rows) > len(live) {
		p.moveTo(out, len(live))
		out.WriteString(eraseDown)
	}
	p.rows = append(p.rows[:0], live...)
	if out.Len() > start || caret != p.cursor {
		p.moveTo(out, caret.Row)
		if p.cursor.Col = caret.Col; caret.Col > 0 {
			out.WriteString(ansi.CursorForward(caret.Col))
		}
	}
}

// fit returns the live rows that the window can hold, and the cursor's place.
func fit(f Frame, size Size) ([]string, Point) {
	cut := max(len(f.Live)-size.Height, 0)
	live := f.Live[cut:]
	if f.Cursor == nil {
		return live, Point{}
	}
	return live, Point{Row: max(min(f.Cursor.Row-cut, len(live)-1), 0), Col: min(f.Cursor.Col, size.Width-1)}
}

// makeRoom pushes the unchanged rows at the bottom down to their new place, so
// that a stream does not write the editor and the status bar again with each line.
func (p *painter) makeRoom(out *bytes.Buffer, finished int, live []string, height int) {
	old, total := len(p.rows), finished+len(live)
	same := 0
	for same < min(old, len(live)) && p.rows[old-1-same] == live[len(live)-1-same] {
		same++
	}
	// Past the window's height, rows would scroll off before they were up to date.
	if same == 0 || total <= old || total > height {
		return
	}
	p.moveTo(out, total-1)
	p.moveTo(out, old-same)
	out.WriteString(ansi.InsertLine(total - old))
	p.rows = slices.Insert(p.rows, old-same, make([]string, total-old)...)
}

// finish prints a line over the first live row, which stops being live.
func (p *painter) finish(out *bytes.Buffer, line string, width int) {
	p.moveTo(out, 0)
	switch {
	case len(p.rows) > 0 && ansi.StringWidth(line) > width:
		p.erase(out)
		fallthrough
	case len(p.rows) == 0:
		out.WriteString(line)
	default:
		if p.rows[0] != line {
			// Erasing first keeps the old row's tail from being copied as blanks.
			out.WriteString(ansi.EraseLineRight + line)
		}
		p.rows = p.rows[1:]
	}
	out.WriteString("\r\n")
}

// writeRow overwrites the cursor's row. It erases after writing, so that the row
// is never blank on a terminal that cannot synchronize frames.
func writeRow(out *bytes.Buffer, line string, width int) {
	if ansi.StringWidth(line) > width {
		line = ansi.Truncate(line, width, "")
	}
	out.WriteString(line)
	// In the last column, erasing would take the character just written.
	if ansi.StringWidth(line) < width {
		out.WriteString(ansi.EraseLineRight)
	}
}

// moveTo goes to the start of a live row. It goes down by line feeds, which make
// room at the bottom of the screen.
func (p *painter) moveTo(out *bytes.Buffer, row int) {
	out.WriteByte('\r')
	if row < p.cursor.Row {
		out.WriteString(ansi.CursorUp(p.cursor.Row - row))
	}
	for range row - p.cursor.Row {
		out.WriteByte('\n')
	}
	p.cursor = Point{Row: row}
}

// erase removes the live rows, and leaves the cursor where they began.
func (p *painter) erase(out *bytes.Buffer) {
	p.moveTo(out, 0)
	out.WriteString(eraseDown)
	p.rows = nil
}

// rowsAbove returns how many rows of the live block are above the cursor once
// the terminal has wrapped them again for a new width.
func (p *painter) rowsAbove(width int) int {
	n := p.cursor.Col / width
	for _, line := range p.rows[:min(p.cursor.Row, len(p.rows))] {
		n += rowsOf(ansi.StringWidth(line), width)
	}
	return n
}

// rowsOf returns the rows that a line of so many cells fills.
func rowsOf(cells, width int) int { return max((cells+width-1)/width, 1) }
