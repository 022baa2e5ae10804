//go:build linux

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// usage is what a process and all its descendants have used.
type usage struct {
	// resident and peak are in bytes. A page that several processes map counts
	// once, as a share in each; repeated is what counting it in full would add.
	resident, peak, repeated int64
	cpu                      time.Duration
	wakeups                  int64
}

// tick is the unit of the CPU times in /proc.
const tick = 10 * time.Millisecond

func measure(pid int) (u usage) {
	dir := fmt.Sprint("/proc/", pid)
	status := slurp(dir + "/status")
	pages := slurp(dir + "/smaps_rollup")
	u.repeated = (field(pages, "\nRss:") - field(pages, "\nPss:")) << 10
	u.resident, u.peak = field(status, "VmRSS:")<<10-u.repeated, field(status, "VmHWM:")<<10-u.repeated

	// After the name come, from the 12th field, the times of the process and of
	// the children that it has waited for.
	stat := slurp(dir + "/stat")
	if fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:]); len(fields) > 14 {
		for _, ticks := range fields[11:15] {
			u.cpu += time.Duration(number(ticks)) * tick
		}
	}

	threads, _ := filepath.Glob(dir + "/task/*") // the pattern is valid
	for _, thread := range threads {
		u.wakeups += field(slurp(thread+"/status"), "\nvoluntary_ctxt_switches:")
		for child := range strings.FieldsSeq(slurp(thread + "/children")) {
			c := measure(int(number(child)))
			u = usage{u.resident + c.resident, u.peak + c.peak, u.repeated + c.repeated, u.cpu + c.cpu, u.wakeups + c.wakeups}
		}
	}
	return u
}

// uncache drops a file from the page cache, for a warm-up to read in again. Linux
// maps one that was just written megabytes at a time, used or not, which would
// count against whichever agent was installed last.
func uncache(path string, _ fs.FileInfo) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED), f.Close())
}

// slurp returns a file of /proc, or nothing if its process has just ended.
func slurp(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func field(status, name string) int64 {
	_, rest, _ := strings.Cut(status, name)
	for value := range strings.FieldsSeq(rest) {
		return number(value)
	}
	return 0
}

func number(s string) int64 {
	n, _ := strconv.ParseInt(s, 10, 64)
	return n
}
