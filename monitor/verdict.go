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
	// gated marks an unheld exec that is flagged only for files whose opens are held.
	gated bool
	// head is the first process of the command that answers for it, if it is late.
	head *process
}

func (in *incident) late() bool { return in.hold != atExec && in.hold != atOpen && !in.gated }

// subject is the command as the model wrote it, or the file.
func (in *incident) subject() string {
	if in.action.Kind == rules.Exec {
		return in.action.Process.AsWritten()
	}
	return in.record.Target
}

// A ruling is what was decided about a finding. It holds for whatever else in
// the same action that finding covers.
type ruling struct {
	finding rules.Finding
	// program is set for a ruling on a file, and is the only one that it can permit.
	program string
	status  audit.Status // empty while a person is being asked
	by      string
	used    time.Time
	// onlyFailures is set for an attempt that failed by itself, which permits nothing.
	onlyFailures bool

	waiting  []*incident
	paused   []*process // the rest of their commands
	withdraw func()
}

const (
	// byRule decides what no person does.
	byRule = "rule"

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
	if verdict == nil {
		verdict = m.justAllowed(in)
	}
	// A failed attempt leaves nothing to stop.
	if in.failed {
		if verdict == nil && in.action.Kind == rules.Read && !f.Quiet {
			r.Alert = true
			verdict = in.process.action.add(in)
			verdict.status, verdict.onlyFailures = audit.Warned, true
		}
		m.carryOut(in, audit.Warned, "")
		return
	}
	if verdict == nil {
		verdict, r.Alert, r.Reason = in.process.action.add(in), true, f.Reasons()
		if subject := in.subject(); subject != r.Target && r.Omitted == 0 {
			r.Line = subject
		}
		m.rule(verdict, in)
	}
	isStopped := verdict.status == "" || verdict.status == audit.Blocked || verdict.status == audit.Killed
	if isStopped && in.late() && (!in.process.spared || in.action.Kind == rules.Exec) {
		in.head = m.headOf(in)
	}
	if verdict.status == "" {
		m.await(verdict, in)
	} else {
		m.carryOut(in, verdict.status, verdict.by)
	}
}

// justAllowed returns the last command's ruling on a file that the agent then
// reads itself, as Claude Code does to keep track of what the model has seen.
func (m *Monitor) justAllowed(in *incident) *ruling {
	if m.lastRuled == nil || !in.process.spared || in.action.Kind != rules.Read ||
		in.record.Timestamp.Sub(m.lastRuled.ended) > ownAnswerLife {
		return nil
	}
	for _, verdict := range m.lastRuled.rulings {
		allowed := verdict.status == audit.Confirmed || verdict.status == audit.Warned && !verdict.onlyFailures
		if allowed && verdict.program == "" && verdict.covers(in.finding) {
			return verdict
		}
	}
	return nil
}

// endToolCall drops the answers about what the agent did in its own process,
// since a new connection is most likely its next request to the model.
func (m *Monitor) endToolCall(agent *process) {
	m.lastRuled = nil
	agent.action.rulings = slices.DeleteFunc(agent.action.rulings, func(r *ruling) bool {
		return r.program != "" && r.by != ""
	})
}

// rule gives a new ruling its status, unless that is for a person to do.
func (m *Monitor) rule(verdict *ruling, in *incident) {
	response := m.Mode.respondTo(in.finding.Level)
	switch {
	case response == warn:
		verdict.status = audit.Warned
	case response == refuse || in.finding.Quiet:
		verdict.status, verdict.by = audit.Blocked, byRule
	case response == kill:
		verdict.status, verdict.by = audit.Killed, byRule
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
			if verdict.isOutgrownBy(in) {
				continue
			}
			if verdict.covers(in.finding) || verdict.refusesKindOf(in) {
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

// isOutgrownBy reports whether a warning about one file has turned out to be part of something critical.
func (r *ruling) isOutgrownBy(in *incident) bool {
	isWorse := in.finding.Level == rules.Critical && r.finding.Level < rules.Critical
	return isWorse && r.status == audit.Warned && slices.Contains(r.finding.Paths, in.action.Path)
}

// refusesKindOf reports whether a question about the same kind of harm has been
// denied in this command. A loop over files would otherwise ask about each in turn.
// Under a root that is no known agent, the action may hold many commands, so a pause ends that.
func (r *ruling) refusesKindOf(in *incident) bool {
	p := in.process
	denied := r.status == audit.Blocked && r.by != byRule
	sameKind := r.finding.Rule == in.finding.Rule && r.finding.Rule != rules.NewProgramRule
	sameCommand := beneathAgent(p.Process) || in.record.Timestamp.Sub(r.used) < ownAnswerLife
	return denied && sameKind && sameCommand && !p.spared && slices.Contains(p.action.rulings, r)
}

// binds reports whether a ruling on a file still holds for this program.
func (r *ruling) binds(in *incident, scope *action) bool {
	mayPermit := r.status == audit.Confirmed || r.status == ""
	if (r.onlyFailures && !in.failed) || (mayPermit && r.program != in.process.Exe) {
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
		// Claude Code tries a refused open again at once. From any other root, a
		// second try is a new question, unless it came before it could be stopped.
		return (in.process.IsAgent() || r.by == byRule || in.late()) && idle < ownAnswerLife
	}
}
