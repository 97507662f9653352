package rules

import (
	"path"
	"strings"
)

// The catalogue keeps its lists as strings of words, which read better than slices.

// listed reports whether word is in list, whose words are separated by single spaces.
func listed(list, word string) bool {
	if word == "" || strings.IndexByte(word, ' ') >= 0 {
		return false
	}
	for from := 0; ; {
		i := strings.Index(list[from:], word)
		if i < 0 {
			return false
		}
		start, end := from+i, from+i+len(word)
		if (start == 0 || list[start-1] == ' ') && (end == len(list) || list[end] == ' ') {
			return true
		}
		from = start + 1
	}
}

// A set is a list that is long, or on a hot path.
type set map[string]bool

func setOf(list string) set {
	s := set{}
	for word := range strings.FieldsSeq(list) {
		s[word] = true
	}
	return s
}

// mentions reports whether any word of list occurs in text.
func mentions(text, list string) bool {
	for word := range strings.SplitSeq(list, " ") {
		if strings.Contains(text, word) {
			return true
		}
	}
	return false
}

// within reports whether file is dir or lies beneath it.
func within(file, dir string) bool {
	rest, ok := strings.CutPrefix(file, dir)
	return ok && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}

// extension returns what follows the last dot in the last element of file.
func extension(file string) string { return strings.TrimPrefix(path.Ext(file), ".") }

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// parent returns what comes before the last slash in file, or "".
func parent(file string) string { return file[:max(strings.LastIndexByte(file, '/'), 0)] }
