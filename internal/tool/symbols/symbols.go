//go:build cgo

package symbols

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"hx/internal/base/text"
	"hx/internal/code/source"
	"hx/internal/code/syntax"
	"hx/internal/tool"
	"hx/internal/tool/search"
)

//go:embed symbols.md
var doc string

// Tools returns Symbols.
func Tools() []tool.Tool { return []tool.Tool{tool.Define("Symbols", doc, prepare)} }

type arguments struct {
	Mode   string `json:"mode" enum:"outline,definition,references"`
	Symbol string `json:"symbol,omitempty"`
	Path   string `json:"path,omitempty"`
}

// A request is one call, with its symbol taken apart.
type request struct {
	env         *tool.Env
	owner, name string // both empty for an outline
	noun        string
	// clue is a pattern without which a file is not worth parsing.
	clue string
	// find returns a file's lines of the result.
	find func(ctx context.Context, path string, src []byte) []hit
}

type hit struct {
	text string
	// foreign marks a definition that does not belong to the owner asked for.
	foreign bool
	// heading marks a line that is not itself a result.
	heading bool
}

func prepare(env *tool.Env, args arguments) (*tool.Call, error) {
	r := &request{env: env, noun: "symbol", find: outline}
	title := args.Mode
	if args.Mode != "outline" {
		parts := strings.FieldsFunc(args.Symbol, func(r rune) bool { return strings.ContainsRune(".:#()* \t\r\n", r) })
		if len(parts) == 0 || args.Mode == "" {
			return nil, errors.New("give mode outline, or else definition or references with a symbol")
		}
		r.name, title = parts[len(parts)-1], title+" "+args.Symbol
		name := regexp.QuoteMeta(r.name)
		r.noun, r.find, r.clue = "reference", r.references, `(^|[^[:word:]])`+name+`($|[^[:word:]])`
		if args.Mode == "definition" {
			// Behind a dot, a name is a use unless it is assigned to.
			r.noun, r.find, r.clue = "definition", r.definitions, `(^|[^[:word:].])`+name+`($|[^[:word:]])|\.`+name+` *=`
			if len(parts) > 1 {
				r.owner = parts[len(parts)-2]
			}
		}
	}
	root := env.Abs(args.Path)
	return &tool.Call{
		Title:    search.Title(title, args.Path),
		Effects:  tool.Effects{Reads: []string{root}},
		Parallel: true,
		Run:      func(ctx context.Context) (tool.Result, error) { return r.run(ctx, root) },
	}, nil
}

func outline(ctx context.Context, path string, src []byte) []hit {
	symbols, broken := syntax.Symbols(ctx, path, src)
	if broken {
		path += " (part of it did not parse)"
	}
	hits := []hit{{text: path, heading: true}}
	for _, s := range symbols {
		line := span(s) + " " + strings.Repeat("  ", min(s.Depth, 8)) + s.Signature
		// Fields would double the outline, and names declared together share a line.
		if (s.Kind != "field" || strings.Contains(s.Signature, "=>")) && line != hits[len(hits)-1].text {
			hits = append(hits, hit{text: line})
		}
	}
	return hits
}

func (r *request) definitions(ctx context.Context, path string, src []byte) (hits []hit) {
	if !syntax.MayDefine(path, src, r.name) {
		return nil
	}
	symbols, _ := syntax.Symbols(ctx, path, src)
	for _, s := range symbols {
		if s.Name != r.name {
			continue
		}
		line := path + ":" + span(s) + ": " + s.Signature
		if s.Depth > 0 {
			line += " [in " + s.Owner + "]"
		}
		owners := []string{s.Owner}
		if s.Owner == "" { // then its package or module
			owners = []string{filepath.Base(filepath.Dir(path)), strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))}
		}
		hits = append(hits, hit{text: line, foreign: r.owner != "" && !slices.Contains(owners, r.owner)})
	}
	return hits
}

func (r *request) references(ctx context.Context, path string, src []byte) (hits []hit) {
	for _, ref := range syntax.References(ctx, path, src, r.name) {
		hits = append(hits, hit{text: fmt.Sprintf("%s:%d: %s", path, ref.Line, strings.TrimSpace(search.Excerpt(ref.Text, ref.Offset)))})
	}
	return hits
}

func span(s syntax.Symbol) string {
	if s.End == s.Line {
		return fmt.Sprint(s.Line)
	}
	return fmt.Sprintf("%d-%d", s.Line, s.End)
}

func (r *request) run(ctx context.Context, root string) (tool.Result, error) {
	if info, err := os.Stat(root); err == nil && info.Mode().IsRegular() && !syntax.Knows(root) {
		return tool.Result{}, fmt.Errorf("%s is not Go, Python, JavaScript, TypeScript or Rust; use Grep or Read", r.env.Rel(root))
	}
	l, err := r.candidates(ctx, root)
	if err != nil {
		return tool.Result{}, err
	}

	// Parsing is slow, so it stops once the files before have filled the result.
	files := make([][]hit, len(l.Paths))
	var used atomic.Int64
	err = l.Share(ctx, func(indexes iter.Seq[int]) {
		for i := range indexes {
			files[i] = r.parse(ctx, l, l.Paths[i])
			size := 0
			for _, h := range files[i] {
				if !h.foreign {
					size += len(h.text)
				}
			}
			if used.Add(int64(size)) > int64(r.env.Cap.Chars) {
				return
			}
		}
	})
	if err != nil {
		return tool.Result{}, err
	}
	return r.report(l, slices.Concat(files...)), nil
}

func (r *request) candidates(ctx context.Context, root string) (*search.Listing, error) {
	if r.clue == "" {
		return search.List(ctx, r.env, root, syntax.Knows)
	}
	return search.Matching(ctx, r.env, root, syntax.Knows, r.clue)
}

func (r *request) parse(ctx context.Context, l *search.Listing, path string) []hit {
	if info, err := os.Stat(path); err == nil && info.Size() > syntax.MaxFile {
		l.Omit("oversized file", path)
		return nil
	}
	src, err := os.ReadFile(path)
	if err != nil {
		l.Omit(search.Unreadable, path)
		return nil
	}
	if src = source.Decode(src); source.IsBinary(src) { // .ts is also a kind of video
		l.Omit(search.Binary, path)
		return nil
	}
	return r.find(ctx, l.Name(path), src)
}

func (r *request) report(l *search.Listing, hits []hit) tool.Result {
	// A qualifier that owns nothing may be a variable or an alias.
	if slices.ContainsFunc(hits, func(h hit) bool { return !h.foreign }) {
		hits = slices.DeleteFunc(hits, func(h hit) bool { return h.foreign })
	}
	report := search.NewReport(r.env.Cap)
	shown, note := 0, ""
	for _, h := range hits {
		if !report.Add(h.text) {
			note = fmt.Sprintf("[There are more than these %s. Narrow the path for the rest.]", text.Count(shown, r.noun))
			break
		}
		if !h.heading {
			shown++
		}
	}
	if shown == 0 {
		note = fmt.Sprintf("No %ss in %s.", r.noun, text.Count(l.Covered(), "source file"))
	}
	return report.Result(l, text.Count(shown, r.noun), note)
}
