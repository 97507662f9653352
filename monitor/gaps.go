package monitor

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"agentwatch/audit"
	"agentwatch/bpf"
)

// reportLosses logs what the kernel could not deliver, and repairs what it can.
func (m *Monitor) reportLosses() {
	losses, err := m.probes.Losses()
	before := m.losses
	if m.fail(err); err != nil || losses == before {
		return
	}
	m.losses = losses

	const ringFull = "events came faster than they could be logged"
	m.gap(losses.Commands-before.Commands, "execs and exits", ringFull)
	m.gap(losses.Files-before.Files, "file operations", ringFull)
	m.gap(losses.Connects-before.Connects, "connections", ringFull)
	m.gap(losses.Notices-before.Notices, "notices of unseen file operations", ringFull)
	m.gap(losses.Processes-before.Processes, "processes, with all that they did", "the tree is full")
	m.gap(losses.Skipped-before.Skipped, "events, of this tree or of other processes", "the kernel skipped a busy probe")
	if m.recorder != nil {
		m.recorder.Lost()
	}
	if losses.Skipped > before.Skipped { // it may have been a fork's
		m.fail(m.adoptBelow(slices.Collect(maps.Keys(m.processes))...))
	}
	m.fail(m.reconcile())
}

func (m *Monitor) gap(lost uint64, what, why string) {
	if lost == 0 {
		return
	}
	record := ownRecord(audit.Gap, audit.Lost, fmt.Sprint(lost, " ", what))
	record.Count, record.Reason = lost, why
	m.write(&record)
	m.console.Warn(fmt.Errorf("lost %s: %s", record.Target, why))
}

func (m *Monitor) onUnseen(e *bpf.Unseen) {
	p := m.process(e.PID)
	record := m.record(p, &e.Header, audit.Gap, audit.Lost, fmt.Sprintf("file operations of %s (%d)", p.name(), p.pid))
	record.Reason = "it uses " + e.Through
	m.write(&record)
	m.console.Warn(fmt.Errorf("cannot see the %s: %s", record.Target, record.Reason))
}

// reconcile brings the table of processes back in line with the kernel's, and
// judges the held ones whose events were lost. Each list is taken before the
// ring is drained, so that an event on its way is not mistaken for a lost one.
func (m *Monitor) reconcile() error {
	members, membersErr := m.probes.Tree.Members()
	known := slices.Collect(maps.Values(m.processes))
	held, heldErr := m.probes.Holds.Unannounced()
	if err := errors.Join(membersErr, heldErr, m.probes.Events.Drain(m.handle)); err != nil {
		return err
	}

	slices.Sort(members)
	for _, p := range known {
		p.judgedOpens = nil
		if _, member := slices.BinarySearch(members, p.pid); !member && !m.gone(p) {
			m.forget(p)
		}
	}
	for _, pid := range members {
		if _, alive := livingProcess(pid); !alive && m.losses.Skipped > 0 {
			m.probes.Tree.Drop(pid) // the probe that was skipped may have been its exit's
			if p := m.processes[pid]; p != nil {
				m.forget(p)
			}
		} else if m.processes[pid] == nil && m.probes.Tree.Contains(pid) {
			m.process(pid)
		}
	}
	for pid, hold := range held {
		if !hold.AtExec {
			m.refuseUnjudged(m.process(pid))
		} else if p := inspect(pid); m.probes.Tree.Contains(pid) {
			exec := &bpf.Exec{Header: *p.header(), Exe: bpf.Place{Dir: p.Exe}, Cwd: bpf.Place{Dir: p.cwd}, Argv: p.Argv}
			exec.Held = true
			m.onExec(exec)
		}
	}
	return nil
}

func (m *Monitor) refuseUnjudged(p *process) {
	record := m.record(p, p.header(), audit.Gap, audit.Lost, fmt.Sprintf("a deletion by %s (%d)", p.name(), p.pid))
	record.Reason = "a deletion outside the workspace was lost in a flood of events, and could not be judged"
	record.Status, record.DecidedBy, record.Late = audit.Blocked, byRule, true
	p.refused = m.gate.Refuse(p.pid, "agentwatch: refused: "+record.Reason)
	m.write(&record)
}
