package rules

import (
	"slices"
	"strings"
)

// Housekeeping reports whether p is something that an agent runs for itself,
// unprompted, or was started by such a thing. The model's commands are not:
// they always come through the agent's wrapper.
func Housekeeping(p *Process) bool {
	for ; p != nil && p.Parent != nil && !p.Agent; p = p.Parent {
		if p.Parent.Agent {
			return isChore(p.Parent.agentName(), p)
		}
	}
	return false
}

// claudeListsVariables is how Claude Code learns the names of the variables in its sandbox.
const claudeListsVariables = `\builtin echo; if \builtin test -n "${ZSH_VERSION-}"; then \builtin typeset +x; ` +
	`else \builtin compgen -e || \builtin export -p | while IFS== \builtin read -r line _; do case $line in 'declare -'*|'export '*) ` +
	`\builtin echo "${line##* }";; esac; done; fi && \builtin echo '--- claude-code-env-keys ---'`

// isChore reports whether p, a child of agent, is its own doing.
func isChore(agent string, p *Process) bool {
	if agent == "" || len(p.Argv) == 0 || p.SelfNamed {
		return false
	}
	if call, ok := shellCallOf(p.Command()); ok {
		line, wrapped := unwrap(call.script)
		return (!wrapped && isSnapshotScript(agent, call.script)) || (agent == "claude" && line == claudeListsVariables)
	}
	switch args := p.Argv[1:]; identify(p).name {
	case "env":
		return agent == "claude" && len(args) == 0
	case "git":
		return slices.Contains(args, "--version") ||
			listed("rev-parse status log config remote ls-files ls-remote branch diff show symbolic-ref check-ignore worktree", gitSubcommand(args))
	case "rg":
		return slices.Contains(args, "--version") || slices.Contains(args, "--files")
	case "npm":
		return slices.Equal(identify(p).args, []string{"root", "-g"})
	case "lsb_release", "getconf", "uname":
		return true
	case "bwrap":
		return len(args) > 0 && listed("--help /bin/true /usr/bin/true", args[len(args)-1])
	}
	return false
}

func isSnapshotScript(agent, script string) bool {
	switch agent {
	case "claude":
		return script == "env" || strings.HasPrefix(script, "{ 'eval' 'case ") && strings.HasSuffix(script, "|| :; } && env") ||
			strings.Contains(script, "SNAPSHOT_FILE=") && strings.Contains(script, "Snapshot file was not created") &&
				strings.HasSuffix(strings.TrimSpace(script), " fi")
	case "codex":
		return strings.Contains(script, "# Snapshot file") && strings.Contains(script, "# Unset all aliases") ||
			strings.HasPrefix(script, `set -e; . "`) && strings.Contains(script, "/shell_snapshots/")
	}
	return false
}

// excuseHousekeeping exempts what taking a snapshot of a shell involves.
//
// Claude Code's model cannot start a shell without its wrapper, so there the
// user's start-up files may do whatever is only a warning. Codex's can, and so
// would gain by imitating a snapshot.
func excuseHousekeeping(f Finding, p *Process) Finding {
	for !p.Parent.Agent {
		p = p.Parent
	}
	_, isShell := shellCallOf(p.Command())
	trusted := isShell && p.Parent.agentName() == "claude"
	found := f.Flatten()
	for i, each := range found {
		if each.Rule == environmentDump.ID || each.Rule == secretStartup.ID || trusted && each.Level == Warning {
			found[i].exempt(agentChore)
		}
	}
	return worst(found)
}
