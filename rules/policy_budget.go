package rules

import "agentwatch/rules/internal/catalogue"

// A budget is the work that applying a policy may still take, in steps of a few
// nanoseconds. The agent writes both its commands and its project's policy, so
// the product of their sizes needs a bound of its own.
type budget struct{ spent int }

const maxPolicySteps = 48 << 20

// spend reports whether there is room for so many steps. Once there is not, there never is.
func (b *budget) spend(steps int) bool {
	b.spent += steps
	return !b.exhausted()
}

func (b *budget) exhausted() bool { return b.spent > maxPolicySteps }

// unjudged is the finding when a budget ran out before every protection was
// tried.
func unjudged() Finding {
	f := findingOf(catalogue.CommandTooComplex)
	f.Reason = "is too long to be compared with all of the policy's entries"
	f.Safer = "split it into smaller commands, or shorten the policy"
	return f
}
