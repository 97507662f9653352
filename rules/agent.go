package rules

import (
	"path"
	"slices"
	"strings"
)

// What Claude Code, Codex and Gemini look like from outside.

const (
	agentNames         = "claude codex gemini"
	javaScriptRuntimes = "node nodejs bun"
)

// AgentName returns "claude", "codex" or "gemini" if a process is that agent
// proper. It returns "" for any other, and for an agent's executable that is
// standing in for a tool or a sandbox.
func AgentName(exe string, argv []string) string {
	if len(argv) == 0 {
		return ""
	}
	exe = strings.TrimSuffix(exe, " (deleted)") // agents update themselves
	file, invoked := path.Base(exe), path.Base(argv[0])
	switch {
	case listed(javaScriptRuntimes, ProgramKey(file)):
		return scriptAgent(argv)
	case file == "env" && len(argv) > 2 && argv[1] == "node": // by way of #!
		return scriptAgent(argv[1:])
	case executableName(exe) == "claude":
		if (invoked == file || ProgramKey(invoked) == "claude") && !slices.Contains(argv, "--ripgrep") {
			return "claude"
		}
	case executableName(exe) == "codex" || file == "codex-code-mode-host":
		helper := len(argv) > 1 && (strings.HasPrefix(argv[1], "--codex-run-as-") || argv[1] == "sandbox")
		if (invoked == file || invoked == "codex") && !helper {
			return "codex"
		}
	}
	return ""
}

// agentName is AgentName for a process whose name can be relied on.
func (p *Process) agentName() string {
	if p.SelfNamed {
		return ""
	}
	return AgentName(p.Exe, p.Argv)
}

// IsAgent reports whether p is the program of a known agent, whoever started it.
func (p *Process) IsAgent() bool { return p.agentName() != "" }

// scriptAgent returns the agent that a Node process runs.
func scriptAgent(argv []string) string {
	if listed(agentNames, argv[0]) { // it has set its title
		return argv[0]
	}
	i := slices.IndexFunc(argv[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	if i < 0 {
		return ""
	}
	switch script := argv[1+i]; {
	case listed(agentNames, path.Base(script)):
		return path.Base(script)
	case strings.Contains(script, "/@anthropic-ai/claude-code/"):
		return "claude"
	case strings.Contains(script, "/@openai/codex/"):
		return "codex"
	case strings.Contains(script, "/@google/gemini-cli/"):
		return "gemini"
	}
	return ""
}

// IsFileTool reports whether argv is the helper through which Codex reads and
// edits files, or a sandbox around it.
func IsFileTool(argv []string) bool {
	return len(argv) > 1 && argv[len(argv)-1] == "--codex-run-as-fs-helper"
}
