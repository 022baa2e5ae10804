// Package inotify tells, on demand, what has changed in some directories on Linux.
//
// The kernel queues an event before the call that caused it returns, so reading
// the queue when it matters is exact and needs no goroutine. fsnotify's channel
// could give neither.
package inotify
