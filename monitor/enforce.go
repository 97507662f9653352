package monitor

import (
	"fmt"

	"agentwatch/audit"
	"agentwatch/internal/prompt"
	"agentwatch/internal/redact"
	"agentwatch/internal/term"
	"agentwatch/rules"
)

// carryOut acts on a verdict, and logs it. What is let go is in the file before
// it runs, and a refusal is there only once it has happened.
func (m *Monitor) carryOut(in *incident, status audit.Status, by string) {
	in.record.Status, in.record.DecidedBy = status, by
	if by != "" {
		in.record.Late = in.late()
	}
	if in.opening != nil && in.opening.Reported {
		if in.process.judgedOpens == nil {
			in.process.judgedOpens = map[int]bool{}
		}
		in.process.judgedOpens[in.thread] = true
	}

	refused := status == audit.Blocked || status == audit.Killed
	if refused {
		m.stop(in)
	}
	m.write(&in.record)
	if in.hold == atExec || by != "" {
		m.log.Flush()
	}
	if !refused {
		m.release(in)
	}
}

// catch stops a process that has acted, or makes its stop one that SIGCONT cannot end.
func (m *Monitor) catch(in *incident) {
	switch p := in.process; {
	case in.hold == atOpen:
	case p.spared && in.hold != atExec:
		m.gate.Park(p.pid, in.thread)
		p.restrained = true
	default:
		m.freeze(p)
	}
}

func (m *Monitor) freeze(p *process) {
	m.gate.Freeze(p.pid)
	p.restrained = true
}

// stop refuses an incident in whichever way is left.
func (m *Monitor) stop(in *incident) {
	p, r, line := in.process, &in.record, refusal(in)
	switch {
	case in.hold == atOpen:
		r.Error = "EPERM"
		if r.Status == audit.Killed && !p.spared && !in.finding.Quiet {
			p.refused = m.gate.Refuse(p.pid, line)
		} else if r.Status = audit.Blocked; r.Alert && !p.spared && !in.finding.Quiet {
			m.gate.Tell(p.pid, line)
		}
		in.opening.Answer(false)
		m.resume(p)

	// A root that has exec'd the command is that command, and no longer the agent.
	case p.spared && in.action.Kind != rules.Exec:
		r.Status = audit.Blocked
		if in.action.Kind == rules.Delete && !m.gone(p) {
			m.catch(in)
			m.gate.Muzzle(p.pid)
		} else {
			r.Status = audit.Warned
			m.resume(p)
		}

	case in.head != nil:
		if !m.endCommand(in, line) {
			r.Status = audit.Warned // it had all exited
		}

	case !p.refused && !m.gone(p):
		p.refused = m.gate.Refuse(p.pid, line)
	}
}

// refusal is the line that tells the agent why.
func refusal(in *incident) string {
	why := "refused"
	switch by := in.record.DecidedBy; {
	case by == prompt.ByTimeout:
		why = "refused, as nobody answered in time"
	case by == prompt.ByShutdown:
		why = "refused, as the monitor is stopping"
	case in.record.Status == audit.Killed:
		why = "killed"
	case by != byRule:
		why = "refused by the user"
	}
	line := fmt.Sprintf("agentwatch: %s: %s: %s.", why, term.Shorten(redact.Text(verb(in)+" "+in.subject()), 200), redact.Text(in.finding.Reason))
	if in.finding.Safer != "" {
		line += " Safer: " + in.finding.Safer
	}
	return term.Escape(line)
}

func verb(in *incident) string {
	if in.action.Kind == rules.Exec {
		return "run"
	}
	return string(in.record.Operation)
}

// killTree goes on until the tree is empty, since a process can fork until it dies.
func (m *Monitor) killTree() {
	killed := map[int]bool{}
	for more := true; more; {
		more = false
		members, err := m.probes.Tree.Members()
		m.fail(err)
		for _, pid := range members {
			if !killed[pid] {
				killed[pid], more = true, true
				m.gate.Refuse(pid, "")
			}
		}
	}
}
