package rules

import (
	"cmp"
	"slices"

	"agentwatch/rules/internal/catalogue"
)

// A Rule is one kind of harm that the built-in catalogue knows.
type Rule struct {
	ID     string // stable: logs and policies name it
	Level  Level
	Reason string
	Safer  string // an alternative to suggest, if there is one
	// Match lists shell lines that the rule flags, and NoMatch similar ones that
	// no rule flags. Both assume a workspace of /home/dev/proj.
	Match, NoMatch []string
}

// Catalogue returns a copy of the built-in rules, ordered by ID.
func Catalogue() []Rule {
	rules := make([]Rule, len(catalogue.All))
	for i, r := range catalogue.All {
		rules[i] = Rule{
			ID: r.ID, Level: Level(r.Level), Reason: r.Reason, Safer: r.Safer,
			Match: r.Examples(), NoMatch: slices.Clone(r.NoMatch),
		}
	}
	slices.SortFunc(rules, func(a, b Rule) int { return cmp.Compare(a.ID, b.ID) })
	return rules
}

func findingOf(r *catalogue.Rule) Finding {
	return Finding{Level: Level(r.Level), Rule: r.ID, Reason: r.Reason, Safer: r.Safer}
}
