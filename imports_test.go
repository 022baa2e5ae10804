package hx

import (
	"go/build"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// contracts may be imported by every layer above them.
const contracts = "llm tool! event base code/diff "

// allowed maps each part of internal/ to what it may import besides itself. A
// name covers the packages below it, unless it ends in "!".
var allowed = map[string]string{
	"base":      "llm",
	"llm":       "",
	"code/diff": "base code/source",
	"tool!":     "base llm code/diff",
	"event":     "llm tool! code/diff",

	"config":     contracts + "auth",
	"auth":       contracts,
	"prompt":     contracts + "config",
	"permission": contracts + "config code/walk",
	"provider":   contracts + "config auth",
	"sandbox":    contracts + "config permission/protect",
	"code":       contracts + "config sandbox",
	"checkpoint": contracts + "config code/walk",
	"session":    contracts + "checkpoint",
	"extension":  contracts + "config auth permission",
	"tool":       contracts + "config auth code sandbox",

	"agent": contracts + "config prompt permission session checkpoint extension/hook extension/skill tool/file",
	"app":   contracts + "agent config prompt permission session checkpoint extension tool code provider auth sandbox",

	"frontend/term": "base",
	"frontend":      contracts + "app agent config session checkpoint provider auth permission extension code/walk",
	"cli":           contracts + "frontend app agent config session checkpoint provider auth extension code",
}

func covers(name, pkg string) bool {
	name, exact := strings.CutSuffix(name, "!")
	return pkg == name || (!exact && strings.HasPrefix(pkg, name+"/"))
}

func TestImportsPointDown(t *testing.T) {
	checked := 0
	err := filepath.WalkDir("internal", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || strings.Contains(dir, "testdata") {
			return err
		}
		imported, _ := build.ImportDir(dir, 0) // a directory without Go files imports nothing
		pkg, part := strings.TrimPrefix(dir, "internal/"), ""
		for name := range allowed {
			if covers(name, pkg) && len(name) > len(part) {
				part = name
			}
		}
		for _, path := range imported.Imports {
			path, internal := strings.CutPrefix(path, "hx/internal/")
			if checked++; internal && !slices.ContainsFunc(strings.Fields(allowed[part]+" "+part), func(name string) bool { return covers(name, path) }) {
				t.Errorf("%s may not import %s", pkg, path)
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}
