package fake

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"hx/internal/base/text"
	"hx/internal/llm"
)

// A Request is one request for a reply, in terms that all formats share.
type Request struct {
	Path   string
	Header http.Header
	Body   []byte
	// Client is the address that it came from, which tells connections apart.
	Client  string
	Arrived time.Time
	// Refused says why the server answered 400 without asking the script.
	Refused error

	Model, System, Effort string
	MaxTokens             int
	Tools                 []string
	Messages              []Message

	format format
	fields map[string]json.RawMessage
	// prefix is what a cache keys on, in order and without its markers.
	prefix [][]byte
}

// A Message is one entry of the history. Tool results come in a User message.
type Message struct {
	Role            llm.Role
	Text, Reasoning string
	Calls           []Call
	Results         []Result
	// Images counts the pictures, those in results too.
	Images int
	// Marked means that the message carries a cache marker.
	Marked bool
}

// A Result answers a [Call].
type Result struct {
	CallID, Text string
	// IsError is known only in the Messages format.
	IsError bool
}

// Decode fills in the fields that come from the body.
func (r *Request) Decode() error {
	if r.fields != nil {
		return nil
	}
	if err := json.Unmarshal(r.Body, &r.fields); err != nil {
		return err
	}
	if err := r.field("model", &r.Model); err != nil {
		return err
	}
	r.prefix = [][]byte{[]byte(r.Model), r.fields["tools"], unmarked(r.fields["system"]), r.fields["instructions"]}
	return r.format.decode(r)
}

// Last returns the newest message.
func (r *Request) Last() Message { return r.Messages[len(r.Messages)-1] }

// Results returns the results that have come since the model last spoke.
func (r *Request) Results() []Result {
	for _, m := range slices.Backward(r.Messages) {
		if m.Role == llm.Assistant || m.Results != nil {
			return m.Results
		}
	}
	return nil
}

// Extends returns nil if r is prev, byte for byte, plus zero or more messages.
// Cache markers may have moved.
func (r *Request) Extends(prev *Request) error {
	// A request that another server has made has its cache key for a body.
	if prev.prefix == nil && !bytes.HasPrefix(r.Body, prev.Body) {
		return errors.New("the request does not start with the one before")
	}
	for i, old := range prev.prefix {
		if i >= len(r.prefix) {
			return fmt.Errorf("the history lost its last %d entries", len(prev.prefix)-i)
		}
		if bytes.Equal(old, r.prefix[i]) {
			continue
		}
		heads := []string{"the model", "the tool list", "the system prompt", "the system prompt"}
		what := fmt.Sprintf("entry %d of the history", i-len(heads))
		if i < len(heads) {
			what = heads[i]
		}
		same := 0
		for same < min(len(old), len(r.prefix[i])) && old[same] == r.prefix[i][same] {
			same++
		}
		from := max(same-40, 0)
		return fmt.Errorf("%s changed at byte %d:\nwas: %s\nnow: %s", what, same,
			text.Brief(string(old[from:]), 200), text.Brief(string(r.prefix[i][from:]), 200))
	}
	return nil
}

const marker = `,"cache_control":{"type":"ephemeral"}`

func unmarked(raw []byte) []byte {
	if !bytes.Contains(raw, []byte(marker)) {
		return raw
	}
	return bytes.ReplaceAll(raw, []byte(marker), nil)
}

func (r *Request) field(name string, v any) error {
	if raw, ok := r.fields[name]; ok {
		if err := json.Unmarshal(raw, v); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// entries decodes the history in the named field, and adds it to the prefix.
func entries[E any](r *Request, name string, visit func(entry E, marked bool) error) error {
	var raws []json.RawMessage
	if err := r.field(name, &raws); err != nil {
		return err
	}
	for i, raw := range raws {
		var entry E
		bare := unmarked(raw)
		err := json.Unmarshal(raw, &entry)
		if err == nil {
			err = visit(entry, len(bare) < len(raw))
		}
		if err != nil {
			return fmt.Errorf("%s.%d: %w", name, i, err)
		}
		r.prefix = append(r.prefix, bare)
	}
	return nil
}

// open returns the message that the next entry belongs to: the last one if it
// has the role and joins accepts it, else a new one.
func (r *Request) open(role llm.Role, joins func(Message) bool) *Message {
	if len(r.Messages) == 0 || r.Last().Role != role || joins == nil || !joins(r.Last()) {
		r.Messages = append(r.Messages, Message{Role: role})
	}
	return &r.Messages[len(r.Messages)-1]
}

func hasResults(m Message) bool { return len(m.Results) > 0 }

func (r *Request) under(service string) bool { return strings.Contains(r.Path, service+"/") }

func (r *Request) tokens() int {
	size := len(r.System) + len(r.fields["tools"])
	for _, m := range r.Messages {
		size += 16 + len(m.Text) + len(m.Reasoning) + 6400*m.Images
		for _, call := range m.Calls {
			size += len(call.Name) + len(call.Args)
		}
		for _, result := range m.Results {
			size += len(result.Text)
		}
	}
	return llm.EstimateText(size)
}

// sign makes the signature that the server expects back with some reasoning.
func sign(over ...[]byte) string {
	sum := sha256.New()
	for _, data := range over {
		sum.Write(data)
	}
	return hex.EncodeToString(sum.Sum(nil)[:12])
}

// A block is a piece of a message's content, in any format.
type block struct {
	Type, Text                    string
	Thinking, Signature, ID, Name string
	Input                         json.RawMessage
	ToolUseID                     string `json:"tool_use_id"`
	IsError                       bool   `json:"is_error"`
	Content                       content
}

// content is a list of blocks, for which a string may stand.
type content []block

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]block)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (c content) text() string {
	var texts []string
	for _, b := range c {
		if strings.HasSuffix(b.Type, "text") {
			texts = append(texts, b.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}

func (c content) images() int {
	n := 0
	for _, b := range c {
		if n += b.Content.images(); strings.Contains(b.Type, "image") {
			n++
		}
	}
	return n
}

// A schema is the little of a tool's schema that services are strict about.
type schema struct {
	Type                string
	OneOf, AnyOf, AllOf json.RawMessage
}

func (s schema) check() error {
	if s.Type != "object" || s.OneOf != nil || s.AnyOf != nil || s.AllOf != nil {
		return errors.New("a tool's schema must have type object, and no oneOf, anyOf or allOf at its top")
	}
	return nil
}
