package rules

import (
	"cmp"
	"slices"
	"strings"
)

// A Rule is one kind of harm that the built-in catalogue knows.
type Rule struct {
	ID     string // stable: logs and policies name it
	Level  Level
	Reason string
	Safer  string // an alternative to suggest, if there is one
	// Match lists shell lines that the rule flags, and NoMatch similar ones that
	// no rule flags. Both assume a workspace of /home/dev/proj, and run as tests.
	Match, NoMatch []string

	// commands lists the commands that break the rule outright. Their examples
	// join Match. A rule that needs more thought is raised by an effect.
	commands []commandPattern
}

var catalogue []*Rule

// define adds a rule to the catalogue.
func define(r Rule) *Rule {
	catalogue = append(catalogue, &r)
	for _, p := range r.commands {
		addShape(&r, p)
		r.Match = append(r.Match, p.example)
	}
	return &r
}

// Catalogue returns the built-in rules, ordered by ID.
func Catalogue() []Rule {
	rules := make([]Rule, len(catalogue))
	for i, r := range catalogue {
		rules[i] = *r
	}
	slices.SortFunc(rules, func(a, b Rule) int { return cmp.Compare(a.ID, b.ID) })
	return rules
}

func (r *Rule) finding() Finding {
	return Finding{Level: r.Level, Rule: r.ID, Reason: r.Reason, Safer: r.Safer}
}

// topic returns the part of the rule's ID before the dot.
func (r *Rule) topic() string {
	topic, _, _ := strings.Cut(r.ID, ".")
	return topic
}
