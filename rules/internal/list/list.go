// Package list searches lists that are written as words with single spaces
// between them, which read better in long tables than slices do.
package list

import "strings"

// Has reports whether word is in list, whose words are separated by single spaces.
func Has(list, word string) bool {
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

// A Set is a list that is long, or on a hot path.
type Set map[string]bool

// SetOf returns the words of list, which may have any white space between them.
func SetOf(list string) Set {
	s := Set{}
	for word := range strings.FieldsSeq(list) {
		s[word] = true
	}
	return s
}

// Mentions reports whether any word of list occurs in text.
func Mentions(text, list string) bool {
	for word := range strings.SplitSeq(list, " ") {
		if strings.Contains(text, word) {
			return true
		}
	}
	return false
}

// Starts reports whether text starts with any of the listed prefixes.
func Starts(text, prefixes string) bool {
	for prefix := range strings.SplitSeq(prefixes, " ") {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

// Ends reports whether text ends with any of the listed suffixes.
func Ends(text, suffixes string) bool {
	for suffix := range strings.SplitSeq(suffixes, " ") {
		if strings.HasSuffix(text, suffix) {
			return true
		}
	}
	return false
}
