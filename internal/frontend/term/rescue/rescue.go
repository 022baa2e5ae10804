package rescue

// #include "rescue.h"
import "C"

import (
	"os"
	"runtime/debug"
	"syscall"
)

// Start guards a terminal until [Stop]: a crash puts it back in its present modes.
// There can be one at a time. A system that has no room for it goes without.
func Start(in, out *os.File) {
	// No child may inherit a descriptor before it has been marked.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if fd := C.rescue_start(C.int(in.Fd()), C.int(out.Fd())); fd >= 0 {
		report := os.NewFile(uintptr(fd), "crash report")
		defer report.Close()
		_ = debug.SetCrashOutput(report, debug.CrashOptions{})
	}
}

// SetReset sets the escape sequences that a crash writes to the terminal.
func SetReset(sequences string) {
	reset := C.rescue_reset[:len(C.rescue_reset)-1]
	clear(reset)
	for i := range len(sequences) {
		reset[i] = C.char(sequences[i])
	}
}

// Stop ends the guard, and writes out what standard error has held back.
func Stop() {
	_ = debug.SetCrashOutput(nil, debug.CrashOptions{}) // which cannot fail
	C.rescue_stop()
}
