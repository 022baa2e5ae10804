package proc

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Writers returns the command lines of the programs whose output is the pipe that
// this process has as standard input. Where /proc cannot tell, as on macOS or for
// another user's program, they are those before it in a shell's pipeline.
func Writers() (commands [][]string) {
	if in, err := os.Stdin.Stat(); err != nil || in.Mode()&os.ModeNamedPipe == 0 {
		return nil
	}
	pipe, _ := os.Readlink("/proc/self/fd/0")
	outputs, _ := filepath.Glob("/proc/[0-9]*/fd/[12]")
	for _, output := range outputs {
		if target, err := os.Readlink(output); err == nil && target == pipe {
			line, _ := os.ReadFile(filepath.Join(output, "../../cmdline")) // the program may have ended
			commands = append(commands, strings.Split(string(line), "\x00"))
		}
	}
	for _, p := range before(os.Getpid()) {
		if _, err := os.Readlink("/proc/" + strconv.Itoa(p.pid) + "/fd/1"); err != nil {
			commands = append(commands, p.args)
		}
	}
	return commands
}

type listed struct {
	pid, parent, group int
	args               []string
}

// before returns what a shell started ahead of a process, in the same job.
func before(pid int) []listed {
	table, _ := exec.Command("/bin/ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "args=").Output() // a container may lack it
	all := map[int]listed{}
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 3 && !slices.Contains(fields, "<defunct>") {
			number := func(i int) int {
				n, _ := strconv.Atoi(fields[i])
				return n
			}
			all[number(0)] = listed{number(0), number(1), number(2), fields[3:]}
		}
	}
	self := all[pid]
	shell, ok := all[self.parent]
	if !ok || !strings.HasSuffix(shell.args[0], "sh") {
		return nil
	}
	var found []listed
	for _, p := range all {
		if p.parent == self.parent && p.group == self.group && p.pid < pid {
			found = append(found, p)
		}
	}
	return found
}
