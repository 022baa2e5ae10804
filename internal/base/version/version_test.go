package version

import (
	"runtime/debug"
	"strings"
	"testing"
)

func TestEveryKindOfBuild(t *testing.T) {
	built := func(version, modified string) *debug.BuildInfo {
		return &debug.BuildInfo{
			Main:     debug.Module{Version: version},
			Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: "1a2b3c4d5e"}, {Key: "vcs.modified", Value: modified}},
		}
	}
	for want, got := range map[string]string{
		"0.3.0-dev (go":                   describe("0.3.0-dev", &debug.BuildInfo{Main: debug.Module{Version: "(devel)"}}),
		"0.3.0-dev (1a2b3c4, go":          describe("0.3.0-dev", built("v0.0.0-20270102030405-1a2b3c4d5e6f", "false")),
		"0.3.0-dev (1a2b3c4 modified, go": describe("0.3.0-dev", built("v0.3.1+dirty", "true")),
		"0.3.1 (1a2b3c4, go":              describe("0.3.0-dev", built("v0.3.1", "false")),
		"0.4.0 (go":                       describe("0.4.0", nil),
	} {
		if !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
