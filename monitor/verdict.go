package monitor

import (
	"cmp"
	"slices"
	"time"

	"agentwatch/audit"
	"agentwatch/internal/gate"
	"agentwatch/rules"
)

// A hold is where a process waits while an incident is decided.
type hold uint8

const (
	unheld        hold = iota // it has acted, and runs on
	atExec                    // before its first instruction
	atOpen                    // inside the call
	afterDeletion             // stopped by the kernel as the call returned
	caught                    // frozen or parked after it acted
)

// An incident is one event on its way to the log.
type incident struct {
	process *process
	thread  int
	action  rules.Action
	finding rules.Finding
	record  audit.Record

	hold     hold
	opening  *gate.Opening // for atOpen
	topLevel bool
	failed   bool
}

func (in *incident) late() bool { return in.hold != atExec && in.hold != atOpen }

// subject is the command as the model wrote it, or the file.
func (in *incident) subject() string {
	if in.action.Kind == rules.Exec {
		if line, ok := rules.ModelLine(in.action.Process.Argv); ok {
			return line
		}
	}
	return in.record.Target
}

// A ruling is what was decided about a finding. It holds for whatever else in
// the same action that finding covers.
type ruling struct {
	finding rules.Finding
	// program is set for a ruling on a file, and is the only one that it binds.
	program string
	status  audit.Status // empty while a person is being asked
	by      string
	used    time.Time

	waiting  []*incident
	withdraw func()
}

const (
	maxRulings = 256 // per action

	// An agent's own process has no actions to tell apart, so pauses do.
	ownAnswerLife  = 2 * time.Second
	ownWarningLife = time.Minute
)

// decide is the one path from a finding to the gate and the log.
func (m *Monitor) decide(in *incident) {
	f := &in.finding
	if f.Level == rules.Safe {
		m.carryOut(in, audit.Allowed, "")
		return
	}
	r := &in.record
	r.Level, r.Rule, r.Reason, r.Pattern = audit.Level(f.Level.String()), f.Rule, f.Reason, f.Pattern
	if f.Exempt {
		if in.action.Kind == rules.Exec {
			in.process.action.add(in).status = audit.Allowlisted
		}
		m.carryOut(in, audit.Allowlisted, "")
		return
	}

	verdict := in.process.action.covering(in)
	if verdict == nil && in.failed {
		r.Alert = in.action.Kind == rules.Read
		if r.Alert && m.Mode == Audit {
			in.process.action.add(in).status = audit.Warned
		}
	}
	if in.failed {
		m.carryOut(in, audit.Warned, "")
		return
	}
	if verdict == nil {
		verdict, r.Alert = in.process.action.add(in), true
		m.rule(verdict, in)
	}
	if verdict.status == "" {
		m.await(verdict, in)
	} else {
		m.carryOut(in, verdict.status, verdict.by)
	}
}

// rule gives a new ruling its status, unless that is for a person to do.
func (m *Monitor) rule(verdict *ruling, in *incident) {
	response := m.Mode.respondTo(in.finding.Level)
	switch {
	case response == warn:
		verdict.status = audit.Warned
	case response == refuse || in.finding.Quiet:
		verdict.status, verdict.by = audit.Blocked, "rule"
	case response == kill:
		verdict.status, verdict.by = audit.Killed, "rule"
	}
}

func (a *action) add(in *incident) *ruling {
	verdict := &ruling{finding: in.finding, used: in.record.Timestamp}
	if in.action.Kind != rules.Exec {
		verdict.program = cmp.Or(in.process.Exe, "unknown")
	}
	if len(a.rulings) >= maxRulings {
		a.rulings = slices.Delete(a.rulings, 1, 2) // the first is usually about the whole line
	}
	a.rulings = append(a.rulings, verdict)
	return verdict
}

// covering returns the latest ruling that answers for an incident too. Of an
// outer action's, only those on a root's own command line can.
func (a *action) covering(in *incident) *ruling {
	for scope := a; scope != nil; scope = scope.outer {
		for _, verdict := range slices.Backward(scope.rulings) {
			if verdict.program != "" && (scope != a || !verdict.binds(in, scope)) {
				continue
			}
			if verdict.covers(in.finding) {
				verdict.used = in.record.Timestamp
				return verdict
			}
		}
	}
	return nil
}

func (r *ruling) covers(later rules.Finding) bool {
	if r.finding.Rule == rules.NewProgramRule || later.Rule == rules.NewProgramRule {
		return r.finding.Rule == later.Rule && r.finding.Reason == later.Reason
	}
	// A search's silent refusal must not answer for a read that deserves a question.
	return (later.Quiet || !r.finding.Quiet) && r.finding.Covers(later)
}

// binds reports whether a ruling on a file still holds for this program.
func (r *ruling) binds(in *incident, scope *action) bool {
	if r.status != audit.Warned && r.program != in.process.Exe {
		return false
	}
	if scope.number != 0 {
		return true
	}
	switch idle := in.record.Timestamp.Sub(r.used); r.status {
	case "":
		return true
	case audit.Warned:
		return idle < ownWarningLife
	case audit.Confirmed:
		return idle < ownAnswerLife
	default:
		// The agent gives up at a refusal, so its next try is a new one. What it
		// did before it could be stopped is not.
		return (r.by == "rule" || in.late()) && idle < ownAnswerLife
	}
}
