package monitor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"agentwatch/internal/account"
	"agentwatch/internal/agents"
	"agentwatch/rules"
)

// locate settles the roots, whose they are, and where they work.
func (m *Monitor) locate() (err error) {
	if m.All {
		m.user, err = account.Invoker()
	} else if err = m.pruneRoots(); err == nil {
		m.user, err = account.Of(m.Roots[0])
	}
	if err != nil {
		return err
	}

	m.places = rules.Places{Home: m.user.Home()}
	if scratch, err := filepath.EvalSymlinks(m.user.Getenv("TMPDIR")); err == nil && filepath.IsAbs(scratch) {
		m.places.Scratch = []string{scratch}
	}
	return m.findProjects()
}

// pruneRoots drops what pgrep adds to an agent: its own children, this process,
// and matches that have exited since.
func (m *Monitor) pruneRoots() error {
	var alive, dead []int
	for _, id := range m.Roots {
		if pid, ok := livingProcess(id); !ok {
			dead = append(dead, id)
		} else if pid != os.Getpid() && !slices.Contains(alive, pid) {
			alive = append(alive, pid)
		}
	}
	if len(alive) == 0 {
		return fmt.Errorf("no process to watch is running as PID %s; check it with ps, or use --agent", strings.Trim(fmt.Sprint(m.Roots), "[]"))
	}
	for _, pid := range dead {
		m.console.Warn(fmt.Errorf("process %d is not running; watching the rest", pid))
	}
	below, err := descendants(alive)
	m.Roots = slices.DeleteFunc(alive, func(pid int) bool { return slices.Contains(below, pid) })
	return err
}

// livingProcess returns the process of which id is a thread, if any of it still runs.
func livingProcess(id int) (pid int, ok bool) {
	process, err := procfs.NewProc(id)
	if err != nil {
		return 0, false
	}
	status, statusErr := process.NewStatus()
	stat, statErr := process.Stat()
	if statusErr != nil || statErr != nil {
		return 0, false
	}
	const exiting = 0x4 // PF_EXITING, set before the exit tracepoint
	return status.TGID, stat.Flags&exiting == 0 || stat.NumThreads > 1
}

// descendants lists parents before their children, and leaves out this process and its own.
func descendants(of []int) ([]int, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	children := map[int][]int{}
	for _, process := range all {
		if stat, err := process.Stat(); err == nil && process.PID != os.Getpid() {
			children[stat.PPID] = append(children[stat.PPID], process.PID)
		}
	}
	found := slices.Clone(of)
	for i := 0; i < len(found); i++ {
		parent := found[i]
		found = append(found, children[parent]...)
		delete(children, parent)
	}
	return found[len(of):], nil
}

func (m *Monitor) adoptRoots() error {
	if m.All {
		return m.adoptBelow(0)
	}
	for _, o := range m.owners {
		if _, err := m.adopt(o.pid, o); err != nil {
			return err
		}
	}
	if m.liveRoots == 0 {
		return errors.New("the process exited before it could be watched")
	}
	if err := m.adoptBelow(m.Roots...); err != nil {
		return err
	}
	for _, pid := range m.Roots {
		if p := m.processes[pid]; p != nil {
			m.coverDaemon(p)
		}
	}
	return m.failure
}

// adoptBelow repeats until it finds nothing new, since a process can fork
// between the look at /proc and its own adoption.
func (m *Monitor) adoptBelow(parents ...int) error {
	for more := true; more; {
		more = false
		pids, err := descendants(parents)
		if err != nil {
			return err
		}
		for _, pid := range pids {
			added, err := m.adopt(pid, nil)
			if err != nil {
				return err
			}
			more = more || added
		}
	}
	return nil
}

// adopt adds a running process. It works for the given owner, or with nil for its parent's.
func (m *Monitor) adopt(pid int, o *owner) (added bool, err error) {
	if _, alive := livingProcess(pid); !alive || m.probes.Tree.Contains(pid) {
		return false, nil
	}
	if o == nil {
		o = m.ownerOf(inspect(pid).ppid)
	}
	if added, err = m.probes.Tree.Adopt(pid, pid == o.pid, o.project.number); err != nil || !added {
		return false, err
	}
	// If it began to exit before it was added, nothing would take it out.
	if _, alive := livingProcess(pid); !alive {
		m.probes.Tree.Drop(pid)
		return false, nil
	}
	p := m.learn(pid, o)
	if m.gate != nil {
		m.gate.Follow(pid, m.following(p))
	}
	return true, nil
}

// coverDaemon adds the daemon in which a Codex terminal's commands really run.
func (m *Monitor) coverDaemon(terminal *process) {
	if !terminal.usesSharedDaemon() {
		return
	}
	found, err := agents.Find(m.user.UID)
	m.fail(err)
	for _, agent := range found {
		user, err := account.Of(agent.PID)
		if err != nil || !agents.IsSharedDaemon(agent.Name, agent.Argv) || user.Home() != m.places.Home {
			continue
		}
		if m.gate != nil && !m.probes.Tree.Contains(agent.PID) {
			if err := m.claim(agent.PID); err != nil {
				m.fail(err)
				return
			}
		}
		if added, err := m.adopt(agent.PID, terminal.owner); added || err != nil {
			m.fail(errors.Join(err, m.adoptBelow(agent.PID)))
			m.console.Say(fmt.Sprintf("also watching Codex's shared daemon (%d), which runs the commands of all your Codex terminals", agent.PID))
		}
	}
}

func (m *Monitor) describeRoots(owners []*owner) string {
	if m.All {
		return "the whole machine"
	}
	var names []string
	for _, o := range owners {
		if p := m.processes[o.pid]; p != nil {
			names = append(names, fmt.Sprintf("%s (%d)", p.name(), o.pid))
		}
	}
	return strings.Join(names, ", ")
}
