// Package diff describes how a file changed, line by line.
package diff

// A File is the change to one file.
type File struct {
	Path    string `json:"path"`
	Created bool   `json:"created,omitempty"`
	Deleted bool   `json:"deleted,omitempty"`
	Binary  bool   `json:"binary,omitempty"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Hunks   []Hunk `json:"hunks,omitempty"`
}

// A Hunk is a run of changed lines with their context.
type Hunk struct {
	// Old and New number the hunk's first line on each side, from 1.
	Old int `json:"old"`
	New int `json:"new"`
	// Each line starts with ' ', '-' or '+', and has no line ending.
	Lines []string `json:"lines"`
}
