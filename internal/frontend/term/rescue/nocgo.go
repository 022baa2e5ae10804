//go:build !cgo

package rescue

import "os"

// Start does nothing without cgo.
func Start(_, _ *os.File) {}

// SetReset does nothing without cgo.
func SetReset(string) {}

// Stop does nothing without cgo.
func Stop() {}
