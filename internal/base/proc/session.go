package proc

import (
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// grace is the time between SIGTERM and SIGKILL.
const grace = time.Second

// Terminate sends SIGTERM to every process of a session, and SIGKILL to those
// that are still there after a second.
func Terminate(session int) {
	if !signal(session, syscall.SIGTERM, syscall.SIGCONT) {
		return
	}
	// Nothing announces the end of a process that is not our child.
	for pause, waited := time.Millisecond, time.Duration(0); waited < grace; pause = min(2*pause, grace/10) {
		time.Sleep(pause)
		if waited += pause; !signal(session) {
			return
		}
	}
	signal(session, syscall.SIGKILL)
}

// signal signals each process group of a session, which also reaches a child
// forked meanwhile, and reports whether there was any.
func signal(session int, signals ...syscall.Signal) bool {
	var groups []int
	for _, pid := range pids() {
		if sid, err := unix.Getsid(pid); err != nil || sid != session || zombie(pid) {
			continue
		}
		switch group, err := unix.Getpgid(pid); {
		case err != nil || group <= 1 || slices.Contains(groups, group):
		case group == session: // first, or a shell would go on to its next command
			groups = slices.Insert(groups, 0, group)
		default:
			groups = append(groups, group)
		}
	}
	for _, group := range groups {
		for _, s := range signals {
			_ = syscall.Kill(-group, s) // it may have just ended
		}
	}
	return len(groups) > 0
}

// liveSessions returns the ids of the sessions that have a process in them.
func liveSessions() map[int]bool {
	live := map[int]bool{}
	for _, pid := range pids() {
		if sid, err := unix.Getsid(pid); err == nil {
			live[sid] = true
		}
	}
	return live
}
