package wire

import (
	"bytes"
	"encoding/base64"
	"hash/crc32"
	"slices"

	"hx/internal/base/text"
	"hx/internal/llm"
)

// A History keeps the encoding of a conversation's messages, so that a step
// encodes only what is new.
type History struct {
	// Encode returns the list entries that stand for m, with commas between
	// them. Before is the checksum of all that precedes it in the request.
	Encode func(m *llm.Message, before uint32) []byte

	seed    uint32
	entries []entry
	// joined is each message's encoding after a comma. Requests share its bytes,
	// so it is only ever appended to.
	joined []byte
}

type entry struct {
	message *llm.Message
	end     int // in joined
	sum     uint32
}

// Update brings the history in line with messages, and returns its checksum.
// Preamble is what the model reads ahead of them.
func (h *History) Update(preamble []byte, messages []*llm.Message) uint32 {
	sum, kept := crc32.ChecksumIEEE(preamble), 0
	if sum == h.seed {
		for kept < min(len(messages), len(h.entries)) && h.entries[kept].message == messages[kept] {
			kept++
		}
	}
	h.seed = sum
	end := 0
	if kept > 0 {
		sum, end = h.entries[kept-1].sum, h.entries[kept-1].end
	}
	if end < len(h.joined) {
		h.joined = bytes.Clone(h.joined[:end])
	}
	clear(h.entries[kept:])
	h.entries = h.entries[:kept]
	var added [][]byte
	for _, m := range messages[kept:] {
		data := h.Encode(m, sum)
		sum, end = crc32.Update(sum, crc32.IEEETable, data), end+len(",")+len(data)
		added, h.entries = append(added, data), append(h.entries, entry{m, end, sum})
	}
	h.joined = slices.Grow(h.joined, end-len(h.joined)) // once, since a resume adds megabytes
	for _, data := range added {
		h.joined = append(append(h.joined, ','), data...)
	}
	return sum
}

// Marker asks for a prompt to be cached up to the block that carries it.
type Marker struct {
	Type string `json:"type"`
}

// Mark returns a cache marker for the system prompt of req, or nil if req is a
// lone question, which would pay for a cache entry that nothing reads.
func Mark(req *llm.Request) *Marker {
	if len(req.Tools) == 0 && len(req.Messages) == 1 {
		return nil
	}
	return &Marker{Type: "ephemeral"}
}

// Body returns the request: head, whose last field must be a list, with the
// history added to that list.
//
// A marker, if any, goes on the last block of the newest message, and of the
// message that ended the request before: a server looks back only 20 blocks for
// a cache entry. The encoding of a user's message must then end in "}]}".
func (h *History) Body(head any, marker *Marker) Body {
	const listEnd, blockEnd = "]}", "}]}"
	start := text.JSON(head)
	start = start[:len(start)-len(listEnd)]
	body, from := Body{start}, 0
	if len(h.joined) > 0 && start[len(start)-1] == '[' {
		from = len(",")
	}

	newest, previous := len(h.entries)-1, len(h.entries)-1
	for previous >= 0 && h.entries[previous].message.Role != llm.Assistant {
		previous--
	}
	for _, i := range []int{previous - 1, newest} {
		if marker != nil && i >= 0 && h.entries[i].message.Role == llm.User {
			cut := h.entries[i].end - len(blockEnd)
			body, from = append(body, h.joined[from:cut], []byte(`,"cache_control":`), text.JSON(marker)), cut
		}
	}
	return append(body, h.joined[from:], []byte(listEnd))
}

// List encodes values as entries of a list, without its brackets.
func List[T any](values []T) []byte {
	data := text.JSON(values)
	return data[1 : len(data)-1]
}

// DataURL returns an image as a URL.
func DataURL(image llm.Image) string {
	return "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
}
