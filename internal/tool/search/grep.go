package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"hx/internal/base/text"
	"hx/internal/tool"
)

type grepArgs struct {
	Pattern    string `json:"pattern"`
	Path       string `json:"path,omitempty"`
	Glob       string `json:"glob,omitempty"`
	OutputMode string `json:"output_mode,omitempty" enum:"content,files_with_matches,count"`
	IgnoreCase bool   `json:"ignore_case,omitempty"`
	Context    int    `json:"context,omitempty"`
}

const (
	modeFiles = "files_with_matches"
	modeCount = "count"
)

func prepareGrep(env *tool.Env, args grepArgs) (*tool.Call, error) {
	if args.Context < 0 {
		return nil, errors.New("context must not be negative")
	}
	p, err := compile(args.Pattern, args.IgnoreCase)
	if err != nil {
		return nil, err
	}
	root := env.Abs(args.Path)
	accept, err := fileFilter(args.Glob, env.Rel(root))
	if err != nil {
		return nil, err
	}
	return &tool.Call{
		Title:    Title(args.Pattern, args.Path),
		Effects:  tool.Effects{Reads: []string{root}},
		Parallel: true,
		Run: func(ctx context.Context) (tool.Result, error) {
			g, err := grep(ctx, env, root, accept, p, args)
			if err != nil {
				return tool.Result{}, err
			}
			return g.report(ctx), nil
		},
	}, nil
}

// Matching is [List] for only those files that have a line which matches expr.
func Matching(ctx context.Context, env *tool.Env, root string, accept func(rel string) bool, expr string) (*Listing, error) {
	p, err := compile(expr, false)
	if err != nil {
		return nil, err
	}
	g, err := grep(ctx, env, root, accept, p, grepArgs{OutputMode: modeFiles})
	return g.Listing, err
}

// A grepping is one search. Its listing holds the files that match.
type grepping struct {
	*Listing
	pattern *pattern
	args    grepArgs
	results map[string]found
	// kept is the size of the lines in results. The files come in no order, so
	// those of several reports are kept, and after that matches are only counted.
	kept atomic.Int64
}

const reportsKept = 8

// grep searches the files as the walk finds them.
func grep(ctx context.Context, env *tool.Env, root string, accept func(rel string) bool, p *pattern, args grepArgs) (*grepping, error) {
	g := &grepping{pattern: p, args: args, results: map[string]found{}}
	var err error
	if g.Listing, err = newListing(env, root); err != nil {
		return g, err
	}
	paths := make(chan string, 1024)
	var workers sync.WaitGroup
	for range workerCount() {
		workers.Go(func() { g.work(ctx, paths) })
		if g.isFile {
			break
		}
	}
	err = g.walk(ctx, filter{file: accept}, func(path string) { paths <- path })
	close(paths)
	workers.Wait()
	g.Paths = slices.Sorted(maps.Keys(g.results))
	return g, cmp.Or(err, ctx.Err())
}

func (g *grepping) showsLines() bool {
	return g.args.OutputMode != modeFiles && g.args.OutputMode != modeCount
}

func (g *grepping) scanner(brief bool) *scanner {
	return newScanner(g.pattern, min(g.args.Context, g.env.Cap.Lines/2), brief)
}

func (g *grepping) work(ctx context.Context, paths <-chan string) {
	s := g.scanner(g.args.OutputMode == modeFiles)
	// Opening from the root spares the kernel a walk down to it for each file.
	root, _ := anywhere.open(g.root) // a failure shows with each of them
	defer root.close()
	for path := range paths {
		room := g.env.Cap.Chars
		if !g.showsLines() || g.kept.Load() > reportsKept*int64(room) {
			room = 0
		}
		switch f, err := s.scanFile(ctx, root, cmp.Or(g.rel(path), path), room); {
		case errors.Is(err, errBinary):
			g.Omit(Binary, path)
		case err != nil:
			g.Omit(Unreadable, path)
		case f.count > 0:
			g.kept.Add(int64(f.size))
			g.mu.Lock()
			g.results[path] = f
			g.mu.Unlock()
		}
	}
}

func (g *grepping) report(ctx context.Context) tool.Result {
	report, again := NewReport(g.env.Cap), sync.OnceValue(func() *scanner { return g.scanner(true) })
	files, matches, shown := len(g.Paths), 0, 0
	for _, path := range g.Paths {
		f := g.results[path]
		matches += f.count
		switch {
		case report.full():
		case g.showsLines():
			if f.lines == nil {
				f, _ = again().scanFile(ctx, anywhere, path, report.chars+1) // if it has gone, the note says that more were found
			}
			shown += reportLines(report, g.Name(path), f.lines, g.args.Context > 0)
		case g.args.OutputMode == modeFiles && report.Add(g.Name(path)),
			g.args.OutputMode == modeCount && report.Add(g.Name(path)+":"+strconv.Itoa(f.count)):
			shown++
		}
	}

	summary := text.Count(matches, "match") + " in " + text.Count(files, "file")
	total := matches
	if !g.showsLines() {
		total = files
	}
	if g.args.OutputMode == modeFiles {
		summary = text.Count(files, "file")
	}
	switch {
	case files == 0:
		return report.Result(g.Listing, "no matches", "No matches in "+text.Count(g.Covered()-len(g.omitted[Binary]), "file")+".")
	case shown < total:
		return report.Result(g.Listing, summary, fmt.Sprintf("[Found %s; only the first %d are shown. Narrow the pattern, path or glob for the rest.]", summary, shown))
	}
	return report.Result(g.Listing, summary, "")
}

// reportLines prints as grep does, and returns how many matches fitted.
func reportLines(report *Report, name string, lines []line, separate bool) (shown int) {
	for i, l := range lines {
		if separate && report.out.Len() > 0 && (i == 0 || l.number > lines[i-1].number+1) {
			report.Add("--")
		}
		mark := "-"
		if l.match {
			mark = ":"
		}
		if report.Add(name+mark+strconv.Itoa(l.number)+mark+l.text) && l.match {
			shown++
		}
	}
	return shown
}
