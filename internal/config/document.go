package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/tailscale/hujson"

	"hx/internal/base/text"
)

const maxBrackets = 50_000

// A document is a JSON file, with its comments and the place of each value.
type document struct {
	path, source string
	root         hujson.Value
	// The last position looked up, from which a later one is counted.
	offset, line, column int
}

func readDocument(path string) (*document, error) {
	source, err := text.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseDocument(path, source)
}

// readOptional is readDocument with an absent file taken as empty.
func readOptional(path string) (*document, error) {
	doc, err := readDocument(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return &document{path: path, root: hujson.Value{Value: &hujson.Object{}, AfterExtra: hujson.Extra("\n")}}, nil
	}
	return doc, err
}

func parseDocument(path, source string) (*document, error) {
	// A comment ends only at an LF, and would otherwise swallow the settings after it.
	source = strings.TrimSuffix(strings.ReplaceAll(source, "\r", "\n"), "\n") + "\n"
	if hujson.Extra(source).IsValid() {
		source = strings.TrimLeft(source, " \t\n") + "{}\n"
	}
	// The parser recurses, and nesting can be no deeper than this count.
	if strings.Count(source, "[")+strings.Count(source, "{") > maxBrackets {
		return nil, fmt.Errorf("%s is nested too deeply: it has more than %d lists and objects", path, maxBrackets)
	}
	doc := &document{path: path, source: source}
	root, err := hujson.Parse([]byte(source))
	if err != nil {
		var line, column int
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column)
		return nil, fmt.Errorf("%s:%d:%d: not valid JSON: %s", path, line, column, text.Inert(errors.Unwrap(err).Error()))
	}
	doc.root = root
	return doc, nil
}

// at returns "path:line:column" for a byte offset.
func (d *document) at(offset int) string {
	if offset < d.offset {
		d.offset, d.line, d.column = 0, 0, 0
	}
	span := d.source[d.offset:offset]
	if last := strings.LastIndexByte(span, '\n'); last >= 0 {
		d.line += strings.Count(span, "\n")
		d.column, span = 0, span[last+1:]
	}
	d.offset, d.column = offset, d.column+utf8.RuneCountInString(span)
	return fmt.Sprintf("%s:%d:%d", d.path, d.line+1, d.column+1)
}

func (d *document) errorf(v *hujson.Value, format string, args ...any) error {
	return fmt.Errorf("%s: %s", d.at(v.StartOffset), text.Inert(fmt.Sprintf(format, args...)))
}

// ReadJSON decodes a file that may have comments, trailing commas and a byte
// order mark. An error gives the line and column, or wraps [fs.ErrNotExist].
func ReadJSON(path string, v any) error {
	doc, err := readDocument(path)
	if err != nil {
		return err
	}
	doc.root.Standardize() // which keeps every offset
	err = json.Unmarshal(doc.root.Pack(), v)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		culprit := &doc.root
		for value := range doc.root.All() {
			if int64(value.StartOffset) < mismatch.Offset {
				culprit = value
			}
		}
		return doc.errorf(culprit, "expected %s, not %s", expected(mismatch.Type), found(culprit))
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
