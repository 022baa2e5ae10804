// Package rescue restores a terminal when the program crashes: by a panic on any
// goroutine, or by a fatal error of the runtime.
//
// No Go code runs by then, so a thread in C waits for the start of the crash
// report. The report's copy goes to a socket too small for it, which keeps the
// process from exiting until that thread is done. Standard error is held back
// meanwhile, so that the report appears whole and on the restored terminal.
//
// A build without cgo has no such thread, and does nothing here.
package rescue
