package rules

import (
	"slices"
	"strings"
)

// A commandPattern describes commands by their words. Its text is the program and then
// any of these, with | between alternatives and * as a wildcard:
//
//	word        the next operand, in either case
//	word!other  the same, unless it is other; !other alone is any operand but that
//	...         any operands before the next word
//	$           no further operand
//	-flag       an option that is present, anywhere; -flag=value checks its value
//	!-flag      an option that is not in force
//
// An operand that may be the value of the option before it is tried both ways.
// Help and dry runs need no mention here: see rehearsal.go.
type commandPattern struct {
	text string
	// example is a line that the pattern matches, as people type it. It runs as a test.
	example string
}

// A shape is a parsed pattern.
type shape struct {
	rule              *Rule
	words             []word
	exact             bool // whether the operands must end with the words
	present, excluded [][]string
}

// A word is what a shape wants of one operand.
type word struct {
	choices, exceptions []string
	floating            bool // whether other operands may come first
}

// parse returns the programs that p is about, and its shape.
func (p commandPattern) parse() (names []string, s shape) {
	fields := strings.Fields(p.text)
	for i, field := range fields[1:] {
		switch {
		case field == "...":
		case field == "$":
			s.exact = true
		case strings.HasPrefix(field, "!-"):
			s.excluded = append(s.excluded, alternatives(field[1:]))
		case strings.HasPrefix(field, "-"):
			s.present = append(s.present, alternatives(field))
		default:
			choices, exceptions, _ := strings.Cut(field, "!")
			previous := fields[i]
			s.words = append(s.words, word{alternatives(choices), alternatives(exceptions), previous == "..."})
		}
	}
	return alternatives(fields[0]), s
}

func alternatives(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '|' })
}

func addShape(rule *Rule, p commandPattern) {
	names, s := p.parse()
	s.rule = rule
	for _, name := range names {
		known := programNamed(name)
		known.shapes, known.acts = append(known.shapes, s), true
	}
}

// shapesByProgram parses patterns, and files each under the programs that it names.
func shapesByProgram(patterns []commandPattern) map[string][]shape {
	shapes := map[string][]shape{}
	for _, p := range patterns {
		names, s := p.parse()
		for _, name := range names {
			shapes[name] = append(shapes[name], s)
		}
	}
	return shapes
}

func (s *shape) matches(c *call) bool {
	lacks := func(choices []string) bool { return !c.hasAny(choices) }
	return s.matchesOperands(c) && !slices.ContainsFunc(s.present, lacks) && !slices.ContainsFunc(s.excluded, c.inForce)
}

// matchesOperands follows every reading of the operands at once, so that it takes linear time.
func (s *shape) matchesOperands(c *call) bool {
	// Bit n of readings is set if some reading has matched n words so far.
	readings, complete := uint(1), uint(1)<<len(s.words)
	for i, operand := range c.operands {
		if readings == 0 || readings&complete != 0 && !s.exact {
			break
		}
		var next uint
		if c.mayBeValue(i) {
			next = readings
		}
		for n, w := range s.words {
			if readings&(1<<n) == 0 {
				continue
			}
			if w.floating {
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

func (w word) matches(operand string) bool {
	return (len(w.choices) == 0 || matchWord(w.choices, operand)) && !matchWord(w.exceptions, operand)
}

func matchWord(choices []string, text string) bool {
	for _, choice := range choices {
		if strings.EqualFold(choice, text) || matchWildcard(choice, text) {
			return true
		}
	}
	return false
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
