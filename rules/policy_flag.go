package rules

import (
	"errors"
	"fmt"
	"math/bits"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// A flaggedCommand is a regular expression to search for in commands. A policy
// can hold thousands, so most are ruled out by a text's trigrams, and are then
// never compiled.
type flaggedCommand struct {
	pattern    string
	size       int // about as many as its instructions
	needs      []need
	expression func() *regexp.Regexp
}

// A need is some literals, as their trigrams, of which every match holds one.
type need [][]trigram

func compileFlaggedCommand(e Entry) (flaggedCommand, error) {
	pattern := e.Text
	if e.Exact {
		pattern = "^" + regexp.QuoteMeta(pattern) + "$"
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return flaggedCommand{}, fmt.Errorf("%w (the syntax is RE2, which has no look-around or back-references)", err)
	}
	size := expressionSize(parsed)
	// Counted repeats let a few bytes cost megabytes, and the agent can write them.
	if size > maxPatternBytes {
		return flaggedCommand{}, errors.New("it repeats too much; use * or + in place of a large count")
	}
	compile := func() *regexp.Regexp { return regexp.MustCompile(pattern) } // only parsing can fail
	return flaggedCommand{pattern: pattern, size: size, needs: needsOf(parsed), expression: sync.OnceValue(compile)}, nil
}

func expressionSize(re *syntax.Regexp) int {
	size := 0
	for _, sub := range re.Sub {
		size += expressionSize(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune)
	case syntax.OpConcat:
		return size
	case syntax.OpRepeat:
		return size * max(re.Min, re.Max, 1)
	default:
		return size + 1
	}
}

func needsOf(re *syntax.Regexp) (needs []need) {
	switch re.Op {
	case syntax.OpLiteral:
		if literal := trigramsOf(string(re.Rune)); len(literal) > 0 {
			needs = []need{{literal}}
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range re.Sub {
			needs = append(needs, needsOf(sub)...)
		}
	case syntax.OpAlternate:
		var either need
		for _, sub := range re.Sub {
			ofSub := needsOf(sub)
			if len(ofSub) == 0 {
				return nil
			}
			either = append(either, ofSub[0]...)
		}
		needs = []need{either}
	default:
	}
	return needs
}

// foundIn reports whether the expression is found in text, whose trigrams are those of held.
func (c *flaggedCommand) foundIn(text string, held trigramSet, work *budget) bool {
	for _, literals := range c.needs {
		if !work.spend(len(literals)) || !slices.ContainsFunc(literals, held.mayHoldAll) {
			return false
		}
	}
	const setUp = 64 // as much as so many bytes of text
	return work.spend((len(text)+setUp)*c.size) && c.expression().MatchString(text)
}

// A trigram is a hash of three bytes in a row, whatever their case.
type trigram uint32

func trigramsOf(text string) []trigram {
	folded := strings.Map(foldCase, text)
	trigrams := make([]trigram, max(len(folded)-2, 0))
	for i := range trigrams {
		const scatter = 0x9E3779B1 // the golden ratio, which mixes into the high bits
		packed := uint32(folded[i])<<16 | uint32(folded[i+1])<<8 | uint32(folded[i+2])
		trigrams[i] = trigram(bits.Reverse32(packed * scatter))
	}
	return trigrams
}

// foldCase returns the same rune for all that (?i) takes to be equal.
func foldCase(r rune) rune {
	least := r
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		least = min(least, other)
	}
	return least
}

// A trigramSet is a Bloom filter, whose length is a power of two.
type trigramSet []bool

func trigramSetOf(text string) trigramSet {
	const slotsPerByte = 8
	set := make(trigramSet, 1<<bits.Len(uint(slotsPerByte*len(text))))
	for _, t := range trigramsOf(text) {
		set[int(t)&(len(set)-1)] = true
	}
	return set
}

func (set trigramSet) mayHoldAll(trigrams []trigram) bool {
	for _, t := range trigrams {
		if !set[int(t)&(len(set)-1)] {
			return false
		}
	}
	return true
}
