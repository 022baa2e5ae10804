//go:build !cgo

package symbols

import "hx/internal/tool"

// Tools returns nothing, since tree-sitter needs cgo.
func Tools() []tool.Tool { return nil }
