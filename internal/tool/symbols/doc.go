// Package symbols provides the Symbols tool.
package symbols
