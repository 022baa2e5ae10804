package chat

import "strings"

// thinkTags splits off the <think> element with which a reply starts when its
// server has no parser for the model's reasoning.
type thinkTags struct {
	inside, over bool
	// held may yet turn out to be a tag.
	held string
	// gap means that the blank lines after the element are still to come.
	gap bool
}

func (t *thinkTags) split(content string) (reasoning, text string) {
	const opening, closing, space = "<think>", "</think>", " \t\r\n"
	content, t.held = t.held+content, ""
	if !t.inside && !t.over {
		trimmed := strings.TrimLeft(content, space)
		if len(trimmed) < len(opening) && strings.HasPrefix(opening, trimmed) {
			t.held = content
			return "", ""
		}
		if t.inside = strings.HasPrefix(trimmed, opening); t.inside {
			content = trimmed[len(opening):]
		}
		t.over = !t.inside
	}
	if t.inside {
		var closed bool
		if reasoning, content, closed = strings.Cut(content, closing); !closed {
			if i := strings.LastIndexByte(reasoning, '<'); i >= 0 && strings.HasPrefix(closing, reasoning[i:]) {
				reasoning, t.held = reasoning[:i], reasoning[i:]
			}
			return reasoning, ""
		}
		t.inside, t.over, t.gap = false, true, true
	}
	if t.gap {
		content = strings.TrimLeft(content, space)
		t.gap = content == ""
	}
	return reasoning, content
}

// flush returns what was held when the reply ended.
func (t *thinkTags) flush() (reasoning, text string) {
	if t.inside {
		return t.held, ""
	}
	return "", t.held
}
