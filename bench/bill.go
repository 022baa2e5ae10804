//go:build linux

package main

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
)

// Anthropic's prices for Sonnet, in cents a token.
const (
	inputPrice = 3.00 * 100 / 1e6
	writePrice = 1.25 * inputPrice
	readPrice  = 0.10 * inputPrice

	bytesPerToken = 4
)

// bill prices the requests that an agent really sends for one fixed task.
func bill(t *trial, record recorder) error {
	task := slices.Concat(repeat(10, t.readStep, t.editStep, t.shellStep, t.outputStep), repeat(20, t.readStep)[10:])
	p, err := t.prompt(t.print, task, true)
	if err != nil {
		return err
	}
	cents, cached := 0.0, map[[sha256.Size]byte]bool{}
	for i, body := range p.bodies {
		var r request
		if err := json.Unmarshal(body, &r); err != nil {
			return err
		}
		blocks := r.blocks()
		cents += price(blocks, cached)
		if i == 0 { // all of the first request but the user's three words is fixed
			record(toolsRow, float64(len(r.Tools)))
			record(fixedTokensRow, tokens(blocks)/1e3)
		}
	}
	record(billRow, cents)
	return nil
}

// A request is the prompt of any of the three wire formats.
type request struct {
	Tools                []any
	System, Instructions any
	Messages, Input      []any
	CacheControl         any `json:"cache_control"`
}

// A block is a piece of a prompt, which may end a cached prefix.
type block struct {
	text   string
	marked bool
}

func (r request) blocks() []block {
	var blocks []block
	for _, item := range slices.Concat(r.Tools, []any{r.System, r.Instructions}, r.Messages, r.Input) {
		if item != nil {
			marked := false
			blocks = append(blocks, block{text: encode(canonical(item, &marked))})
			blocks[len(blocks)-1].marked = marked
		}
	}
	// The Responses API caches without markers, so its user gets a perfect one.
	if r.Input != nil || r.CacheControl != nil {
		blocks[len(blocks)-1].marked = true
	}
	return blocks
}

// canonical removes what the model never sees: cache markers, and the list that
// a lone text must be wrapped in to carry one.
func canonical(v any, marked *bool) any {
	switch v := v.(type) {
	case object:
		*marked = *marked || v["cache_control"] != nil
		delete(v, "cache_control")
		for key, member := range v {
			v[key] = canonical(member, marked)
		}
	case []any:
		for i, item := range v {
			v[i] = canonical(item, marked)
		}
		if len(v) == 1 {
			if part, ok := v[0].(object); ok && part["type"] == "text" {
				return part["text"]
			}
		}
	}
	return v
}

func tokens(blocks []block) (n float64) {
	for _, b := range blocks {
		n += float64(len(b.text)) / bytesPerToken
	}
	return n
}

// price returns what a prompt costs: the longest prefix that an earlier request
// marked is read, the rest up to the last marker is written, and the remainder
// is plain input. It adds this prompt's markers to cached.
func price(blocks []block, cached map[[sha256.Size]byte]bool) float64 {
	var prefix [sha256.Size]byte
	read, written := 0, 0
	for i, b := range blocks {
		if prefix = sha256.Sum256(append(prefix[:], b.text...)); cached[prefix] {
			read = i + 1
		}
		if b.marked {
			cached[prefix], written = true, i+1
		}
	}
	read = min(read, written)
	return readPrice*tokens(blocks[:read]) + writePrice*tokens(blocks[read:written]) + inputPrice*tokens(blocks[written:])
}
