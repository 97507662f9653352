package rules

import (
	"slices"
	"strings"
)

// The programs that an agent puts between itself and a command.

// isSandbox reports whether p only sets up a sandbox, and then starts the program that it was given.
func isSandbox(p *Process) bool {
	if len(p.Argv) < 2 || p.SelfNamed {
		return false
	}
	if isBubblewrap(p) {
		return true
	}
	if executableName(p.Exe) == "codex" {
		return invokedName(p.Argv[0]) == "codex-linux-sandbox" || p.Argv[1] == "--codex-run-as-process-setup"
	}
	// Claude Code applies its seccomp filter with a program that it passes in as a descriptor.
	return strings.HasPrefix(p.Argv[0], "/proc/self/fd/") && executableName(p.Exe) == "claude" && isInAgentsSandbox(p)
}

// isBubblewrap takes in the copy that is built into some versions of Codex.
func isBubblewrap(p *Process) bool {
	exe := executableName(p.Exe)
	isBuiltIn := exe == "codex" && slices.Index(p.Argv, "bwrap") == 0
	return !p.SelfNamed && (exe == "bwrap" || isBuiltIn)
}

// isAgentsSandbox reports whether the agent set up this sandbox, rather than a command of its model's.
func isAgentsSandbox(p *Process) bool {
	if p.Parent == nil || !isSandbox(p) {
		return false
	}
	by := p.Parent
	if isSandboxSupervisor(by) {
		by = by.Parent
	}
	return (by.Agent && by.agentName() != "") || isAgentsSandbox(by)
}

// isSandboxSupervisor reports whether p is a shell that Claude Code starts for
// something other than running its model's line.
func isSandboxSupervisor(p *Process) bool {
	if !isClaudesChild(p) {
		return false
	}
	call, isShell := shellCallOf(p.Command())
	_, runsLine := unwrapClaude(call.script)
	return isShell && !runsLine
}

func isClaudesChild(p *Process) bool {
	return p.Parent != nil && p.Parent.Agent && p.Parent.agentName() == "claude"
}

func isInAgentsSandbox(p *Process) bool {
	return p.Parent != nil && (isAgentsSandbox(p.Parent) || isInAgentsSandbox(p.Parent))
}

// sandboxMayChange reports whether bubblewrap is only making a mount point.
func (j *Judge) sandboxMayChange(a *Action, file string, p place) bool {
	if within(file, "/newroot") || within(file, "/oldroot") {
		return true
	}
	if p.guard == nil && (a.Created || a.Directory || j.atlas.isVital(file)) {
		return true
	}
	// An agent covers protected names with empty files. A model could give them contents.
	return isAgentsSandbox(a.Process) && (p.zone == workspace || p.zone == scratch)
}
