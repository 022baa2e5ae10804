package search

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
)

const sieveBits = 13

// A sieve finds any of a set of literals without looking at every byte.
//
// If the shortest has n bytes, then wherever one occurs, it covers a whole
// gram of q bytes that starts at a multiple of n-q+1. So it is enough to look
// up the grams at those offsets in a table of the literals' grams. The cost is
// the same for one literal or many, in one case or any.
type sieve struct {
	stride int
	mask   uint32 // keeps the q bytes of a gram, and their case unless it folds
	table  [1 << sieveBits]uint16
	places [][]place // indexed by the table; the first is empty
	// only is set for a single short literal, which is too short to skip over.
	only  []byte
	folds bool
}

// A place is the offset of a gram in a literal.
type place struct {
	literal
	offset int
}

// newSieve returns nil if the literals would hardly rule out a line.
func newSieve(literals []literal) *sieve {
	n := shortest(literals)
	s := &sieve{places: make([][]place, 1), folds: slices.ContainsFunc(literals, func(l literal) bool { return l.fold })}
	if len(literals) == 1 && !s.folds && n > 0 && n < 4 {
		s.only = []byte(literals[0].text)
		return s
	}
	if n < 2 {
		return nil
	}
	q := min(max(n/3+1, 2), 4)
	s.stride, s.mask = min(n, maxLiteral)-q+1, math.MaxUint32>>(32-8*q)
	if s.folds {
		s.mask &^= 0x20202020
	}
	for _, l := range literals {
		for offset := range s.stride {
			slot := &s.table[hashGram(gramAt([]byte(l.text), offset)&s.mask)]
			if *slot == 0 {
				*slot, s.places = uint16(len(s.places)), append(s.places, nil)
			}
			s.places[*slot] = append(s.places[*slot], place{l, offset})
		}
	}
	return s
}

func hashGram(gram uint32) uint32 { return gram * 0x9e3779b1 >> (32 - sieveBits) }

func gramAt(data []byte, i int) uint32 {
	var padded [4]byte
	copy(padded[:], data[i:])
	return binary.LittleEndian.Uint32(padded[:])
}

// covers reports whether the sieve can be trusted on data. Unicode folds two
// letters beyond ASCII onto s and k, which the table knows nothing of.
func (s *sieve) covers(data []byte) bool {
	return !s.folds || !bytes.Contains(data, []byte("\u017f")) && !bytes.Contains(data, []byte("\u212a"))
}

// index returns an offset inside the first occurrence of a literal, or -1.
func (s *sieve) index(data []byte) int {
	if s.only != nil {
		return bytes.Index(data, s.only)
	}
	for i := s.skip(data, 0); i < len(data); i = s.skip(data, i+s.stride) {
		for _, p := range s.places[s.table[hashGram(gramAt(data, i)&s.mask)]] {
			if start := i - p.offset; start >= 0 && p.starts(data[start:]) {
				return i
			}
		}
	}
	return -1
}

// skip is the hot loop. It passes the grams that are not in the table, and
// stops short of the end so that it can load four bytes at a time.
func (s *sieve) skip(data []byte, i int) int {
	table, mask, stride := &s.table, s.mask, s.stride
	for ; i+4 <= len(data); i += stride {
		if table[hashGram(binary.LittleEndian.Uint32(data[i:i+4:len(data)])&mask)] != 0 {
			break
		}
	}
	return i
}

// starts may wrongly say yes for a folded literal, but never wrongly no.
func (l literal) starts(data []byte) bool {
	if len(data) < len(l.text) {
		return false
	}
	var slack byte
	if l.fold {
		slack = 0x20
	}
	for i := range len(l.text) {
		if (data[i]^l.text[i])&^slack != 0 {
			return false
		}
	}
	return true
}
