package sandbox

import (
	"strings"
	"testing"
)

func TestExplain(t *testing.T) {
	for _, test := range []struct {
		output string
		failed bool
		want   string
	}{
		{"error: could not write config file .git/config: Device or resource busy", false, "git's config"},
		{"touch: cannot touch '/x': Read-only file system", false, "writable"},
		{"open /x: permission denied", true, "writable"},
		{"ssh: Could not resolve hostname example.com: Temporary failure in name resolution", true, "HTTPS_PROXY"},
		{"Cannot connect to the Docker daemon", true, "started in it"},
		{`return errors.New("permission denied")`, false, ""},
		{"--- FAIL: TestAdd", true, ""},
	} {
		got := explain(test.output, test.failed)
		if !strings.Contains(got, test.want) || strings.Contains(got, "unsandboxed: true") != (test.want != "") {
			t.Errorf("%q: got %q", test.output, got)
		}
	}
}
