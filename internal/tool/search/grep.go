package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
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
			l, err := List(ctx, env, root, accept)
			if err != nil {
				return tool.Result{}, err
			}
			results, err := grep(ctx, l, p, args)
			if err != nil {
				return tool.Result{}, err
			}
			return reportGrep(l, args, results), nil
		},
	}, nil
}

// Narrow keeps the files that have a line which matches expr.
func (l *Listing) Narrow(ctx context.Context, expr string) error {
	p, err := compile(expr, false)
	if err != nil {
		return err
	}
	results, err := grep(ctx, l, p, grepArgs{OutputMode: modeFiles})
	kept := l.Paths[:0]
	for i, f := range results {
		if f != nil {
			kept = append(kept, l.Paths[i])
		}
	}
	l.Paths = kept
	return err
}

// grep searches every listed file. Once the files before it have filled the
// report, a file's matches are only counted.
func grep(ctx context.Context, l *Listing, p *pattern, args grepArgs) ([]*found, error) {
	results := make([]*found, len(l.Paths))
	room := l.env.Cap.Chars
	if args.OutputMode == modeFiles || args.OutputMode == modeCount {
		room = 0
	}
	var used atomic.Int64
	err := l.Share(ctx, func(indexes iter.Seq[int]) {
		s := newScanner(p, min(args.Context, l.env.Cap.Lines/2), args.OutputMode == modeFiles)
		// Opening from the root spares the kernel a walk down to it for each file.
		root, _ := descriptor(-1).open(l.root) // a failure shows with each of them
		defer root.close()
		// This is updated before the next file is taken, so that it reflects
		// only files that come earlier in the report.
		free := room
		for i := range indexes {
			f, err := s.scanFile(ctx, root, cmp.Or(l.rel(l.Paths[i]), l.root), free)
			switch {
			case errors.Is(err, errBinary):
				l.Omit(Binary, l.Paths[i])
			case err != nil:
				l.Omit(Unreadable, l.Paths[i])
			case f.count > 0:
				results[i] = new(f)
			}
			free = room - int(used.Add(int64(f.size)))
		}
	})
	return results, err
}

func reportGrep(l *Listing, args grepArgs, results []*found) tool.Result {
	report := NewReport(l.env.Cap)
	var files, matches, shown int
	for i, f := range results {
		if f == nil {
			continue
		}
		files, matches = files+1, matches+f.count
		switch {
		case report.full():
		case args.OutputMode == modeFiles && report.Add(l.Name(l.Paths[i])),
			args.OutputMode == modeCount && report.Add(l.Name(l.Paths[i])+":"+strconv.Itoa(f.count)):
			shown++
		default:
			shown += reportLines(report, l.Name(l.Paths[i]), f.lines, args.Context > 0)
		}
	}

	summary := text.Count(matches, "match") + " in " + text.Count(files, "file")
	total := matches
	if args.OutputMode == modeFiles || args.OutputMode == modeCount {
		total = files
	}
	if args.OutputMode == modeFiles {
		summary = text.Count(files, "file")
	}
	switch {
	case files == 0:
		return report.Result(l, "no matches", "No matches in "+text.Count(len(l.Paths)-len(l.omitted[Binary]), "file")+".")
	case shown < total:
		return report.Result(l, summary, fmt.Sprintf("[Found %s; only the first %d are shown. Narrow the pattern, path or glob for the rest.]", summary, shown))
	}
	return report.Result(l, summary, "")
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
