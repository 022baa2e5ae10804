package sandbox

import (
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"hx/internal/base/testenv"
	"hx/internal/event"
	"hx/internal/sandbox/egress"
)

func port(address string) int { return int(netip.MustParseAddrPort(address).Port()) }

func TestHostSocketsAreOutOfReach(t *testing.T) {
	eachBackend(t, func(t *testing.T, f *fixture) {
		tcp := f.plant("tcp", "127.0.0.1:0")
		if got := f.run("curl -sS " + tcp); got.code == 0 || !strings.Contains(got.note, "unsandboxed") {
			t.Errorf("TCP: %+v", got)
		}
		for _, dir := range []string{f.root, f.home, f.dir, f.opts.TempDir} {
			path := f.plant("unix", dir+"/socket")
			f.refuses("curl -sS --unix-socket "+path+" localhost", "ln -sf "+path+" link; curl -sS --unix-socket link localhost")
		}
		f.plant("unix", "@"+f.root)
		f.refuses("curl -sS --abstract-unix-socket " + f.root + " localhost")

		// The host's datagram comes second, and must be the first to arrive.
		udp, err := net.ListenPacket("udp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer udp.Close()
		device := "/dev/udp/" + strings.Replace(udp.LocalAddr().String(), ":", "/", 1)
		f.run("echo inside >" + device)
		f.host("echo host >" + device)
		buf := make([]byte, 16)
		if n, _, err := udp.ReadFrom(buf); string(buf[:n]) != "host\n" {
			t.Errorf("UDP: %q, %v", buf[:n], err)
		}
	})
}

var portsTried atomic.Int32

// freePort returns a port that is free on the host, and that the kernel will not
// hand out meanwhile.
func freePort() string {
	for {
		port := 12000 + (os.Getpid()*8+int(portsTried.Add(1)))%20000
		if l, err := egress.ListenLocal(port); err == nil {
			l.Close()
			return strconv.Itoa(port)
		}
	}
}

func TestServersInside(t *testing.T) {
	eachBackend(t, func(t *testing.T, f *fixture) {
		server, port := f.serve(freePort() + `, "127.0.0.1"`)
		f.prints("curl -sS localhost:"+port, "inside")

		browser := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
		resp, err := browser.Get("http://127.0.0.1:" + port)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		if page, _ := io.ReadAll(resp.Body); string(page) != "inside" {
			t.Errorf("the browser got %q", page)
		}

		f.serve(`"relative.sock"`)
		f.prints(`cd "$TMPDIR"; curl -sS --unix-socket `+f.dir+"/relative.sock localhost", "inside")

		// Once the server has gone, its port is the user's again.
		server.Stop()
		f.works("true")
		f.refuses("curl -sS " + f.plant("tcp", "127.0.0.1:"+port))
	})
}

// Docker's filter refuses pidfd_getfd, and one with a listener of its own leaves
// no room for another.
func TestUnderAnotherFilter(t *testing.T) {
	const load, equal, anyOf, ret = 0x20, 0x15, 0x45, 0x06
	verdicts := []unix.SockFilter{{Code: ret, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)}, {Code: ret, K: unix.SECCOMP_RET_ALLOW}}
	for gap, filter := range map[string][]unix.SockFilter{
		"race": {{Code: load}, {Code: equal, K: unix.SYS_PIDFD_GETFD, Jf: 1}},
		"outside /tmp": {
			{Code: load}, {Code: equal, K: unix.SYS_SECCOMP, Jf: 3},
			{Code: load, K: 24}, {Code: anyOf, K: unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, Jf: 1},
		},
	} {
		t.Run(gap, func(t *testing.T) {
			f := newFixture(t, testBackends()["bubblewrap"])
			program, _ := binary.Append(nil, binary.NativeEndian, append(filter, verdicts...))
			testenv.WriteFiles(t, f.root, map[string]string{"filter": string(program)})
			withBwrap(t, f, "exec 9<"+f.root+`/filter; set -- --seccomp 9 "$@"`)
			if gaps := f.sandbox().Status().Gaps; !strings.Contains(gaps, gap) {
				t.Errorf("gaps: %q", gaps)
			}
			f.serve(`"socket"`)
			f.prints("curl -sS --unix-socket socket localhost", "inside")
			f.refuses("curl -sS --unix-socket " + f.plant("unix", f.root+"/socket") + " localhost")
			if gap == "race" {
				f.refuses("curl -sS --unix-socket " + f.plant("unix", f.home+"/socket") + " localhost")
			}
		})
	}
}

func TestAllowedPortsAndNetwork(t *testing.T) {
	eachBackend(t, func(_ *testing.T, f *fixture) {
		allowed, other := f.plant("tcp", "127.0.0.1:0"), f.plant("tcp", "127.0.0.1:0")
		f.cfg.Permissions.AllowPorts = []int{port(allowed)}
		f.prints("curl -sS "+allowed, secret)
		f.refuses("curl -sS " + other)

		f.stop()
		f.cfg.Permissions.AllowNetwork = true
		f.prints("curl -sS "+other, secret)
		f.refuses("curl -sS --unix-socket " + f.plant("unix", f.home+"/socket") + " localhost")
	})
}

func TestAnUnlistedHostAsks(t *testing.T) {
	eachBackend(t, func(t *testing.T, f *fixture) {
		host := f.plant("tcp", "127.0.0.1:0")
		fetch := "curl -fsS --noproxy '' " + host
		if got := f.run(fetch); got.code == 0 || !strings.Contains(got.note, "blocked a connection to "+host) {
			t.Errorf("refused: %+v", got)
		}
		f.questions(event.Once)
		f.prints(fetch+"; "+fetch+" --proxytunnel", secret+secret)
		f.prints(fetch, secret)
		if asked := f.questions(event.No); len(asked) != 2 || asked[0].Subject != host || f.box.Asked() == 0 {
			t.Errorf("two commands asked %+v", asked)
		}
	})
}
