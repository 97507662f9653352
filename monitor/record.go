package monitor

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"agentwatch/audit"
	"agentwatch/bpf"
	"agentwatch/internal/units"
)

func now() time.Time { return time.Now().UTC() }

// header stands in for the kernel's, for what the process is doing now.
func (p *process) header() *bpf.Header {
	return &bpf.Header{Time: now(), PID: p.pid, TID: p.pid, UID: p.uid}
}

// record starts a record of something harmless that a process did.
func (m *Monitor) record(p *process, h *bpf.Header, kind audit.Type, operation audit.Operation, target string) audit.Record {
	p.uid = h.UID
	r := audit.Record{
		Timestamp: h.Time, Type: kind, Operation: operation, Target: target, Action: p.action.number,
		Exe: p.Exe, PID: p.pid, PPID: p.ppid, UID: h.UID, Level: audit.Safe, Status: audit.Allowed,
	}
	if len(m.owners) > 1 {
		r.Root = p.owner.pid
	}
	if h.Errno != 0 {
		r.Error = unix.ErrnoName(h.Errno)
	}
	return r
}

// ownRecord starts a record of something that the monitor has to say.
func ownRecord(kind audit.Type, operation audit.Operation, target string) audit.Record {
	return audit.Record{
		Timestamp: now(), Type: kind, Operation: operation, Target: target,
		PID: os.Getpid(), PPID: os.Getppid(), UID: os.Getuid(), Level: audit.Safe, Status: audit.Allowed,
	}
}

func (m *Monitor) writeSession(operation audit.Operation, target string, setup *audit.Setup) {
	record := ownRecord(audit.Session, operation, target)
	record.Setup = setup
	m.write(&record)
}

func (m *Monitor) write(r *audit.Record) {
	m.log.Write(r)
	m.tally.add(r)
	if r.Alert || r.Type == audit.Gap {
		m.forwarder.Send(r)
	}
	if r.Alert {
		m.console.Alert(r)
	} else if m.Verbose && r.Operation == audit.Exec && r.Error == "" {
		m.console.Command(r)
	}
}

// A tally counts what a session has logged.
type tally struct {
	started                            time.Time
	programs, files, connects, refused int
	alerts, uncounted                  int
	lost                               uint64
}

func (t *tally) add(r *audit.Record) {
	switch {
	case r.Type == audit.File:
		t.files++
	case r.Operation == audit.Exec:
		t.programs++
	case r.Type == audit.Network:
		t.connects++
	case r.Type == audit.Gap && r.Count == 0:
		t.uncounted++
	case r.Type == audit.Gap:
		t.lost += r.Count
	}
	if r.Alert {
		t.alerts++
		if r.Status == audit.Blocked || r.Status == audit.Killed {
			t.refused++
		}
	}
}

func (t *tally) String() string {
	text := fmt.Sprintf("%s, %s, %s, %s", units.Count(t.programs, "program")+" run",
		units.Count(t.files, "file operation"), units.Count(t.connects, "connection"),
		units.Count(t.alerts, "alert"))
	if t.refused > 0 {
		text += fmt.Sprintf(" (%d refused)", t.refused)
	}
	var missing []string
	if t.lost > 0 {
		missing = append(missing, units.Count(t.lost, "event")+" not recorded")
	}
	if t.uncounted > 0 {
		missing = append(missing, units.Count(t.uncounted, "gap")+" of unknown size")
	}
	return text + "; " + cmp.Or(strings.Join(missing, ", "), "every event recorded")
}

func (m *Monitor) summary() []string {
	m.tally.lost += m.log.Lost()
	return []string{
		fmt.Sprintf("stopped after %s: %s", time.Since(m.tally.started).Round(time.Second), &m.tally),
		fmt.Sprintf("log %s, chain head %s", m.log.Path(), m.log.Head()),
	}
}
