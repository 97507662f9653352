// Package stake says what a command would destroy, where that is cheap to know.
package stake

import (
	"context"
	"strings"
	"time"

	"agentwatch/internal/units"
)

const (
	// budget is how long a question is kept from the person while many files are counted.
	budget = 300 * time.Millisecond
	// fewFiles are counted past the budget, since a busy machine can take that long to find one.
	fewFiles = 100
	// patience is the most that a disk which does not answer is waited for.
	patience = 10 * time.Second
)

// A Scope is which of the files at a command's paths it can destroy.
type Scope uint8

// The scopes, which can be combined.
const (
	Changed   Scope = 1 << iota // tracked files, with whatever is not committed
	Untracked                   // ignored ones too
	All       Scope = 0xff
)

// Describe returns a phrase such as "1,204 files, 3 not in git", or "" if there
// are no files in scope at these absolute paths. When ctx ends, or the count has
// taken too long, it tells what it has found so far.
func Describe(ctx context.Context, paths []string, scope Scope) string {
	if len(paths) == 0 {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	counts, counted := map[status]int{}, 0
	began := time.Now()
	err := walkPatterns(ctx, paths, scope, func(f file) {
		counts[f.status]++
		counted++
		if counted > fewFiles && time.Since(began) > budget {
			cancel()
		}
	})
	return phrase(counts, scope, err == nil)
}

// phrase never gives the number of changed files as exact. The index does not
// say which of its entries differ from the last commit.
func phrase(counts map[status]int, scope Scope, complete bool) string {
	var parts []string
	add := func(bound string, n int, kind string) {
		switch {
		case n == 0:
		case len(parts) == 0:
			parts = append(parts, bound+units.Count(n, "file")+kind)
		default:
			parts = append(parts, bound+units.Number(n)+kind)
		}
	}
	const atLeast = "at least "
	var bound, untrackedBound string
	switch {
	case !complete:
		bound, untrackedBound = atLeast, atLeast
	case scope != All:
		untrackedBound = "up to " // only git clean -x takes the ignored ones
	}
	if scope == All || counts[unknown] > 0 {
		add(bound, counts[unknown]+counts[staged]+counts[changed]+counts[untracked], "")
	}
	add(atLeast, counts[changed], " with uncommitted changes")
	add(untrackedBound, counts[untracked], " not in git")
	switch {
	case !complete && len(parts) == 0:
		return "files that there was no time to count"
	case scope != All && counts[changed] == 0 && counts[staged] > 0:
		parts = append(parts, "any staged changes")
	}
	return strings.Join(parts, ", ")
}
