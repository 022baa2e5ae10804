package proc

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
)

func pids() []int {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0) // a partial list is still of use
	var all []int
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			all = append(all, pid)
		}
	}
	return all
}

// stat returns a process's state, parent, group and session, or nothing if it
// has ended. A zombie counts as ended: in many containers nothing reaps them.
func stat(pid int) []string {
	line, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(string(line[bytes.LastIndexByte(line, ')')+1:]))
	if len(fields) < 4 || fields[0] == "Z" {
		return nil
	}
	return fields[:4]
}

func zombie(pid int) bool { return stat(pid) == nil }

// ChildSessions returns the sessions of this process's children.
func ChildSessions() []int {
	var found []int
	self := strconv.Itoa(os.Getpid())
	for _, pid := range pids() {
		if fields := stat(pid); fields != nil && fields[1] == self {
			if session, err := strconv.Atoi(fields[3]); err == nil && !slices.Contains(found, session) {
				found = append(found, session)
			}
		}
	}
	return found
}
