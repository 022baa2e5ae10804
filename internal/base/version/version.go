// Package version says which hx this is.
package version

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

// Number is hx's version. A release sets it with the linker's -X flag.
var Number = "0.3.0-dev"

// UserAgent is how hx names itself to every service.
var UserAgent = "hx/" + Number

// Describe returns the version with what the build recorded about itself, such
// as "0.3.0-dev (1a2b3c4 modified, go1.26.8 linux/amd64)".
func Describe() string {
	info, _ := debug.ReadBuildInfo()
	return describe(Number, info)
}

func describe(number string, info *debug.BuildInfo) string {
	commit := ""
	if info != nil {
		// The go command stamps a clean checkout of a tag with that tag.
		if tag, ok := strings.CutPrefix(info.Main.Version, "v"); ok && strings.HasSuffix(number, "-dev") && !strings.ContainsAny(tag, "-+") {
			number = tag
		}
		for _, s := range info.Settings {
			switch {
			case s.Key == "vcs.revision":
				commit = fmt.Sprintf("%.7s, ", s.Value)
			case s.Key == "vcs.modified" && s.Value == "true":
				commit = strings.Replace(commit, ",", " modified,", 1)
			}
		}
	}
	return fmt.Sprintf("%s (%s%s %s/%s)", number, commit, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
