package markdown

import (
	"regexp"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"hx/internal/frontend/tui/styled"
	"hx/internal/frontend/tui/theme"
)

var inlineParser = sync.OnceValue(func() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(util.Prioritized(parser.NewParagraphParser(), 0)),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 1),
			util.Prioritized(parser.NewLinkParser(), 2),
			util.Prioritized(parser.NewAutoLinkParser(), 3),
			util.Prioritized(parser.NewEmphasisParser(), 4),
			util.Prioritized(tildes{}, 5),
		))
})

// reference matches [words][label], but not the indices in a[i][j].
var reference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[\s(*_])\[[^][]*\pL[^][]*\](\[([^][]+)\])`)
})

// inline styles the text of one block.
func inline(th *theme.Theme, base theme.Style, source string) []styled.Span {
	if !strings.ContainsAny(source, "*_`[<~&\\") {
		return []styled.Span{styled.S(base, source)}
	}
	w := walker{th: th, source: []byte(source)}
	// A reference's definition comes after the text has been printed, so the two are
	// shown as a footnote is.
	pc := parser.NewContext()
	if strings.Contains(source, "][") {
		for _, match := range reference().FindAllSubmatch(w.source, -1) {
			pc.AddReference(parser.NewReference(match[2], match[1], nil))
		}
	}
	w.children(inlineParser().Parse(text.NewReader(w.source), parser.WithContext(pc)), base)
	return w.spans
}

type walker struct {
	th     *theme.Theme
	source []byte
	spans  []styled.Span
}

func (w *walker) add(style theme.Style, s string) { w.spans = append(w.spans, styled.S(style, s)) }

func (w *walker) children(parent ast.Node, style theme.Style) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch n := node.(type) {
		case *ast.Text:
			w.text(n, style)
		case *ast.CodeSpan:
			w.children(n, style+w.th.Markdown.Code)
		case *ast.Emphasis:
			w.children(n, style+[...]theme.Style{w.th.Strike, w.th.Italic, w.th.Bold}[n.Level])
		case *ast.Link:
			w.link(n, style, string(n.Destination))
		case *ast.Image:
			w.link(n, style, string(n.Destination))
		case *ast.AutoLink:
			w.add(style+w.th.Markdown.Link, string(n.Label(w.source)))
		default:
			w.children(n, style)
		}
	}
}

func (w *walker) text(n *ast.Text, style theme.Style) {
	value := n.Value(w.source)
	if !n.IsRaw() {
		value = util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations(value)))
	}
	if w.add(style, string(value)); n.SoftLineBreak() || n.HardLineBreak() {
		w.add(style, "\n")
	}
}

// link always shows the address, since a label can lie about it.
func (w *walker) link(n ast.Node, style theme.Style, url string) {
	from := len(w.spans)
	w.children(n, style+w.th.Markdown.Link)
	var label strings.Builder
	for _, span := range w.spans[from:] {
		label.WriteString(span.Text)
	}
	switch {
	case url == "["+label.String()+"]":
		w.spans = append(w.spans[:from], styled.S(style+w.th.Markdown.URL, url))
	case strings.HasPrefix(url, "["):
		w.add(style+w.th.Markdown.URL, " "+url)
	case url != "" && url != label.String():
		w.add(style+w.th.Markdown.URL, " ("+url+")")
	}
}

// tildes parses ~~struck~~ text, as emphasis of level 0. goldmark has this too,
// in a package whose init would slow every start of hx.
type tildes struct{}

func (tildes) Trigger() []byte                                { return []byte{'~'} }
func (tildes) IsDelimiter(b byte) bool                        { return b == '~' }
func (tildes) CanOpenCloser(opener, _ *parser.Delimiter) bool { return opener.Char == '~' }
func (tildes) OnMatch(int) ast.Node                           { return ast.NewEmphasis(0) }

func (t tildes) Parse(_ ast.Node, block text.Reader, pc parser.Context) ast.Node {
	before := block.PrecendingCharacter()
	line, segment := block.PeekLine()
	d := parser.ScanDelimiter(line, before, 2, t)
	if d == nil || d.OriginalLength != 2 || before == '~' {
		return nil
	}
	d.Segment = segment.WithStop(segment.Start + 2)
	block.Advance(2)
	pc.PushDelimiter(d)
	return d
}
