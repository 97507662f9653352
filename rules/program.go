package rules

import (
	"path"
	"strings"
)

// A program is what the catalogue knows of one command.
type program struct {
	// valued lists the options that take a value.
	valued string
	// ordered is set if options end at the first operand, as a wrapper's do.
	ordered bool
	// oneDash is set if -name is one option, rather than four.
	oneDash bool
	// effect says what a call does. It may be nil.
	effect func(*call)

	// passive is set if effect can do no worse than read a file.
	passive bool
	// discloses is set if it shows, copies or sends any file that it is given.
	discloses bool
	// interprets is set if it runs scripts, and code lists the options that give it one inline.
	interprets bool
	code       string

	shapes []shape
	acts   bool // whether it can do worse than read a file
}

func (p *program) isShell() bool { return p.valued == shellOptions }

var programs = map[string]*program{}

// describe adds programs that behave alike to the catalogue. Each is described once.
func describe(names string, p program) {
	for name := range strings.FieldsSeq(names) {
		known := programNamed(name)
		shapes := known.shapes
		*known = p
		known.shapes, known.acts = shapes, len(shapes) > 0 || p.effect != nil && !p.passive
	}
}

func programNamed(name string) *program {
	if programs[name] == nil {
		programs[name] = new(program)
	}
	return programs[name]
}

// multiCall executables decide what to do by the name that they are called by.
var multiCall = setOf("busybox toybox coreutils claude.exe claude codex xtables-nft-multi xtables-legacy-multi kmod lvm")

// canonicalName returns the catalogue's name for an executable, which may carry
// a version (python3.11) or a variant (mkfs.ext4, nc.openbsd).
func canonicalName(name string) string {
	if programs[name] != nil {
		return name
	}
	if stem := strings.TrimRight(name, "0123456789."); programs[stem] != nil {
		return stem
	}
	if stem, variant, _ := strings.Cut(name, "."); stem == "mkfs" || listed("openbsd traditional basic tiny real", variant) {
		return stem
	}
	return name
}

// scriptName returns the known program that script is, or "". A project's own
// reboot.py is not reboot.
func scriptName(script string) string {
	name := path.Base(script)
	if mentions(script, "/node_modules/ /.yarn/ /corepack/ /google-cloud-sdk/ /share/nodejs/") && name != "manage.py" {
		name = strings.TrimSuffix(ProgramKey(name), "-cli")
	}
	if name = canonicalName(name); programs[name] == nil && !runners[name] || listed(shells, name) {
		return ""
	}
	return name
}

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
