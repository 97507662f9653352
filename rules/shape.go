package rules

import "strings"

// A shape describes commands by their words. Its text is the program and then
// any of these, with | between alternatives:
//
//	word    the next operand; * is a wildcard, and case is ignored
//	...     any operands before the next word
//	-flag   an option that is present, anywhere; -flag=value checks its value
//	!-flag  an option that is absent
//	!word   a word that no operand is
//
// No shape matches a call that only asks for help or for a dry run.
type shape struct {
	rule              *Rule
	words, never      [][]string // a nil word is ...
	present, excluded [][]string
}

func addShape(rule *Rule, text string) {
	fields := strings.Fields(text)
	p := shape{rule: rule}
	for _, field := range fields[1:] {
		choices := strings.Split(strings.TrimPrefix(field, "!"), "|")
		switch {
		case field == "...":
			p.words = append(p.words, nil)
		case strings.HasPrefix(field, "!-"):
			p.excluded = append(p.excluded, choices)
		case field[0] == '!':
			p.never = append(p.never, choices)
		case field[0] == '-':
			p.present = append(p.present, choices)
		default:
			p.words = append(p.words, choices)
		}
	}
	for name := range strings.SplitSeq(fields[0], "|") {
		known := programNamed(name)
		known.shapes, known.acts = append(known.shapes, p), true
	}
}

func (p *shape) matches(c *call) bool {
	if !matchWords(p.words, c.operands) {
		return false
	}
	for _, choices := range p.present {
		if !c.hasAny(choices) {
			return false
		}
	}
	for _, choices := range p.excluded {
		if c.hasAny(choices) {
			return false
		}
	}
	for _, choices := range p.never {
		if matchWords([][]string{nil, choices}, c.operands) {
			return false
		}
	}
	return !c.rehearses()
}

func matchWords(words [][]string, operands []value) bool {
	skipping := false
	for _, choices := range words {
		if choices == nil {
			skipping = true
			continue
		}
		for skipping && len(operands) > 0 && !matchWord(choices, operands[0].Text) {
			operands = operands[1:]
		}
		if len(operands) == 0 || !matchWord(choices, operands[0].Text) {
			return false
		}
		operands, skipping = operands[1:], false
	}
	return true
}

func matchWord(choices []string, word string) bool {
	for _, choice := range choices {
		prefix, suffix, wild := strings.Cut(choice, "*")
		switch {
		case !wild && strings.EqualFold(choice, word):
			return true
		case !wild:
		case prefix == "" && strings.HasSuffix(suffix, "*"):
			if strings.Contains(word, strings.TrimSuffix(suffix, "*")) {
				return true
			}
		case strings.HasPrefix(word, prefix) && strings.HasSuffix(word[len(prefix):], suffix):
			return true
		}
	}
	return false
}
