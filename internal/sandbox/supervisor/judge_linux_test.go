package supervisor

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

// The verdicts are only computed: nothing connects.
func TestCheckTCP(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	port := l.Addr().(*net.TCPAddr).Port
	j := &judge{}
	expect := func(host string, want error) {
		t.Helper()
		if got := j.checkTCP(netip.AddrPortFrom(netip.MustParseAddr(host), uint16(port))); !errors.Is(got, want) {
			t.Errorf("%s: got %v, want %v", host, got, want)
		}
	}
	for _, host := range []string{"127.0.0.1", "0.0.0.0", "::", "::ffff:127.0.0.1"} {
		expect(host, unix.ECONNREFUSED)
	}
	all, err := listeners()
	if err != nil {
		t.Fatal(err)
	}
	for _, ours := range slices.DeleteFunc(all, func(l listener) bool { return l.port != port }) {
		j.inodes.Store(ours.inode, true)
	}
	expect("127.0.0.1", nil)

	j.Ports = []int{port}
	for _, host := range []string{"192.0.2.1", "::ffff:192.0.2.1", "2001:db8::1"} {
		expect(host, unix.ENETUNREACH)
	}
}

// The kernel takes 16 bytes for IPv4 and 24 for IPv6. The judge must not pass
// over an address that the kernel would act on.
func FuzzAddress(f *testing.F) {
	f.Add([]byte("\x02\x00\x00\x50\x7f\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x00"))
	f.Add(append([]byte{10, 0}, make([]byte, 22)...))
	f.Add([]byte("\x01\x00/run/x\x00junk"))
	f.Add([]byte("\x01\x00\x00"))
	f.Fuzz(func(t *testing.T, address []byte) {
		_, isInet := inetAddress(address)
		_, isUnix := unixName(address)
		if len(address) < 2 {
			return
		}
		least, judged := map[uint16]int{unix.AF_UNIX: 3, unix.AF_INET: 16, unix.AF_INET6: 24}[binary.NativeEndian.Uint16(address)]
		if judged && len(address) >= least && isInet == isUnix {
			t.Errorf("%q is not judged", address)
		}
	})
}
