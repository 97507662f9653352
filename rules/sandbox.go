package rules

import (
	"agentwatch/internal/agent"
	"agentwatch/rules/internal/place"
)

// The programs that an agent puts between itself and a command.

// isSandbox reports whether p only sets up a sandbox, and then starts the program that it was given.
func isSandbox(p *Process) bool {
	if len(p.Argv) < 2 || p.SelfNamed {
		return false
	}
	step := p.Role().Sandbox
	if step == agent.InnerStep {
		return isInAgentsSandbox(p)
	}
	return step != agent.NoSandbox
}

func isBubblewrap(p *Process) bool { return !p.SelfNamed && p.Role().Sandbox == agent.Bubblewrap }

// isAgentsSandbox reports whether the agent set up this sandbox, rather than a command of its model's.
func isAgentsSandbox(p *Process) bool {
	if p.Parent == nil || !isSandbox(p) {
		return false
	}
	by := p.Parent
	if isSandboxSupervisor(by) {
		by = by.Parent
	}
	return by.watchedAgent() != nil || isAgentsSandbox(by)
}

// isSandboxSupervisor reports whether p is a shell through which the agent starts its sandbox.
func isSandboxSupervisor(p *Process) bool {
	profile := p.Parent.watchedAgent()
	if profile == nil {
		return false
	}
	call, isShell := shellCallOf(p.Command())
	return isShell && profile.IsSandboxSupervisor(call.script)
}

// mayRelayProxy reports whether p could be the relay of its agent's sandbox, on either side of it.
func mayRelayProxy(p *Process) bool {
	profile := p.Parent.watchedAgent()
	isOuterEnd := profile != nil && len(profile.Sandbox.ProxySockets) > 0
	return isOuterEnd || isInAgentsSandbox(p)
}

func isInAgentsSandbox(p *Process) bool {
	return p.Parent != nil && (isAgentsSandbox(p.Parent) || isInAgentsSandbox(p.Parent))
}

// sandboxMayChange reports whether bubblewrap is only making a mount point.
func (j *Judge) sandboxMayChange(a *Action, file string, p place.Location) bool {
	if place.Within(file, "/newroot") || place.Within(file, "/oldroot") {
		return true
	}
	if p.Protection == nil && (a.Created || a.Directory || j.tree.IsVital(file)) {
		return true
	}
	// An agent covers protected names with empty files. A model could give them contents.
	return isAgentsSandbox(a.Process) && (p.Zone == place.Workspace || p.Zone == place.Scratch)
}
