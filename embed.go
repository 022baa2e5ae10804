// Package hx holds the files at the top of the repository that ship inside the
// binary. The program itself is in cmd/hx.
package hx

import "embed"

// Manual holds the pages under docs/.
//
//go:embed docs/*.md
var Manual embed.FS

// Changelog is CHANGELOG.md.
//
//go:embed CHANGELOG.md
var Changelog string

// Installer is install.sh, which also carries out upgrades.
//
//go:embed install.sh
var Installer string
