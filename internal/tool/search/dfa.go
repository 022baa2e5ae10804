package search

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// A dfa tells whether a line matches, at one table look-up a byte. Package
// regexp tracks where groups match, and is some twenty times slower for it.
// States are built as the text calls for them. A dfa is not safe to share.
type dfa struct {
	prog *syntax.Prog
	// anchored means that a match can only begin at the start of a line.
	anchored bool

	states []stateInfo
	ids    map[string]state
	// table holds a row for each state: what follows each byte.
	table []state
	wide  map[wideStep]state // what follows a character beyond ASCII

	visited []bool
	stack   []uint32
}

// A state is the offset of its row in the table, or one of the marks.
type state int32

const (
	lineStart state = 0
	// The marks are negative, so that the hot loop needs one test.
	unknown state = -1
	matched state = -2
	failed  state = -3

	rowSize = 256
	// The cache starts afresh past maxStates, or maxWide steps beyond ASCII.
	maxStates = 2048
	maxWide   = 1 << 16
	endOfLine = -1
)

type wideStep struct {
	from state
	r    rune
}

// stateInfo is the instructions that wait for the next character.
type stateInfo struct {
	waiting []uint32
	// last stands for the character before: endOfLine, a letter or a blank.
	last rune
	end  state // what the end of the line leads to
}

func newDFA(prog *syntax.Prog) *dfa {
	d := &dfa{prog: prog, anchored: prog.StartCond()&(syntax.EmptyBeginText|syntax.EmptyBeginLine) != 0, visited: make([]bool, len(prog.Inst))}
	d.reset()
	return d
}

func (d *dfa) reset() {
	d.states, d.table, d.ids, d.wide = d.states[:0], d.table[:0], map[string]state{}, map[wideStep]state{}
	d.intern(nil, endOfLine)
}

// match reports whether a whole line matches, and about where the match ends.
func (d *dfa) match(line []byte) (offset int, ok bool) {
	s, offset := d.run(lineStart, line)
	return offset, d.finish(s)
}

// run feeds in a piece of a line. It stops early, at offset, on matched or failed.
func (d *dfa) run(s state, piece []byte) (_ state, offset int) {
	for s >= 0 {
		var n int
		s, n = follow(d.table, s, piece[offset:])
		if offset += n; offset == len(piece) {
			break
		}
		if next := d.table[int(s)+int(piece[offset])]; next != unknown {
			return next, offset
		}
		r, size := utf8.DecodeRune(piece[offset:])
		if s = d.step(s, r); s >= 0 {
			offset += size
		}
	}
	return s, offset
}

// follow is the hot loop. It stops before a byte that leads to a mark.
func follow(table []state, s state, piece []byte) (state, int) {
	at := uint(s)
	for i, b := range piece {
		next := table[at+uint(b)]
		if next < 0 {
			return state(at), i
		}
		at = uint(uint32(next))
	}
	return state(at), len(piece)
}

// finish reports whether a line that ends in state s matches.
func (d *dfa) finish(s state) bool {
	if s < 0 {
		return s == matched
	}
	info := &d.states[s/rowSize]
	if info.end == unknown {
		info.end = failed
		if _, ok := d.advance(info, endOfLine); ok {
			info.end = matched
		}
	}
	return info.end == matched
}

// step works out, and remembers, what follows s on r.
func (d *dfa) step(s state, r rune) state {
	if next, ok := d.wide[wideStep{s, r}]; ok {
		return next
	}
	info := d.states[s/rowSize]
	if len(d.states) >= maxStates || len(d.wide) >= maxWide {
		d.reset()
		s = d.intern(info.waiting, info.last)
	}
	next := matched
	switch waiting, ok := d.advance(&info, r); {
	case ok:
	case len(waiting) == 0 && d.anchored:
		next = failed
	default:
		next = d.intern(waiting, kindOf(r))
	}
	if r < utf8.RuneSelf {
		d.table[int(s)+int(r)] = next
	} else {
		d.wide[wideStep{s, r}] = next
	}
	return next
}

// kindOf returns an ASCII character that is like r to \b, ^ and $.
func kindOf(r rune) rune {
	switch {
	case r == endOfLine:
		return r
	case isWord(r):
		return 'a'
	}
	return ' '
}

// advance runs the program from every waiting instruction and from its start.
// It returns those that wait after r, or that a match ends before r.
func (d *dfa) advance(info *stateInfo, r rune) (waiting []uint32, ok bool) {
	between := syntax.EmptyOpContext(info.last, kindOf(r))
	clear(d.visited)
	d.stack = append(append(d.stack[:0], info.waiting...), uint32(d.prog.Start))
	for len(d.stack) > 0 {
		pc := d.stack[len(d.stack)-1]
		if d.stack = d.stack[:len(d.stack)-1]; d.visited[pc] {
			continue
		}
		d.visited[pc] = true
		switch inst := &d.prog.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return nil, true
		case syntax.InstAlt, syntax.InstAltMatch:
			d.stack = append(d.stack, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			d.stack = append(d.stack, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^between == 0 {
				d.stack = append(d.stack, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if inst.MatchRune(r) {
				waiting = append(waiting, inst.Out)
			}
		}
	}
	slices.Sort(waiting)
	return slices.Compact(waiting), false
}

func (d *dfa) intern(waiting []uint32, last rune) state {
	key := append(make([]byte, 0, 64), byte(last))
	for _, pc := range waiting {
		key = binary.AppendUvarint(key, uint64(pc))
	}
	if s, ok := d.ids[string(key)]; ok {
		return s
	}
	s := state(len(d.table))
	d.ids[string(key)] = s
	d.states = append(d.states, stateInfo{waiting, last, unknown})
	for range rowSize {
		d.table = append(d.table, unknown)
	}
	return s
}
