package term

import (
	"bytes"
	"slices"
	"strings"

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

	size    Size // of the window that they were painted in
	top     int  // the row of the screen on which they start
	printed int  // how many rows the finished lines above them have taken
}

// paint appends to out what turns the last frame into f, and leaves the cursor
// at the caret.
func (p *painter) paint(out *bytes.Buffer, f Frame, size Size) {
	live, caret := p.fit(f, size)
	start := out.Len()
	p.makeRoom(out, len(f.Finished), live, size.Height)
	for _, line := range f.Finished {
		p.finish(out, line, size.Width)
	}
	p.top, p.size = min(p.top, size.Height-max(len(live), 1)), size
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
		// Erasing comes first, or tmux would count the old row's tail as blanks in this one.
		out.WriteString(ansi.EraseLineRight + line)
	}
	if !wrapping {
		out.WriteString(ansi.SetModeAutoWrap)
	}
	if len(p.rows) > len(live) {
		p.moveTo(out, len(live))
		out.WriteString(eraseDown)
	}
	p.rows = live
	if out.Len() > start || caret != p.cursor {
		p.moveTo(out, caret.Row)
		if p.cursor.Col = caret.Col; caret.Col > 0 {
			out.WriteString(ansi.CursorForward(caret.Col))
		}
	}
}

// fit returns the live rows as the window can hold them, and the cursor's place.
func (p *painter) fit(f Frame, size Size) ([]string, Point) {
	cut := max(len(f.Live)-size.Height, 0)
	live := make([]string, 0, len(f.Live))
	for _, line := range f.Live[cut:] {
		if !slices.Contains(p.rows, line) { // which saves measuring most of them
			cells := ansi.StringWidth(line)
			if cells > size.Width {
				line = ansi.Truncate(line, size.Width, "")
			}
			line = unpad(line, cells, size.Width)
		}
		live = append(live, line)
	}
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
	cells := ansi.StringWidth(line)
	line = unpad(line, cells, width)
	p.moveTo(out, 0)
	switch {
	case len(p.rows) > 0 && cells > width:
		p.erase(out)
		fallthrough
	case len(p.rows) == 0:
		out.WriteString(line)
	default:
		if p.rows[0] != line {
			out.WriteString(ansi.EraseLineRight + line)
		}
		p.rows = p.rows[1:]
	}
	out.WriteString("\r\n")
	rows := max((cells+width-1)/width, 1)
	p.top, p.printed = p.top+rows, p.printed+rows
}

// unpad colours the end of a row by erasing it, where the line does so with
// spaces. Those would be copied, and would wrap in a narrower window.
func unpad(line string, cells, width int) string {
	if body, padded := strings.CutSuffix(line, " "+ansi.ResetStyle); padded && cells == width {
		return strings.TrimRight(body, " ") + ansi.EraseLineRight + ansi.ResetStyle
	}
	return line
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
