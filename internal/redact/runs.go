package redact

import (
	"iter"
	"slices"
	"strconv"
	"strings"
)

// An alphabet is a set of bytes.
type alphabet [256]bool

func alphabetOf(letters string) *alphabet {
	var set alphabet
	for i := range len(letters) {
		set[letters[i]] = true
	}
	return &set
}

const (
	upperCase    = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	lowerCase    = "abcdefghijklmnopqrstuvwxyz"
	digits       = "0123456789"
	alphanumeric = upperCase + lowerCase + digits
)

var (
	inBase64 = alphabetOf(alphanumeric + "+/")
	inWord   = alphabetOf(alphanumeric + "-_") // which is also base64 for URLs
	inHex    = alphabetOf(digits + "abcdefABCDEF")
	inDigits = alphabetOf(digits)
	inLower  = alphabetOf(lowerCase)
	inUpper  = alphabetOf(upperCase)
)

// prefix returns how many bytes at the start of s are in the alphabet.
func (a *alphabet) prefix(s string) int {
	for i := range len(s) {
		if !a[s[i]] {
			return i
		}
	}
	return len(s)
}

// count returns how many bytes of s are in the alphabet.
func (a *alphabet) count(s string) (n int) {
	for i := range len(s) {
		if a[s[i]] {
			n++
		}
	}
	return n
}

// A run is a stretch of text in one alphabet. Its span includes any padding.
type run struct {
	span
	letters string // with escapes undone
	padding int
}

// runs yields the longest runs of text that are in the alphabet.
func (a *alphabet) runs(text string) iter.Seq[run] {
	return func(yield func(run) bool) {
		for at := 0; at < len(text); {
			c, width := unescape(text[at:])
			if !a[c] {
				at += width
				continue
			}
			next := a.runAt(text, at)
			if !yield(next) {
				return
			}
			at = next.end
		}
	}
}

func (a *alphabet) runAt(text string, start int) run {
	end := start + a.prefix(text[start:])
	r := run{letters: text[start:end]}
	var escaped []byte
	c, width := unescape(text[end:])
	for ; a[c]; c, width = unescape(text[end:]) {
		escaped = append(escaped, c)
		end += width
	}
	if escaped != nil {
		r.letters += string(escaped)
	}
	r.span = span{start, end}

	padding := 0
	for ; c == '='; c, width = unescape(text[end:]) {
		padding++
		end += width
	}
	if padding <= 2 && !a[c] { // or else it is an assignment
		r.end, r.padding = end, padding
	}
	return r
}

// unescape returns the byte that s begins with, and how long its spelling is.
// It knows the escapes of shells, PowerShell, JSON, URLs and XML, under any depth of quoting.
func unescape(s string) (c byte, width int) {
	if s == "" {
		return 0, 0
	}
	switch s[0] {
	case '\\':
		return unescapeBackslashes(s)
	case '`':
		if strings.HasPrefix(s, "`n") || strings.HasPrefix(s, "`r") {
			return '\n', len("`n")
		}
	case '%':
		return unescapeHex(s, "%")
	case '&':
		if entity := s[:min(len(s), len("&#10;"))]; slices.Contains(lineEntities, entity) {
			return '\n', len(entity)
		}
	}
	return s[0], 1
}

var lineEntities = []string{"&#10;", "&#13;", "&#xA;", "&#xD;"}

func unescapeBackslashes(s string) (c byte, width int) {
	n := skip(s, 0, `\`)
	switch rest := s[n:]; {
	case rest == "":
	case rest[0] == 'n' || rest[0] == 'r' || rest[0] == 't':
		return '\n', n + 1
	case rest[0] == '/' || rest[0] == '+' || rest[0] == '=':
		return rest[0], n + 1
	case rest[0] == 'x':
		return unescapeHex(s, s[:n]+"x")
	case strings.HasPrefix(rest, "u00"):
		return unescapeHex(s, s[:n]+"u00")
	}
	return '\\', n
}

// unescapeHex reads the two digits after lead, with which s begins.
func unescapeHex(s, lead string) (c byte, width int) {
	width = len(lead) + 2
	if width > len(s) || inHex.count(s[len(lead):width]) < 2 {
		return s[0], len(lead)
	}
	code, _ := strconv.ParseUint(s[len(lead):width], 16, 8) // those are digits
	return byte(code), width
}
