package audit

import (
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"strconv"
	"time"
	"unicode/utf8"
)

// byteMark, followed by two hexadecimal digits, stands for one byte that is
// not UTF-8. Unlike a lone surrogate it survives any JSON tool. A real U+FFFD
// is written as its three bytes, so there is no ambiguity.
const byteMark = "\uFFFD"

// An Encoder turns records into JSON without allocating, several times faster
// than encoding/json, and without losing bytes that are not UTF-8.
type Encoder struct {
	second int64
	date   []byte // second, formatted
}

// Append appends r to b as one JSON object, without a newline.
func (e *Encoder) Append(b []byte, r *Record) []byte {
	b = e.appendFields(b, r)
	if r.Chain != (Hash{}) {
		b = appendHash(b, chainOpen, r.Chain)
	}
	return append(b, '}')
}

// appendSealed appends r to b as the line that follows previous, and sets r.Chain.
func (e *Encoder) appendSealed(b []byte, r *Record, previous Hash) []byte {
	start := len(b)
	b = append(e.appendFields(b, r), chainOpen+"00000000000000000000000000000000"+chainClose...)
	r.Chain = seal(b[start:], previous)
	return append(b, '\n')
}

func (e *Encoder) appendFields(b []byte, r *Record) []byte {
	b = appendNumber(b, `{"v":`, r.V)
	b = appendText(append(b, `,"id":`...), r.ID)
	b = e.appendTime(append(b, `,"timestamp":`...), r.Timestamp)
	b = appendText(append(b, `,"session":`...), r.Session)
	b = appendText(append(b, `,"type":`...), string(r.Type))
	b = appendText(append(b, `,"operation":`...), string(r.Operation))
	b = appendText(append(b, `,"target":`...), r.Target)
	b = optionalText(b, `,"from":`, r.From)
	b = optionalText(b, `,"detail":`, r.Detail)
	b = optionalFlag(b, `,"created":true`, r.Created)
	b = optionalText(b, `,"error":`, r.Error)
	if len(r.Argv) > 0 {
		b = appendList(append(b, `,"argv":`...), r.Argv, appendText)
	}
	b = optionalNumber(b, `,"omitted":`, r.Omitted)
	b = optionalText(b, `,"line":`, r.Line)
	b = optionalNumber(b, `,"action":`, r.Action)
	b = optionalFlag(b, `,"housekeeping":true`, r.Housekeeping)
	b = optionalText(b, `,"exe":`, r.Exe)
	b = optionalText(b, `,"cwd":`, r.Cwd)
	b = appendNumber(b, `,"pid":`, r.PID)
	b = appendNumber(b, `,"ppid":`, r.PPID)
	b = appendNumber(b, `,"uid":`, r.UID)
	if r.ExitCode != nil {
		b = appendNumber(b, `,"exit_code":`, *r.ExitCode)
	}
	b = optionalText(b, `,"signal":`, r.Signal)
	b = appendText(append(b, `,"level":`...), string(r.Level))
	b = appendText(append(b, `,"status":`...), string(r.Status))
	b = optionalText(b, `,"rule":`, r.Rule)
	b = optionalText(b, `,"reason":`, r.Reason)
	b = optionalText(b, `,"pattern":`, r.Pattern)
	b = optionalFlag(b, `,"alert":true`, r.Alert)
	b = optionalText(b, `,"decided_by":`, r.DecidedBy)
	b = optionalFlag(b, `,"late":true`, r.Late)
	if r.Count != 0 {
		b = strconv.AppendUint(append(b, `,"count":`...), r.Count, 10)
	}
	if r.Setup != nil {
		b = appendSetup(append(b, `,"setup":`...), r.Setup)
	}
	if r.Anchor != (Hash{}) {
		b = appendHash(b, `,"anchor":"`, r.Anchor)
	}
	return b
}

func appendSetup(b []byte, s *Setup) []byte {
	b = appendText(append(b, `{"version":`...), s.Version)
	b = appendText(append(b, `,"host":`...), s.Host)
	b = appendText(append(b, `,"mode":`...), s.Mode)
	b = appendList(append(b, `,"roots":`...), s.Roots, func(b []byte, pid int) []byte { return appendNumber(b, "", pid) })
	b = appendList(append(b, `,"workspaces":`...), s.Workspaces, appendText)
	b = appendText(append(b, `,"home":`...), s.Home)
	return append(b, '}')
}

// appendTime writes UTC with six decimals, so that timestamps sort as text.
func (e *Encoder) appendTime(b []byte, t time.Time) []byte {
	if second := t.Unix(); second != e.second || e.date == nil {
		e.second, e.date = second, time.Unix(second, 0).UTC().AppendFormat(e.date[:0], `"2006-01-02T15:04:05`)
	}
	b = append(append(b, e.date...), `.000000Z"`...)
	for at, micros := len(b)-len(`0Z"`), t.Nanosecond()/1000; micros > 0; at, micros = at-1, micros/10 {
		b[at] = '0' + byte(micros%10)
	}
	return b
}

func appendList[T any](b []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	b = append(b, '[')
	for i, item := range items {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendItem(b, item)
	}
	return append(b, ']')
}

func appendHash(b []byte, key string, h Hash) []byte {
	return append(hex.AppendEncode(append(b, key...), h[:]), '"')
}

func appendNumber(b []byte, key string, n int) []byte {
	return strconv.AppendInt(append(b, key...), int64(n), 10)
}

func optionalNumber(b []byte, key string, n int) []byte {
	if n == 0 {
		return b
	}
	return appendNumber(b, key, n)
}

func optionalFlag(b []byte, field string, set bool) []byte {
	if !set {
		return b
	}
	return append(b, field...)
}

func optionalText(b []byte, key, s string) []byte {
	if s == "" {
		return b
	}
	return appendText(append(b, key...), s)
}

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
	control, quote, backslash, beyondASCII := word-' '*each, (word^'"'*each)-each, (word^'\\'*each)-each, word|(word+each)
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
