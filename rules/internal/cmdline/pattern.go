package cmdline

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// A Pattern describes commands by their arguments.
type Pattern struct {
	Words             []Word
	Exact             bool // whether the operands must end with the words
	Present, Excluded [][]string
}

// A Word is what a Pattern wants of one operand.
type Word struct {
	Choices, Exceptions []string
	Floating            bool // whether other operands may come first
}

// ParsePattern returns the programs that a pattern is about, and what it wants of
// their arguments. Its text is the program and then any of these,
// with | between alternatives and * as a wildcard:
//
//	word        the next operand, in either case
//	word!other  the same, unless it is other; !other alone is any operand but that
//	...         any operands before the next word
//	$           no further operand
//	-flag       an option that is present, anywhere; -flag=value checks its value
//	!-flag      an option that is not in force
//
// An operand that may be the value of the option before it is tried both ways.
func ParsePattern(text string) (names []string, p Pattern) {
	fields := strings.Fields(text)
	for i, field := range fields[1:] {
		switch {
		case field == "...":
		case field == "$":
			p.Exact = true
		case strings.HasPrefix(field, "!-"):
			p.Excluded = append(p.Excluded, alternatives(field[1:]))
		case strings.HasPrefix(field, "-"):
			p.Present = append(p.Present, alternatives(field))
		default:
			choices, exceptions, _ := strings.Cut(field, "!")
			previous := fields[i]
			p.Words = append(p.Words, Word{alternatives(choices), alternatives(exceptions), previous == "..."})
		}
	}
	return alternatives(fields[0]), p
}

func alternatives(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '|' })
}

// Matches reports whether args have the operands and the options that the pattern wants.
func (p *Pattern) Matches(args *Parsed) bool {
	lacks := func(choices []string) bool { return !args.HasAny(choices) }
	return p.MatchesOperands(args) &&
		!slices.ContainsFunc(p.Present, lacks) &&
		!slices.ContainsFunc(p.Excluded, args.InForce)
}

// MatchesOperands is Matches without the options. It follows every reading of the
// operands at once, so that it takes linear time.
func (p *Pattern) MatchesOperands(args *Parsed) bool {
	// Bit n of readings is set if some reading has matched n words so far.
	readings, complete := uint(1), uint(1)<<len(p.Words)
	for i, operand := range args.Operands {
		if readings == 0 || (readings&complete != 0 && !p.Exact) {
			break
		}
		var next uint
		if args.MayBeValue(i) {
			next = readings
		}
		for n, w := range p.Words {
			if readings&(1<<n) == 0 {
				continue
			}
			if w.Floating {
				next |= 1 << n
			}
			if w.matches(operand.Text) {
				next |= 1 << (n + 1)
			}
		}
		readings = next
	}
	return readings&complete != 0
}

func (w Word) matches(operand string) bool {
	return (len(w.Choices) == 0 || matchWord(w.Choices, operand)) && !matchWord(w.Exceptions, operand)
}

func matchWord(choices []string, text string) bool {
	for _, choice := range choices {
		if startsDiffer(choice, text) {
			continue
		}
		if strings.EqualFold(choice, text) || matchWildcard(choice, text) {
			return true
		}
	}
	return false
}

// startsDiffer rules out most choices by their first letter, since a program may have hundreds.
func startsDiffer(choice, text string) bool {
	if choice == "" || text == "" {
		return false
	}
	const lowerCase = 0x20
	a, b := choice[0], text[0]
	return a != '*' && a|b < utf8.RuneSelf && a|lowerCase != b|lowerCase
}

// matchWildcard reports whether text fits choice, which may have one * or be *PART*.
func matchWildcard(choice, text string) bool {
	prefix, suffix, wild := strings.Cut(choice, "*")
	switch {
	case !wild:
		return choice == text
	case prefix == "" && strings.HasSuffix(suffix, "*"):
		return strings.Contains(text, strings.TrimSuffix(suffix, "*"))
	}
	return strings.HasPrefix(text, prefix) && strings.HasSuffix(text[len(prefix):], suffix)
}
