// Package supervisor is the part of hx that runs inside a Linux sandbox, and
// the client through which hx drives it.
//
// The supervisor is hx itself, executed again. It lives as long as the session,
// so a command costs one fork and all commands share one loopback. It forks
// from a single thread that carries the restrictions, which children inherit;
// its other threads stay free to judge the children's connections. It ends,
// taking every descendant along, when its socket to hx closes.
//
// Landlock and seccomp are called directly. go-landlock restricts all threads
// at once, and go-seccomp-bpf does not return a filter's listener.
package supervisor
