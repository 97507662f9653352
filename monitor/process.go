package monitor

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"agentwatch/bpf"
	"agentwatch/internal/gate"
	"agentwatch/internal/launch"
	"agentwatch/internal/shell"
	"agentwatch/rules"
)

// maxAncestry bounds the dead programs that a live one keeps in memory.
const maxAncestry = 64

// A process is a living member of the tree.
type process struct {
	*rules.Process // its program; shared with its parent until it execs
	pid, ppid      int
	uid            int
	cwd            string // as of its exec
	command        string // Argv, quoted
	editsAs        string // editor's answer, once asked
	ancestry       int
	order          int // of its birth

	root bool
	// spared marks a root or the agent, which is never stopped by signal or killed.
	spared bool
	// shared marks Codex's daemon and all below it, which outlive the session.
	shared bool
	owner  *owner
	action *action
	parent *process // that forked it, until this one has exited

	// deleted is shared by a program's forks.
	deleted *deletions
	// announced lists the paths that its command was flagged for changing.
	announced []string
	// installing is set for a package manager and its helpers.
	installing bool
	// pausedFor lists the open questions about its command.
	pausedFor []*ruling
	// waiting counts its incidents that wait for an answer.
	waiting int
	// restrained is set while it needs a thaw to go on.
	restrained bool
	// postponed is an allowed exec that waits for those answers.
	postponed *incident
	// refused is set once it has been told to die.
	refused bool
	// judgedOpens holds the threads whose next open is in the log already.
	judgedOpens map[int]bool
}

// An action is a top-level command with all that it starts, or else what an
// agent does in its own process. Each finding in it is raised once.
type action struct {
	number    int // zero for an agent's own
	outer     *action
	live      int
	ended     time.Time
	lineShown bool
	outside   burst // its deletions outside the workspace
	rulings   []*ruling
}

// inspect describes a process from /proc, as far as it is still there.
func inspect(pid int) *process {
	p := &process{Process: new(rules.Process), pid: pid}
	if proc, err := procfs.NewProc(pid); err == nil {
		stat, _ := proc.Stat()
		status, _ := proc.NewStatus()
		p.ppid, p.uid = stat.PPID, int(status.UIDs[0])
		p.Exe, _ = proc.Executable()
		p.Exe = strings.TrimSuffix(p.Exe, " (deleted)")
		// procfs reads only the first megabyte.
		if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); len(line) > 0 {
			p.Argv = strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
		}
		p.cwd, _ = proc.Cwd()
		p.command = shell.Join(p.Argv)
	}
	return p
}

// process returns the member with this PID, even if its fork was never seen.
func (m *Monitor) process(pid int) *process {
	if p := m.processes[pid]; p != nil {
		return p
	}
	return m.learn(pid, nil)
}

// learn adds a process that is running already. A nil owner stands for its parent's.
func (m *Monitor) learn(pid int, o *owner) *process {
	p := inspect(pid)
	p.owner = cmp.Or(o, m.ownerOf(p.ppid))
	p.root, p.action = pid == p.owner.pid, new(action)
	p.shared = !p.root && p.isSharedDaemon()
	p.deleted = new(deletions)
	if parent := m.processes[p.ppid]; parent != nil && !p.root {
		p.Parent, p.ancestry, p.action = parent.Process, parent.ancestry+1, parent.action
		p.shared = p.shared || parent.shared
		p.parent = parent
	}
	if p.root {
		m.liveRoots++
	}
	m.add(p)
	m.identify(p)
	m.place(p)
	return p
}

// ownerOf falls back on the first root, for an orphan whose fork was never seen.
func (m *Monitor) ownerOf(pid int) *owner {
	if p := m.processes[pid]; p != nil {
		return p.owner
	}
	return m.owners[0]
}

func (m *Monitor) add(p *process) {
	m.born++
	m.processes[p.pid], p.order = p, m.born
	p.action.live++
}

// judge returns the rules as they apply in the process's project.
func (p *process) judge() *rules.Judge { return p.owner.project.judge }

