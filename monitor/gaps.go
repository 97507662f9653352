package monitor

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/prometheus/procfs"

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
// judges the held ones whose events were lost. The lists are taken between two
// drains of the ring. The first brings in every process whose exit was lost, and
// the second keeps an event on its way from being mistaken for a lost one.
func (m *Monitor) reconcile() error {
	if err := m.probes.Events.Drain(m.handle); err != nil {
		return err
	}
	known := slices.Collect(maps.Values(m.processes))
	members, membersErr := m.probes.Tree.Members()
	held, heldErr := m.probes.Holds.Unannounced()
	m.dropEnded(members)
	departed := slices.DeleteFunc(slices.Clone(known), func(p *process) bool { return m.probes.Tree.Contains(p.pid) })
	if err := errors.Join(membersErr, heldErr, m.probes.Events.Drain(m.handle)); err != nil {
		return err
	}

	for _, p := range known {
		p.judgedOpens = nil
	}
	for _, p := range departed {
		if !m.gone(p) {
			m.forget(p)
		}
	}
	for _, pid := range members {
		if m.processes[pid] == nil && m.probes.Tree.Contains(pid) {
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

// dropEnded takes out of the tree the members whose exit the kernel skipped.
func (m *Monitor) dropEnded(members []int) {
	if m.losses.Skipped == 0 {
		return
	}
	for _, pid := range members {
		if hasEnded(pid) {
			m.probes.Tree.Drop(pid)
		}
	}
}

// hasEnded reports whether a process is past its exit's tracepoint.
func hasEnded(pid int) bool {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return true
	}
	stat, err := process.Stat()
	return err != nil || stat.State == "Z" && stat.NumThreads == 1
}

func (m *Monitor) refuseUnjudged(p *process) {
	record := m.record(p, p.header(), audit.Gap, audit.Lost, fmt.Sprintf("a deletion by %s (%d)", p.name(), p.pid))
	record.Reason = "a deletion outside the workspace was lost in a flood of events, and could not be judged"
	record.Status, record.DecidedBy, record.Late = audit.Blocked, byRule, true
	p.refused = m.gate.Refuse(p.pid, "agentwatch: refused: "+record.Reason)
	m.write(&record)
}
