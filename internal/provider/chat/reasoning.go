package chat

import (
	"encoding/json"
	"strings"

	"hx/internal/base/text"
)

// thoughts are the fields in which servers send reasoning and expect it back.
// Empty is not the same as absent: some refuse a call whose empty field is missing.
type thoughts struct {
	Details          []detail `json:"reasoning_details,omitzero"`
	ReasoningContent *string  `json:"reasoning_content,omitempty"`
	Reasoning        *string  `json:"reasoning,omitempty"`
	ReasoningText    *string  `json:"reasoning_text,omitempty"`
}

// byName returns the text fields, in order of preference.
func (t *thoughts) byName() [3]namedField {
	return [3]namedField{
		{"reasoning_content", &t.ReasoningContent}, {"reasoning", &t.Reasoning}, {"reasoning_text", &t.ReasoningText},
	}
}

type namedField struct {
	name  string
	value **string
}

// A detail is an entry of OpenRouter's reasoning_details. It goes back with
// whatever fields it came with.
type detail map[string]json.RawMessage

func (d detail) get(key string) string {
	var s string
	_ = json.Unmarshal(d[key], &s) // anything but a string counts as absent
	return s
}

// textKey names the field that arrives in fragments. Encrypted entries have none.
func (d detail) textKey() string {
	if key := strings.TrimPrefix(d.get("type"), "reasoning."); key == "text" || key == "summary" {
		return key
	}
	return ""
}

// A memo is the Opaque of a reasoning part.
type memo struct {
	Field   string   `json:"field,omitempty"`
	Details []detail `json:"details,omitzero"`
	// Extras holds each call's extra_content, by position. Google puts Gemini's
	// signature there, and refuses a call that comes back without it.
	Extras map[int]json.RawMessage `json:"extras,omitempty"`
}

func (m memo) replay(text string, openRouter bool) thoughts {
	t := thoughts{Details: m.Details}
	if openRouter || m.Details != nil {
		return t
	}
	for _, field := range t.byName() {
		if field.name == m.Field {
			*field.value = &text
		}
	}
	return t
}

// A collector gathers the reasoning of one reply.
type collector struct {
	memo
	// open is the text so far of the last entry of Details.
	open strings.Builder
	// settled means that Field has carried text.
	settled bool
}

// add takes in a delta, and returns the text to show.
func (c *collector) add(t thoughts) string {
	if t.Details != nil && c.Details == nil {
		c.Details = []detail{}
	}
	var fromDetails strings.Builder
	for _, fragment := range t.Details {
		fromDetails.WriteString(c.addDetail(fragment))
	}
	for _, field := range t.byName() {
		if *field.value == nil {
			continue
		}
		text := **field.value
		if c.Field == "" || text != "" && !c.settled {
			c.Field = field.name
		}
		if text != "" {
			c.settled = true
			return text
		}
	}
	return fromDetails.String()
}

func (c *collector) addDetail(fragment detail) string {
	if fragment == nil {
		return ""
	}
	text := fragment.get(fragment.textKey())
	if n := len(c.Details); n > 0 && continues(c.Details[n-1], fragment, text) {
		for key, value := range fragment {
			if last := c.Details[n-1]; last.get(key) == "" {
				last[key] = value
			}
		}
	} else {
		c.closeDetail()
		c.Details = append(c.Details, fragment)
	}
	c.open.WriteString(text)
	return text
}

// continues reports whether a fragment belongs to the entry before it. The
// index alone does not tell: entries of different types share one.
func continues(last, fragment detail, text string) bool {
	key := fragment.textKey()
	signed := last.get("signature") != ""
	return key != "" && key == last.textKey() && string(last["index"]) == string(fragment["index"]) &&
		(!signed || text == "" && fragment.get("signature") == "")
}

func (c *collector) closeDetail() {
	if n := len(c.Details); n > 0 && c.Details[n-1].textKey() != "" {
		c.Details[n-1][c.Details[n-1].textKey()] = text.JSON(c.open.String())
	}
	c.open.Reset()
}

// opaque returns the memo as JSON, or nothing if no reasoning field came.
func (c *collector) opaque() string {
	if c.Field == "" && c.Details == nil && len(c.Extras) == 0 {
		return ""
	}
	c.closeDetail()
	kept := c.Details[:0]
	for _, d := range c.Details {
		format := d.get("format")
		mustSign := d.textKey() == "text" && (strings.HasPrefix(format, "anthropic") || strings.HasPrefix(format, "google"))
		if !mustSign || d.get("signature") != "" {
			kept = append(kept, d)
		}
	}
	return string(text.JSON(memo{c.Field, kept, c.Extras}))
}