// identify settles what a new program's name is worth, while its file is still where it was started from.
func (m *Monitor) identify(p *process) {
	p.SelfNamed = p.judge().SelfNamed(new(m.actionOf(p, rules.Exec, "")), m.handMade.contains)
	p.installing = rules.IsInstaller(p.Process)
}

// actionOf starts the description of something that a process does, for the rules.
func (m *Monitor) actionOf(p *process, kind rules.Kind, path string) rules.Action {
	return rules.Action{Kind: kind, Path: path, Cwd: p.cwd, Process: p.Process, Own: m.owns, Placed: m.put}
}

// place decides whether a process's program is the agent, or starts a command.
func (m *Monitor) place(p *process) (topLevel bool) {
	// An agent may be started through anything, as by npx. Beneath one, though,
	// only its direct offspring can be more of it: the rest is the model's.
	named := p.IsAgent()
	if named && p.action.number != 0 && !beneathAgent(p.Process) {
		m.join(p, new(action))
	}
	if p.Agent = p.root || named && p.action.number == 0; p.spared != p.Agent {
		p.spared = p.Agent
		m.probes.Tree.Spare(p.pid, p.spared)
	}
	p.shared = p.shared || p.Agent && !p.root && p.isSharedDaemon()
	if p.Agent || p.action.number != 0 {
		return false
	}
	m.actions++
	m.join(p, &action{number: m.actions, outer: p.action})
	return true
}

// join moves a process to another action, or with nil to none.
func (m *Monitor) join(p *process, next *action) {
	if p.action.live--; p.action.live == 0 && p.action.number != 0 {
		if len(p.action.rulings) > 0 {
			p.action.ended, m.lastRuled = now(), p.action
		}
		if m.recorder != nil {
			m.recorder.Finished(uint64(p.action.number))
		}
	}
	if next != nil {
		p.action = next
		next.live++
	}
}

func (m *Monitor) onFork(e *bpf.Fork) {
	if stale := m.processes[e.Child]; stale != nil {
		m.forget(stale)
	}
	parent := m.process(e.PID)
	child := &process{
		Process: parent.Process, pid: e.Child, ppid: e.PID, uid: e.UID, cwd: parent.cwd, command: parent.command,
		ancestry: parent.ancestry, shared: parent.shared, owner: parent.owner, action: parent.action, parent: parent,
		deleted: parent.deleted, announced: parent.announced, installing: parent.installing,
	}
	m.add(child)
	m.restrainChild(child)
}

// become replaces a process's program. What it ran before counts as its parent,
// since a shell execs its last command.
func (p *process) become(exe string, argv []string) {
	next := &rules.Process{Exe: exe, Argv: argv, Starting: true}
	if !p.root {
		next.Parent = p.Process
		if p.ancestry++; p.ancestry > maxAncestry {
			for p.ancestry = 1; next.Parent.Parent != nil; {
				next.Parent = next.Parent.Parent
			}
		}
	}
	p.Process, p.command, p.editsAs, p.judgedOpens = next, shell.Join(argv), "", nil
	p.deleted = new(deletions)
}

func (m *Monitor) forget(p *process) {
	delete(m.processes, p.pid)
	m.join(p, nil)
	p.parent = nil
	if p.awaitsAnswer() {
		m.withdraw()
	}
	if p.root {
		if m.liveRoots--; m.liveRoots == 0 {
			m.console.Release()
		}
	}
}

// gone reports whether the process's exit has been seen.
func (m *Monitor) gone(p *process) bool { return m.processes[p.pid] != p }

// following says how the gate must follow a process to hold what it runs.
func (m *Monitor) following(p *process) gate.Following {
	switch {
	case observesStops(p.Process):
		return gate.Children
	// A native root is left alone, since a sanitizer needs to trace itself.
	case p.spared && (launch.Is(p.Argv) || slices.Contains(m.programs, programKey(p.Process))):
		return gate.Execs
	default:
		return gate.Nothing
	}
}
