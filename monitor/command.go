package monitor

import (
	"cmp"
	"slices"

	"agentwatch/rules"
)

// What one process has done late, its whole command answers for. Otherwise a pool
// would replace each worker that is killed, and every new one would destroy a file.

// lineage returns p and the living processes above it, up to its root or agent.
func (m *Monitor) lineage(p *process) []*process {
	line := []*process{p}
	for !p.spared && p.parent != nil && !m.gone(p.parent) {
		p = p.parent
		line = append(line, p)
	}
	return line
}

// headOf returns the first process of the command that a late incident is part of.
//
// A known agent starts each command afresh. Under any other root, a process
// further up may itself be the agent, as under npx or timeout. There the command
// starts as the offending program, and grows if more offenders follow.
func (m *Monitor) headOf(in *incident) *process {
	line := m.lineage(in.process)
	top := len(line) - 1
	if top > 0 && line[top].spared && line[top].IsAgent() {
		return line[top-1]
	}

	head := 0
	for head < top && !line[head+1].spared && line[head+1].Process == in.process.Process {
		head++
	}
	head += in.process.owner.streak.extend(in, line[head:])
	if head < top && !line[head+1].spared && line[head+1].RunsLine() {
		head++
	}
	return line[head]
}

// family returns head and all beneath it that still live, parents first.
func (m *Monitor) family(head *process) (found []*process) {
	for _, p := range m.processes {
		if p.descendsFrom(head) && (!p.spared || p == head) {
			found = append(found, p)
		}
	}
	slices.SortFunc(found, func(a, b *process) int { return cmp.Compare(a.order, b.order) })
	return found
}

func (p *process) descendsFrom(head *process) bool {
	for p != nil && p != head {
		p = p.parent
	}
	return p != nil
}

// pause freezes a process until a question about its command has been answered.
func (m *Monitor) pause(p *process, question *ruling) {
	if !slices.Contains(p.pausedFor, question) {
		p.pausedFor = append(p.pausedFor, question)
		question.paused = append(question.paused, p)
		m.freeze(p)
	}
}

func (m *Monitor) pauseCommand(in *incident, question *ruling) {
	for _, p := range m.family(in.head) {
		m.pause(p, question)
	}
	m.probes.Events.Wake() // a fork that is still in the ring wakes nobody
}

// unpause lets go of what was frozen for a question, unless it has been killed.
func (m *Monitor) unpause(question *ruling) {
	for _, p := range question.paused {
		p.pausedFor = slices.DeleteFunc(p.pausedFor, func(r *ruling) bool { return r == question })
		m.resume(p)
	}
	question.paused = nil
}

// restrainChild treats a process that was forked in the nick of time as its parent.
func (m *Monitor) restrainChild(child *process) {
	if child.parent.refused {
		child.refused = m.gate.Refuse(child.pid, "")
		return
	}
	for _, question := range child.parent.pausedFor {
		m.pause(child, question)
	}
}

// endCommand kills the command of a late incident, and reports whether any of it
// was there to kill. The line goes to its first process, whose output the agent reads.
func (m *Monitor) endCommand(in *incident, line string) bool {
	ended := in.process.refused
	for _, p := range m.family(in.head) {
		if p.refused {
			ended = true
			continue
		}
		if in.action.Kind == rules.Write {
			m.freeze(p)
			p.refused = m.gate.WindDown(p.pid, line)
		} else {
			p.refused = m.gate.Refuse(p.pid, line)
		}
		if p.refused {
			ended, line = true, ""
		}
	}
	in.process.owner.streak.noteRefusal(in)
	m.probes.Events.Wake() // as for pauseCommand
	return ended
}

// refuseRestart refuses the next turn of a root shell's loop, whose last turns were refused too late.
func (m *Monitor) refuseRestart(in *incident) bool {
	s := &in.process.owner.streak
	if !in.topLevel || !s.isRestart(in) {
		return false
	}
	in.finding = s.refusal.finding
	in.record.Level, in.record.Rule, in.record.Reason = s.refusal.record.Level, in.finding.Rule, in.finding.Reason
	m.carryOut(in, s.refusal.record.Status, s.refusal.record.DecidedBy)
	return true
}
