package sandbox

import (
	"fmt"
	"regexp"
	"strings"

	"hx/internal/base/look"
)

// seatbeltBase is what ordinary programs need. It leaves out the services that
// would act for a command outside the sandbox, such as launchd, Apple events,
// the pasteboard and the keychain. It also leaves out dirhelper and group
// membership: with either, mktemp and xcrun ignore TMPDIR and fail in the user's
// own temporary directory.
//
// The default does not cover process-info. Both that and kern.procargs would
// show hx's environment, with its keys. A server on both IP versions is not on
// "localhost", which keeps no other interface out anyway.
const seatbeltBase = `(version 1)
(deny default)
(allow process-fork process-exec sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty user-preference-read)
(allow signal (target same-sandbox) (target children) (target pgrp))
(deny process-info*)
(allow process-info* (target same-sandbox))
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.logger") (global-name "com.apple.logd")
  (global-name "com.apple.system.notification_center") (global-name "com.apple.FSEvents")
  (global-name "com.apple.cfprefsd.daemon") (global-name "com.apple.cfprefsd.agent") (global-name "com.apple.trustd.agent")
  (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.PowerManagement.control") (global-name "com.apple.oahd"))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "localhost:*"))
`

const seatbeltNetwork = `(allow system-socket)
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
`

// Terminals are closed, except for those that the command opens itself. The
// system's bash keeps here-documents in /var/tmp, if it finds that writable.
const seatbeltFiles = `(allow file-write-data (literal "/private/var/tmp"))
(allow file-write* (regex "^/private/var/tmp/sh-thd[^/]*$"))
(deny file-read* (regex #"^/dev/ttys"))
(allow file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
(allow file-read* file-write* file-ioctl (literal "/dev/ptmx") (require-all (regex #"^/dev/ttys") (extension "com.apple.sandbox.pty")))
`

// seatbeltProfile translates a view. In a profile the last match decides, and a
// rule holds for a name whether or not anything has it yet.
func seatbeltProfile(v view, network bool, credentials, deniedGlobs []string) string {
	var b strings.Builder
	b.WriteString(seatbeltBase)
	if network {
		b.WriteString(seatbeltNetwork)
	}
	for _, name := range credentials {
		if at := look.Trace(name); at.Info == nil {
			v.set(at, closed, false)
		}
	}
	for _, r := range v.sorted() {
		path := quoteScheme(r.path)
		switch {
		case r.access == writable && r.guard:
			fmt.Fprintf(&b, "(deny file-write-unlink (literal %s))\n", path)
		case r.access == writable:
			fmt.Fprintf(&b, "(allow file-read* file-write* (subpath %s))\n(deny file-write-unlink (literal %[1]s))\n", path)
			fmt.Fprintf(&b, "(allow network-bind network-inbound (local unix-socket (subpath %s)))\n", path)
			fmt.Fprintf(&b, "(allow network-outbound (remote unix-socket (subpath %s)))\n", path)
		case r.access == readable:
			fmt.Fprintf(&b, "(allow file-read* (subpath %s))\n(deny file-write* (subpath %[1]s))\n", path)
		default: // the way to what is open beneath must stay visible
			fmt.Fprintf(&b, "(deny file-read* file-write* (subpath %s))\n(allow file-read-metadata (subpath %[1]s))\n", path)
			fmt.Fprintf(&b, "(deny network-outbound (remote unix-socket (subpath %s)))\n", path)
		}
	}
	for _, path := range v.absent {
		fmt.Fprintf(&b, "(deny file-write* (subpath %s))\n", quoteScheme(path))
	}
	for _, glob := range deniedGlobs {
		fmt.Fprintf(&b, "(deny file-read-data file-write* (regex %s))\n", quoteScheme(globRegex(glob)))
	}
	b.WriteString(seatbeltFiles)
	return b.String()
}

func quoteScheme(s string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(s) + `"`
}

// globRegex returns an expression for what a glob matches, and all beneath that.
func globRegex(glob string) string {
	var b strings.Builder
	depth := 0 // in braces
	for rest := strings.TrimSuffix(glob, "/**"); rest != ""; {
		piece, n := regexp.QuoteMeta(rest[:1]), 1
		switch end := strings.IndexByte(rest, ']'); {
		case strings.HasPrefix(rest, "**/"):
			piece, n = "(.*/)?", 3
		case rest[0] == '*':
			piece = "[^/]*"
		case rest[0] == '?':
			piece = "[^/]"
		case rest[0] == '\\' && len(rest) > 1:
			piece, n = regexp.QuoteMeta(rest[1:2]), 2
		case rest[0] == '[' && end > 1:
			piece, n = strings.Replace(rest[:end+1], "[!", "[^", 1), end+1
		case rest[0] == '{':
			piece, depth = "(", depth+1
		case rest[0] == ',' && depth > 0:
			piece = "|"
		case rest[0] == '}' && depth > 0:
			piece, depth = ")", depth-1
		}
		b.WriteString(piece)
		rest = rest[n:]
	}
	return "^" + b.String() + "(/.*)?$"
}
