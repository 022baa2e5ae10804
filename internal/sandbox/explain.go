package sandbox

import (
	"hx/internal/base/text"
)

const retryOutside = " If the command is needed as it is, run it again with unsandboxed: true, which asks the user."

// A sign is what programs print when the sandbox has stopped them.
type sign struct {
	// Sure signs count whatever the status, which a pipe often hides and git
	// sometimes leaves at 0. The others count only after a failure.
	sure, likely []string
	cause        string
}

// explain returns a note for the model if the output shows the sandbox at work.
func explain(output string, failed bool) string {
	for _, s := range []sign{{
		sure:  []string{"Failed to register url for submodule"},
		cause: "The sandbox keeps git's config read-only. `git -c submodule.active=. submodule update` does without it.",
	}, {
		sure: []string{"could not write config file", "could not lock config file"},
		cause: "The sandbox keeps git's config read-only, so no setting, remote or upstream was saved, whatever the status." +
			" A branch is made, renamed or deleted regardless, and `git -c` gives one command a setting.",
	}, {
		sure:   []string{": Read-only file system", "EROFS:", ": Permission denied"},
		likely: []string{"ead-only file system", "ermission denied", "EACCES", "peration not permitted", "EPERM", "esource busy"},
		cause: "The sandbox probably stopped this. Only $TMPDIR and, outside plan mode, the project are writable," +
			" not git's hooks and config; credentials and denied files are closed.",
	}, {
		sure:   []string{"Could not resolve host", "Temporary failure in name resolution", ": Network is unreachable"},
		likely: []string{"etwork is unreachable", "ENETUNREACH", "EAI_AGAIN", "ENOTFOUND", "no such host", "dial udp"},
		cause:  "The sandbox probably stopped this. The network can be reached only through $HTTPS_PROXY, which this program did not use.",
	}, {
		likely: []string{"onnection refused", "ECONNREFUSED", "t connect to server", "Docker daemon", "gh auth login", "gpg failed to sign", "could not read Username"},
		cause:  "The sandbox may have stopped this. It reaches only servers that were started in it, and has none of the user's logins.",
	}} {
		if text.ContainsAny(output, s.sure...) || failed && text.ContainsAny(output, s.likely...) {
			return s.cause + retryOutside
		}
	}
	return ""
}
