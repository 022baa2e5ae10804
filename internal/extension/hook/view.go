package hook

import (
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"hx/internal/base/text"
	"hx/internal/code/diff"
)

// A view is a call's arguments as hooks see them: hx's own, and beside them
// the same facts under Claude Code's names.
type view struct {
	shown object
	// updated is the last replacement that a hook gave, if any.
	updated object
}

// An alias is an argument that Claude Code names or measures differently.
type alias struct {
	tool, ours, theirs string
	scale              float64 // of their unit in ours, for a number
}

var aliases = []alias{
	{"Bash", "timeout_seconds", "timeout", 1000},
	{"Grep", "ignore_case", "-i", 0},
	{"Grep", "context", "-C", 0},
	{"Skill", "name", "skill", 0},
}

// newViews returns one view, or one for each URL of a WebFetch: a guard that
// was written for a single url must see them all.
func newViews(in *Input) []*view {
	if in.Effects.Tool != "" {
		return []*view{{shown: decode(in.Effects.Args)}}
	}
	args := decode(in.ToolInput)
	for _, a := range aliases {
		if value, ok := args[a.ours]; ok && a.tool == in.ToolName {
			args[a.theirs] = scale(value, a.scale, 1)
		}
	}
	switch in.ToolName {
	case "Read", "Write", "Edit":
		if paths := slices.Concat(in.Effects.Writes, in.Effects.Reads); len(paths) > 0 {
			args["file_path"] = paths[0]
		}
		if spans, _ := args["hashline"].([]any); len(spans) > 0 {
			args["old_string"], args["new_string"] = anchoredEdit(in, spans)
		}
	case "Glob", "Grep":
		if _, ok := args["path"]; ok && len(in.Effects.Reads) > 0 {
			args["path"] = in.Effects.Reads[0]
		}
	case "WebFetch":
		if urls, _ := args["urls"].([]any); len(urls) > 0 {
			views := make([]*view, len(urls))
			for i, url := range urls {
				views[i] = &view{shown: maps.Clone(args)}
				views[i].shown["url"] = url
			}
			return views
		}
	}
	return []*view{{shown: args}}
}

// scale converts a number by up/down, rounding up. With a zero factor the value
// passes unchanged.
func scale(value any, up, down float64) any {
	number, _ := value.(json.Number)
	n, err := number.Float64()
	if err != nil || up*down == 0 || math.IsInf(n*up, 0) {
		return value
	}
	return json.Number(strconv.FormatFloat(math.Ceil(n*up/down), 'f', 0, 64))
}

// anchoredEdit returns the text that an edit removes, and the text that it adds.
func anchoredEdit(in *Input, spans []any) (before, after string) {
	var change *diff.File
	if in.Result != nil {
		change = in.Result.Detail.Diff
	} else if in.Preview != nil {
		change, _ = in.Preview()
	}
	var removed, added []string
	if change == nil {
		// The edit will probably fail, but a guard must still see its text.
		for _, span := range spans {
			fields, _ := span.(map[string]any)
			s, _ := fields["new_string"].(string)
			added = append(added, s)
		}
		return "", strings.Join(added, "\n")
	}
	for _, hunk := range change.Hunks {
		for _, line := range changedRun(hunk.Lines) {
			if line[0] != '+' {
				removed = append(removed, line[1:])
			}
			if line[0] != '-' {
				added = append(added, line[1:])
			}
		}
	}
	return strings.Join(removed, "\n"), strings.Join(added, "\n")
}

// changedRun cuts a hunk down to its first and last change. Where one side
// would be empty it keeps a neighbour, so that the pair is a valid string edit.
func changedRun(lines []string) []string {
	start, end := 0, len(lines)
	for start < end && lines[start][0] == ' ' {
		start++
	}
	for start < end && lines[end-1][0] == ' ' {
		end--
	}
	if !slices.ContainsFunc(lines[start:end], func(line string) bool { return line[0] != lines[start][0] }) {
		if start > 0 {
			start--
		} else {
			end = min(end+1, len(lines))
		}
	}
	return lines[start:end]
}

func (v *view) update(raw json.RawMessage) {
	if raw != nil {
		v.updated = decode(raw)
	}
}

// changed reports whether a hook gave the argument a new value.
func (v *view) changed(key string) bool {
	value, ok := v.updated[key]
	return ok && !reflect.DeepEqual(value, v.shown[key])
}

// updatedInput turns what hooks gave back into the call's own arguments. It is
// nil if they gave nothing.
func updatedInput(in *Input, views []*view) json.RawMessage {
	i := slices.IndexFunc(views, func(v *view) bool { return v.updated != nil })
	if i < 0 {
		return nil
	}
	v, args := views[i], maps.Clone(views[i].updated)
	for _, a := range aliases {
		if value, ok := args[a.theirs]; ok && a.tool == in.toolName() {
			if v.changed(a.theirs) || args[a.ours] == nil {
				args[a.ours] = scale(value, 1, a.scale)
			}
			delete(args, a.theirs)
		}
	}
	switch {
	case in.ToolName == "McpCall":
		args = object{"name": in.toolName(), "arguments": args}
	case in.ToolName == "Edit" && args["hashline"] != nil:
		if v.changed("old_string") || v.changed("new_string") {
			delete(args, "hashline")
		} else {
			delete(args, "old_string")
			delete(args, "new_string")
		}
	case in.ToolName == "WebFetch" && !v.changed("urls"):
		urls := make([]any, len(views))
		for i, v := range views {
			if urls[i] = v.shown["url"]; v.changed("url") {
				urls[i] = v.updated["url"]
			}
		}
		args["urls"] = urls
		delete(args, "url")
	}
	return text.JSON(args)
}
