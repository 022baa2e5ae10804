//go:build !linux

// Command bench times hx beside other coding agents.
package main

import "log"

func main() { log.Fatal("bench needs Linux, for its network namespace and /proc") }
