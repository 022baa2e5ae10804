package supervisor

import (
	"errors"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A filterRule gives the action for a system call whose arguments pass all the
// tests. The first rule that matches decides.
type filterRule struct {
	call   uint32
	action uint32
	tests  []argumentTest
}

// An argumentTest compares the masked low half of an argument with a value.
type argumentTest struct{ index, mask, value uint32 }

const (
	permit = unix.SECCOMP_RET_ALLOW
	refuse = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	// absent makes a program fall back on an older call.
	absent = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
)

func when(call, action uint32, tests ...argumentTest) filterRule {
	return filterRule{call, action, tests}
}
func is(index, value uint32) argumentTest { return argumentTest{index, ^uint32(0), value} }
func has(index, flag uint32) argumentTest { return argumentTest{index, flag, flag} }
func socketType(kind uint32) argumentTest { return argumentTest{1, 0xf, kind} }

func filterRules(j *judge) []filterRule {
	rules := []filterRule{
		// In a namespace of its own, a process could unlink a mount point.
		when(unix.SYS_UNSHARE, refuse, has(0, unix.CLONE_NEWUSER)),
		when(unix.SYS_CLONE, refuse, has(0, unix.CLONE_NEWUSER)),
		// The arguments of these are out of a filter's sight.
		when(unix.SYS_CLONE3, absent), when(unix.SYS_IO_URING_SETUP, absent),
		// The kernel's keyrings hold credentials.
		when(unix.SYS_KEYCTL, absent), when(unix.SYS_ADD_KEY, absent), when(unix.SYS_REQUEST_KEY, absent),
		when(unix.SYS_SOCKET, refuse, is(0, unix.AF_VSOCK)),
	}
	switch {
	case j.Judges:
		rules = append(rules, when(unix.SYS_CONNECT, unix.SECCOMP_RET_USER_NOTIF), when(unix.SYS_BIND, unix.SECCOMP_RET_USER_NOTIF))
	case j.sharesLoopback():
		rules = append(rules, when(unix.SYS_CONNECT, refuse))
	case !j.Isolated:
		rules = append(rules, when(unix.SYS_SOCKET, refuse, is(0, unix.AF_UNIX)))
	}
	if j.Isolated {
		return rules
	}
	// Without namespaces, only sockets that must call connect are safe.
	rules = append(rules,
		when(unix.SYS_SOCKET, refuse, is(0, unix.AF_UNIX), socketType(unix.SOCK_DGRAM)),
		when(unix.SYS_SOCKET, refuse, is(0, unix.AF_UNIX), socketType(unix.SOCK_RAW)),
	)
	if j.Network {
		return rules
	}
	for _, family := range []uint32{unix.AF_INET, unix.AF_INET6} {
		for _, protocol := range []uint32{0, unix.IPPROTO_TCP} {
			rules = append(rules, when(unix.SYS_SOCKET, permit, is(0, family), socketType(unix.SOCK_STREAM), is(2, protocol)))
		}
	}
	return append(rules,
		when(unix.SYS_SOCKET, permit, is(0, unix.AF_UNIX)),
		when(unix.SYS_SOCKET, permit, is(0, unix.AF_NETLINK), is(2, unix.NETLINK_ROUTE)),
		when(unix.SYS_SOCKET, refuse),
		when(unix.SYS_SENDTO, refuse, has(3, unix.MSG_FASTOPEN)),
		when(unix.SYS_SENDMSG, refuse, has(2, unix.MSG_FASTOPEN)),
		when(unix.SYS_SENDMMSG, refuse, has(3, unix.MSG_FASTOPEN)),
	)
}

// assemble turns rules into classic BPF for a little-endian machine.
func assemble(arch uint32, rules []filterRule) []unix.SockFilter {
	const (
		load, and, ret  = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_ALU | unix.BPF_AND, unix.BPF_RET
		equal, atLeast  = unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_JMP | unix.BPF_JGE
		callAt, archAt  = 0, 4
		argumentsAt     = 16
		firstX32Call    = 0x40000000
		lengthOfOneTest = 3
	)
	// Calls of another architecture have other numbers, and would pass unseen.
	program := []unix.SockFilter{
		{Code: load, K: archAt}, {Code: equal, K: arch, Jt: 1}, {Code: ret, K: unix.SECCOMP_RET_KILL_PROCESS},
		{Code: load, K: callAt}, {Code: atLeast, K: firstX32Call, Jf: 1}, {Code: ret, K: absent},
	}
	for _, rule := range rules {
		rest := uint8(len(rule.tests)*lengthOfOneTest + 1)
		program = append(program, unix.SockFilter{Code: load, K: callAt}, unix.SockFilter{Code: equal, K: rule.call, Jf: rest})
		for _, test := range rule.tests {
			rest -= lengthOfOneTest
			program = append(program,
				unix.SockFilter{Code: load, K: argumentsAt + 8*test.index},
				unix.SockFilter{Code: and, K: test.mask},
				unix.SockFilter{Code: equal, K: test.value, Jf: rest})
		}
		program = append(program, unix.SockFilter{Code: ret, K: rule.action})
	}
	return append(program, unix.SockFilter{Code: ret, K: permit})
}

// restrictCalls installs the filter on the calling thread, and sets the judge
// to hear it. Where the kernel has no room for a judge, it does without.
func restrictCalls(j *judge) error {
	if j.Judges {
		// The second flag, from Linux 5.19, keeps signals from repeating a call.
		for _, flags := range []uintptr{unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, 0} {
			if listener, err := install(filterRules(j), unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|flags); err == nil {
				go j.hear(listener)
				return nil
			}
		}
		j.Judges, j.Exact = false, false
	}
	_, err := install(filterRules(j), 0)
	return err
}

func install(rules []filterRule, flags uintptr) (listener int, err error) {
	arch, ok := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64, "riscv64": unix.AUDIT_ARCH_RISCV64}[runtime.GOARCH]
	if !ok {
		return 0, errors.New("no filter for " + runtime.GOARCH)
	}
	code := assemble(arch, rules)
	program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	// Some kernels would otherwise slow every filtered process against Spectre.
	flags |= unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	return int(fd), check(errno)
}
