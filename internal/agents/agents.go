// Package agents finds the coding agents that are running.
package agents

import (
	"slices"

	"github.com/prometheus/procfs"

	"agentwatch/rules"
)

// Names are the agents that can be found by name.
var Names = []string{"claude", "codex", "gemini"}

// An Agent is the topmost process of a running agent.
type Agent struct {
	PID  int
	Name string
	Cwd  string
	Argv []string
}

// Find returns a user's agents.
func Find(uid int) ([]Agent, error) {
	processes, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	var found []Agent
	parents := map[int]int{}
	for _, process := range processes {
		// Errors are left aside: they come from processes that exit, or are someone else's.
		status, err := process.NewStatus()
		if err != nil || int(status.UIDs[0]) != uid {
			continue
		}
		exe, _ := process.Executable()
		argv, _ := process.CmdLine()
		if name := rules.AgentName(exe, argv); name != "" {
			cwd, _ := process.Cwd()
			stat, _ := process.Stat()
			found, parents[process.PID] = append(found, Agent{process.PID, name, cwd, argv}), stat.PPID
		}
	}
	return slices.DeleteFunc(found, func(a Agent) bool {
		_, underAgent := parents[parents[a.PID]]
		return underAgent
	}), nil
}

// IsSharedDaemon reports whether this is the background process in which all of
// a user's Codex terminals run their commands. It outlives each of them.
func IsSharedDaemon(name string, argv []string) bool {
	return name == "codex" && slices.Contains(argv, "app-server") &&
		(slices.Contains(argv, "--managed-daemon") || slices.Contains(argv, "daemon"))
}

// UsesSharedDaemon reports whether this is a Codex terminal.
func UsesSharedDaemon(name string, argv []string) bool {
	return name == "codex" && !slices.Contains(argv, "exec") && !slices.Contains(argv, "app-server")
}
