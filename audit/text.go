package audit

import (
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"strings"
	"unicode/utf8"
)

// byteMark, followed by two hexadecimal digits, stands for one byte that is
// not UTF-8. Unlike a lone surrogate it survives any JSON tool. A real U+FFFD
// is written as its three bytes, so there is no ambiguity.
const byteMark = "\uFFFD"

// plain holds the bytes that stand for themselves in a JSON string.
var plain = func() (table [256]bool) {
	for c := ' '; c <= '~'; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

// plainPrefix returns how many bytes at the start of s are plain.
func plainPrefix(s string) (n int) {
	for ; n+8 <= len(s); n += 8 {
		if special := specialBytes(binary.LittleEndian.Uint64([]byte(s[n : n+8]))); special != 0 {
			return n + bits.TrailingZeros64(special)/8
		}
	}
	for n < len(s) && plain[s[n]] {
		n++
	}
	return n
}

// specialBytes looks at eight bytes at once. The lowest bit set in its result
// lies in the first that is not plain.
func specialBytes(word uint64) uint64 {
	const each = 0x0101010101010101
	control := word - ' '*each
	quote := (word ^ '"'*each) - each
	backslash := (word ^ '\\'*each) - each
	beyondASCII := word | (word + each)
	return (control | quote | backslash | beyondASCII) & (0x80 * each)
}

func appendText(b []byte, s string) []byte {
	b = append(b, '"')
	for {
		n := plainPrefix(s)
		b = append(b, s[:n]...)
		if n == len(s) {
			return append(b, '"')
		}
		b, s = appendSpecial(b, s[n:])
	}
}

// appendSpecial moves the first character of s to b. It escapes every control
// character, so that even the raw log is safe to print.
func appendSpecial(b []byte, s string) (out []byte, rest string) {
	switch r, size := utf8.DecodeRuneInString(s); {
	case r == '"' || r == '\\':
		return append(b, '\\', s[0]), s[1:]
	case r == '\n':
		return append(b, `\n`...), s[1:]
	case r == '\t':
		return append(b, `\t`...), s[1:]
	case r < 0xa0:
		return hex.AppendEncode(append(b, `\u00`...), []byte{byte(r)}), s[size:]
	case r == utf8.RuneError:
		return hex.AppendEncode(append(b, byteMark...), []byte{s[0]}), s[1:]
	default:
		return append(b, s[:size]...), s[size:]
	}
}

// unmark turns each byteMark and its digits back into the byte.
func unmark(s string) string {
	var out []byte
	for {
		before, after, found := strings.Cut(s, byteMark)
		if !found {
			return string(out) + s
		}
		out = append(out, before...)
		if raw, _ := hex.DecodeString(after[:min(2, len(after))]); len(raw) == 1 {
			out, s = append(out, raw...), after[2:]
		} else {
			out, s = append(out, byteMark...), after
		}
	}
}
