package monitor

import (
	"slices"
	"time"

	"agentwatch/rules"
)

const (
	// streakLength is how many offenders in a row show that something keeps starting them.
	streakLength = 3
	// streakPause is the quiet that ends a streak, or a burst of deletions.
	streakPause = 10 * time.Second
)

// A streak is late incidents of one kind that follow each other under one root.
type streak struct {
	kind      rules.Kind
	last      time.Time
	offenders int
	// shared is the lineage that they have in common.
	shared []*process
	latest *process
	// argv is what their topmost programs' arguments have in common; the rest are "".
	argv []string
	// refusal is the latest to have been refused, if any.
	refusal *incident
}

// extend adds an offender, given as its lineage. It returns the place in that of
// the process that keeps starting offenders, or 0 if there is none that may be killed.
func (s *streak) extend(in *incident, line []*process) int {
	top := len(line) - 1
	argv := line[max(top-1, 0)].Argv
	isAwaited := s.latest != nil && len(s.latest.pausedFor) > 0
	if s.kind != in.action.Kind || (in.record.Timestamp.Sub(s.last) > streakPause && !isAwaited) {
		*s = streak{kind: in.action.Kind, shared: slices.Clone(line), argv: slices.Clone(argv)}
	}
	s.last = in.record.Timestamp
	if s.latest != line[0] {
		s.latest = line[0]
		s.offenders++
	}

	// What starts offenders now need not be what started the first ones.
	starter := slices.IndexFunc(line, func(p *process) bool { return slices.Contains(s.shared, p) })
	if starter < 0 || (line[starter].spared && !startsDirectly(line[:starter+1])) {
		*s = streak{kind: s.kind, last: s.last, offenders: 1, shared: slices.Clone(line), latest: line[0], argv: slices.Clone(argv)}
		return 0
	}
	s.shared, s.argv = slices.Clone(line[starter:]), commonArguments(s.argv, argv)
	isRootShell := line[starter].spared && observesStops(line[starter].Process)
	if s.offenders < streakLength || isRootShell {
		return 0
	}
	return starter
}

// startsDirectly reports whether the last of a lineage started the first with no
// shell between, as a pool does its workers. An agent goes through one.
func startsDirectly(line []*process) bool {
	root := line[len(line)-1].Process
	for program := line[0].Process; program != nil && program != root; program = program.Parent {
		if observesStops(program) {
			return false
		}
	}
	return true
}

func commonArguments(common, argv []string) []string {
	if len(common) != len(argv) {
		return nil
	}
	for i := range common {
		if common[i] != argv[i] {
			common[i] = ""
		}
	}
	return common
}

func (s *streak) noteRefusal(in *incident) {
	if s.kind == in.action.Kind {
		s.refusal, s.last = new(*in), now()
	}
}

// isRestart reports whether an exec is one more of a refused streak's offenders.
func (s *streak) isRestart(in *incident) bool {
	argv := in.process.Argv
	if s.offenders < streakLength || s.refusal == nil || in.record.Timestamp.Sub(s.last) > streakPause {
		return false
	}
	matches := func(common, arg string) bool { return common == "" || common == arg }
	if len(s.argv) == 0 || s.argv[0] == "" || !slices.EqualFunc(s.argv, argv, matches) {
		return false
	}
	s.last = in.record.Timestamp
	return true
}

// A burst counts deletions that follow each other closely.
type burst struct {
	count int
	last  time.Time
}

// at returns the count, which a pause sets back to zero.
func (b *burst) at(when time.Time) *int {
	if when.Sub(b.last) > streakPause {
		b.count = 0
	}
	b.last = when
	return &b.count
}

// deletions counts the files deleted that were older than the session.
type deletions struct{ inside, outside int }
