// Package term makes untrusted text safe to show on a terminal.
package term

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Escape returns s on one line, with control characters, direction overrides
// and bytes that are not UTF-8 spelled out as in Go source.
func Escape(s string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if r != utf8.RuneError && strconv.IsGraphic(r) {
			out.WriteString(s[:size])
		} else {
			quoted := strconv.Quote(s[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[size:]
	}
	return out.String()
}

// Shorten cuts the middle out of s if it has more than limit characters.
func Shorten(s string, limit int) string {
	if utf8.RuneCountInString(s) <= limit {
		return s
	}
	runes := []rune(s)
	return string(runes[:limit/2]) + " … " + string(runes[len(runes)-limit/2:])
}
