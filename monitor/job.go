package monitor

import (
	"cmp"
	"slices"

	"agentwatch/internal/launch"
	"agentwatch/rules"
)

// A job is the processes that carry out one command together. What any of them
// has done late, they all answer for: otherwise a pool would replace each worker
// that is killed, and every new one would destroy one more file.
//
// It is usually a whole action. It is less where a program inside an action takes
// command after command, as an interactive shell does, and must outlive a refusal.
type job struct {
	deleted deletions
	// questions counts its late incidents that wait for an answer.
	questions int
	// ended is set once a refusal has killed it.
	ended bool
}

// deletions counts the files deleted that were older than the session.
type deletions struct{ inside, outside int }

// startJob makes p the first process of a new job.
func (p *process) startJob() {
	p.job = new(job)
	p.deleted = &p.job.deleted
}

// joinJobOf puts a new process in its parent's job, unless it starts one.
func (p *process) joinJobOf(parent *process) {
	if parent.forksCommands() && !parent.job.ended {
		p.startJob()
	} else {
		p.job, p.deleted = parent.job, parent.deleted
	}
}

// forksCommands reports whether each child of p is a command of its own.
func (p *process) forksCommands() bool {
	return (p.spared && !p.isPlainCommand()) || p.ReadsCommands()
}

// isPlainCommand reports whether p is a root that cannot be an agent, since it is
// no shell and has never connected to a model.
func (p *process) isPlainCommand() bool {
	return p.root && p.Starting && !p.IsAgent() && !observesStops(p.Process) && !launch.Is(p.Argv)
}

// startsJob reports whether the program that p has just become is a new command.
func (p *process) startsJob(topLevel bool) bool {
	if p.spared || (topLevel && observesStops(p.Process)) {
		return true
	}
	by := p.Parent
	// An agent that is not known by name can be anywhere below a root, as under npx.
	mayBeAgent := !by.Starting && !observesStops(by) && !beneathAgent(p.Process)
	return mayBeAgent || slices.Contains([]string{"tmux", "screen"}, programKey(by))
}

// members returns a job's processes, parents first.
func (m *Monitor) members(j *job) (found []*process) {
	for _, p := range m.processes {
		if p.job == j {
			found = append(found, p)
		}
	}
	slices.SortFunc(found, func(a, b *process) int { return cmp.Compare(a.order, b.order) })
	return found
}

// accomplices returns the processes that answer for a late incident. A root is
// among them only if it runs the others as a pool, or is the offending program.
func (m *Monitor) accomplices(in *incident) []*process {
	members := m.members(in.job)
	isPool := len(members) > 2
	return slices.DeleteFunc(members, func(p *process) bool {
		return p.spared && !isPool && p.Process != in.action.Process
	})
}

// pause freezes an incident's job until the question about it has been answered.
func (m *Monitor) pause(in *incident) {
	in.paused = true
	in.job.questions++
	if in.job.questions > 1 {
		return
	}
	for _, p := range m.accomplices(in) {
		m.freeze(p)
	}
	m.probes.Events.Wake() // a fork that is still in the ring wakes nobody
}

func (m *Monitor) unpause(j *job) {
	j.questions--
	if j.questions > 0 {
		return
	}
	for _, p := range m.members(j) {
		m.resume(p)
	}
}

// restrainChild treats a process that was forked in the nick of time as the rest of its job.
func (m *Monitor) restrainChild(p *process) {
	switch {
	case p.job.ended:
		p.refused = m.gate.Refuse(p.pid, "")
	case p.job.questions > 0:
		m.freeze(p)
	}
}

// endJob kills the job of a late incident, and reports whether any of it was
// there to kill. The line goes to its first process, whose output the agent reads.
func (m *Monitor) endJob(in *incident, line string) bool {
	for _, p := range m.accomplices(in) {
		if p.refused {
			continue
		}
		if in.action.Kind == rules.Write {
			m.freeze(p)
			p.refused = m.gate.WindDown(p.pid, line)
		} else {
			p.refused = m.gate.Refuse(p.pid, line)
		}
		if p.refused {
			in.job.ended, line = true, ""
		}
	}
	for _, p := range m.members(in.job) {
		if p.spared && !p.refused {
			p.startJob()
		}
	}
	m.probes.Events.Wake() // as for pause
	return in.job.ended || in.process.refused
}
