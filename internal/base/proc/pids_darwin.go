package proc

import "golang.org/x/sys/unix"

func pids() []int {
	procs, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // none, if it fails
	all := make([]int, len(procs))
	for i := range procs {
		all[i] = int(procs[i].Proc.P_pid)
	}
	return all
}

// zombie is always false, because getsid does not find zombies on macOS.
func zombie(int) bool { return false }
