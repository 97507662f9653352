package monitor

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentwatch/audit"
	"agentwatch/bpf"
	"agentwatch/internal/prompt"
)

const (
	// upkeepInterval is how often losses and the policy are looked at.
	upkeepInterval = 200 * time.Millisecond
	// stragglerDelay is how long the tree may outlive its roots unremarked.
	stragglerDelay = time.Second
)

func (m *Monitor) loop() error {
	var nextUpkeep, orphanedAt time.Time
	remarked := false
	if m.probes.Unreliable != nil {
		m.console.Warn(m.probes.Unreliable)
	}
	for {
		if err := m.turn(); err != nil {
			return err
		}
		now := time.Now()
		if now.After(nextUpkeep) {
			nextUpkeep = now.Add(upkeepInterval)
			m.reportLosses()
			m.refreshPolicy()
			m.resolver.Forget()
		}
		if m.liveRoots == 0 && !m.All {
			left := m.stragglers()
			if orphanedAt.IsZero() {
				orphanedAt = now
			}
			if len(left) == 0 {
				return nil
			}
			if !remarked && now.Sub(orphanedAt) > stragglerDelay {
				remarked = true
				m.console.Say("the agent has exited; still watching what it left running, until Ctrl-C: " + m.nameSome(left))
			}
		}
		if m.ending {
			return nil
		}
		if err := m.probes.Events.Wait(upkeepInterval); err != nil {
			return err
		}
	}
}

// turn runs what was posted after every event that came before it.
func (m *Monitor) turn() error {
	m.mu.Lock()
	jobs := m.posted
	m.posted = nil
	m.mu.Unlock()

	err := m.probes.Events.Drain(m.handle)
	for _, job := range jobs {
		job()
	}
	return err
}

// post has the loop run a job, unless the session has ended.
func (m *Monitor) post(job func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	select {
	case <-m.stopped:
	default:
		m.posted = append(m.posted, job)
		m.probes.Events.Wake()
	}
}

// sync returns once the loop has handled every earlier event.
func (m *Monitor) sync() {
	done := make(chan struct{})
	m.post(func() { close(done) })
	select {
	case <-done:
	case <-m.stopped:
	}
}

func (m *Monitor) handle(event bpf.Event) {
	switch e := event.(type) {
	case *bpf.File:
		m.onFile(e)
	case *bpf.Fork:
		m.onFork(e)
	case *bpf.Exec:
		m.onExec(e)
	case *bpf.Exit:
		m.onExit(e)
	case *bpf.Connect:
		m.onConnect(e)
	case *bpf.Remount:
		m.resolver.Remounted(e)
	case *bpf.Unseen:
		m.onUnseen(e)
	}
}

// stragglers lists the processes that keep the session going. The kernel has
// the last word, since a fork's event may be lost or still in the ring.
func (m *Monitor) stragglers() (left []int) {
	for _, p := range m.processes {
		if !p.shared {
			left = append(left, p.pid)
		}
	}
	if len(left) > 0 {
		return left
	}
	members, err := m.probes.Tree.Members()
	m.fail(err)
	return slices.DeleteFunc(members, func(pid int) bool { return m.processes[pid] != nil })
}

// nameSome names the first few of these processes, and counts the rest.
func (m *Monitor) nameSome(pids []int) string {
	const most = 5
	var names []string
	for _, pid := range slices.Sorted(slices.Values(pids))[:min(len(pids), most)] {
		names = append(names, fmt.Sprintf("%s (%d)", cmp.Or(m.processes[pid], inspect(pid)).name(), pid))
	}
	if len(pids) > most {
		names = append(names, fmt.Sprintf("and %d more", len(pids)-most))
	}
	return strings.Join(names, ", ")
}

// finish judges what is still in the ring, with nobody left to ask.
func (m *Monitor) finish() error {
	m.ending = true
	var err error
	if m.gate != nil {
		m.denyQuestions(prompt.ByShutdown)
		err = m.probes.Holds.Disarm()
	}
	err = errors.Join(err, m.turn(), m.probes.Detach(), m.turn())
	m.reportLosses()
	m.writeSession(audit.Stop, m.tally.String(), nil)
	return err
}
