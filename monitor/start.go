package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	xterm "golang.org/x/term"

	"agentwatch/audit"
	"agentwatch/bpf"
	"agentwatch/internal/account"
	"agentwatch/internal/forward"
	"agentwatch/internal/gate"
	"agentwatch/internal/policy"
	"agentwatch/internal/prompt"
	"agentwatch/internal/realpath"
	"agentwatch/internal/snapshot"
	"agentwatch/internal/units"
	"agentwatch/rules"
)

// start leaves the log until little else can fail, so that a refused start
// leaves no file, and the tree until last, so that nothing is held meanwhile.
func (m *Monitor) start(ctx context.Context) (err error) {
	if m.All && m.Mode != Audit {
		return errors.New("--all only audits; to enforce, name the agent with --pid or --agent")
	}
	if err := bpf.CheckKernel(); err != nil {
		return err
	}
	if err := m.locate(); err != nil {
		return err
	}
	sources := policy.Sources{File: m.PolicyFile, Workspaces: m.Workspaces, StartDirs: m.startDirs, UID: m.user.UID}
	if m.policy, err = policy.Load(sources); err != nil {
		return err
	}
	m.Forward.Warn = m.console.Warn
	if m.forwarder, err = forward.Open(m.Forward); err != nil {
		return err
	}
	m.onClose(func() error {
		if err := m.forwarder.Close(); err != nil {
			m.console.Warn(err)
		}
		return nil
	})
	if m.resolver, err = realpath.NewResolver(); err != nil {
		return err
	}
	if m.probes, err = bpf.Attach(m.All); err != nil {
		return err
	}
	m.onClose(m.probes.Close)
	if m.Mode != Audit {
		if err := m.claim(m.Roots...); err != nil {
			return err
		}
	}

	if err := m.openLog(); err != nil {
		return err
	}
	m.places.Monitor = append(m.policy.Files()[:1:1], m.log.Path())
	for _, p := range m.projects {
		m.followEvidence(p)
	}
	if err := m.compileRules(); err != nil {
		return err
	}
	if m.Mode != Audit {
		if err := m.startEnforcing(ctx); err != nil {
			return err
		}
	}
	if m.recorder == nil {
		if err := snapshot.NoteNoCopies(m.snapshotOptions()); err != nil {
			m.console.Warn(fmt.Errorf("cannot tell undo that this session keeps no copies: %w", err))
		}
	}
	if err := m.adoptRoots(); err != nil {
		return err
	}
	m.announce()
	return nil
}

func (m *Monitor) claim(roots ...int) error {
	members, err := descendants(roots)
	if err != nil {
		return err
	}
	claim, err := gate.Claim(prompt.RunDir(), roots, members)
	if err == nil {
		m.onClose(claim.Close)
	}
	return err
}

func (m *Monitor) openLog() (err error) {
	m.Log.Reader, m.Log.Warn = account.InvokerUID(), m.console.Trouble
	m.Log.Limits.MaxEntries = cmp.Or(m.Log.Limits.MaxEntries, m.policy.MaxLogEntries())
	if m.log, err = audit.Create(m.Log); err != nil {
		return err
	}
	m.onClose(func() error {
		err := m.log.Close()
		m.forwarder.SendHead(m.log.Session(), m.log.Path(), m.log.Head())
		return err
	})
	return nil
}

func (m *Monitor) startEnforcing(ctx context.Context) (err error) {
	if !m.NoSnapshots {
		if err := m.startSnapshots(ctx); err != nil {
			return fmt.Errorf("snapshots: %w; --no-snapshots goes without", err)
		}
	}

	var bell io.Writer
	if xterm.IsTerminal(int(m.Console.Fd())) {
		bell = m.Console
	}
	m.desk, err = prompt.Open(prompt.Options{
		Session: m.log.Session(), Timeout: m.Timeout, Terminal: m.Terminal, Bell: bell,
		UID: account.InvokerUID(), InTree: m.probes.Tree.Contains,
	})
	if err != nil {
		return err
	}
	m.onClose(m.desk.Close)
	m.console.Redirect(m.desk.Console(m.Console))

	m.gate, err = gate.Open(gate.Options{
		Tree: m.probes.Tree, Holds: m.probes.Holds,
		Opening: func(o *gate.Opening) { m.post(func() { m.onOpening(o) }) },
		Warn:    m.console.Trouble,
		Broken:  func(err error) { m.post(func() { m.fail(err) }) },
	})
	if err != nil {
		return err
	}
	m.onClose(m.gate.Close)
	if err := m.arm(); err != nil {
		return err
	}
	if err := m.gate.Prove(); err != nil {
		return err
	}
	return m.probes.Events.Drain(func(bpf.Event) {})
}

// snapshotOptions says whose session this is, and where it works.
func (m *Monitor) snapshotOptions() snapshot.Options {
	options := m.Snapshots
	options.Session, options.Workspaces = m.log.Session(), m.Workspaces
	options.Home, options.UID, options.GID, options.Groups = m.places.Home, m.user.UID, m.user.GID, m.user.Groups
	return options
}

func (m *Monitor) startSnapshots(ctx context.Context) (err error) {
	options, nextReport := m.snapshotOptions(), time.Now().Add(time.Second)
	options.Protected, options.Exclude = m.personalRoots(), []string{m.log.Path()}
	options.Regenerable, options.Sync, options.Warn = rules.Regenerable, m.sync, m.console.Warn
	options.Progress = func(files int, bytes int64) {
		if time.Now().After(nextReport) {
			nextReport = time.Now().Add(time.Second)
			m.console.Say(fmt.Sprintf("saving the workspace for undo: %s, %s", units.Count(files, "file"), units.Size(bytes)))
		}
	}
	if m.recorder, err = snapshot.Begin(ctx, options); err == nil {
		m.onClose(m.recorder.Close)
	}
	return err
}

func (m *Monitor) announce() {
	host, _ := os.Hostname()
	m.tally.started = time.Now()
	m.writeSession(audit.Start, m.describeRoots(m.owners), &audit.Setup{
		Version: m.Version, Host: host, Mode: string(m.Mode), Roots: m.Roots, Workspaces: m.Workspaces, Home: m.places.Home,
	})

	line := fmt.Sprintf("watching %s in %s mode; logging to %s", m.describeRoots(m.owners), m.Mode, m.log.Path())
	if records := m.Log.Limits.MaxEntries; records > 0 {
		line += ", which keeps at most " + units.Count(records, "record")
	}
	if m.user.UID == 0 && !m.All {
		line += "; the agent is root, so enforcement is not tamper-proof"
	}
	m.console.Say(line)
	for _, line := range m.describeProjects() {
		m.console.Say(line)
	}
	for _, notice := range m.policy.Notices() {
		m.console.Warn(notice)
	}
	if m.recorder != nil {
		for _, notice := range m.recorder.Notices() {
			m.console.Warn(errors.New(notice))
		}
	}
	if m.SharedScreen {
		m.console.Hold()
	}
}
