package redact

import (
	"encoding/base64"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Names, paths and digests can be spelt in the alphabet of base64 too. Random
// bytes differ in that they mix both cases evenly, and seldom form a word.

// isRandom reports whether letters, with nothing else to go by, encode random bytes.
func isRandom(letters string) bool {
	n := len(letters)
	if inUpper.count(letters)*8 < n || inLower.count(letters)*8 < n {
		return false
	}
	// Few names are as long as a line, so there the doubt goes to the key.
	doubt := 0
	if n >= shortestLine {
		doubt = n / 6
	}
	return switches(letters)+doubt > readable(letters)
}

// switches counts the places where s goes between capitals, small letters and the rest.
func switches(s string) (n int) {
	for i := 1; i < len(s); i++ {
		if inUpper[s[i]] != inUpper[s[i-1]] || inLower[s[i]] != inLower[s[i-1]] {
			n++
		}
	}
	return n
}

// isName reports whether letters, even beside a key, are more likely a command or a file.
func isName(letters string) bool {
	capitals := inUpper.count(letters)
	allSmall := capitals == 0 && !strings.Contains(letters, "+")
	return allSmall || capitals == len(letters) || readable(letters)*4 >= len(letters)*3
}

// readable returns how many bytes of s are in words, numbers and digests.
func readable(s string) (n int) {
	for s != "" {
		length, ok := nextPart(s)
		if ok {
			n += length
		}
		s = s[length:]
	}
	return n
}

// nextPart measures the word, number, digest or other thing that s begins with.
func nextPart(s string) (length int, isReadable bool) {
	const shortestDigest, shortestNumber = 12, 4
	if n := inHex.prefix(s); n >= shortestDigest {
		return n, true
	}
	if n := inDigits.prefix(s); n > 0 {
		return n, n >= shortestNumber
	}
	if !inUpper[s[0]] && !inLower[s[0]] {
		return 1, false
	}
	n := 1 + inLower.prefix(s[1:])
	if !isPronounceable(s[:n]) {
		return n, false
	}
	if n < len(s) && isSeparator(s[n]) {
		n++
	}
	return n, true
}

var (
	inVowels      = alphabetOf("aeiouyAEIOU")
	inRareLetters = alphabetOf("jqxzJQXZ")
)

func isPronounceable(word string) bool {
	n := len(word)
	return n >= 3 && inVowels.count(word)*6 >= n && inRareLetters.count(word)*5 <= n
}

func isSeparator(c byte) bool { return c == '/' || c == '-' || c == '_' }

// directoryLength returns how much of the start of letters is a path of words,
// which stays readable whatever follows it.
func directoryLength(letters string) (length int) {
	const shortestRelative = 8
	absolute := strings.HasPrefix(letters, "/")
	if n, ok := nextPart(letters); !absolute && (!ok || !isSeparator(letters[n-1])) {
		return 0
	}
	inWords := 0
	for at := 0; at < len(letters); {
		n, ok := nextPart(letters[at:])
		at += n
		if !ok {
			continue
		}
		inWords += n
		if isSeparator(letters[at-1]) && inWords*3 >= at*2 && (absolute || at >= shortestRelative) {
			length = at
		}
	}
	return length
}

// decodeText returns the text that letters encode, if it is text. A long run
// may have been cut anywhere, so each of its four alignments is tried.
func decodeText(letters string) (text string, ok bool) {
	alignments := 1
	if len(letters) >= shortestFragment {
		alignments = 4
	}
	for start := range alignments {
		// An error leaves what was decoded before it, which is all but a last odd letter.
		data, _ := base64.RawStdEncoding.DecodeString(toStandard.Replace(letters[start:]))
		text = strings.ReplaceAll(string(data), "\x00", "") // as in UTF-16
		if text != "" && utf8.ValidString(text) && !strings.ContainsFunc(text, isBinary) {
			return text, true
		}
	}
	return "", false
}

var toStandard = strings.NewReplacer("-", "+", "_", "/")

func isBinary(r rune) bool { return unicode.IsControl(r) && !isBlank(byte(r)) }
