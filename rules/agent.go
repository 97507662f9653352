package rules

import (
	"path"
	"slices"
	"strings"

	"agentwatch/internal/shell"
)

// What Claude Code, Codex and Gemini look like from outside.

const agentNames = "claude codex gemini"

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
	case listed("node nodejs bun", ProgramKey(file)):
		return scriptAgent(argv)
	case file == "env" && len(argv) > 2 && argv[1] == "node": // by way of #!
		return scriptAgent(argv[1:])
	case file == "claude" || file == "claude.exe" || strings.Contains(exe, "/claude/versions/"):
		if (invoked == file || ProgramKey(invoked) == "claude") && !slices.Contains(argv, "--ripgrep") {
			return "claude"
		}
	case file == "codex" || file == "codex-code-mode-host" || strings.HasPrefix(file, "codex-") && strings.Contains(file, "-unknown-linux-"):
		helper := len(argv) > 1 && (strings.HasPrefix(argv[1], "--codex-run-as-") || argv[1] == "sandbox")
		if (invoked == file || invoked == "codex") && !helper {
			return "codex"
		}
	}
	return ""
}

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

// ModelLine returns the command as the model wrote it, given a shell that is
// run with -c, or one of the sandbox programs that an agent puts before that.
func ModelLine(argv []string) (string, bool) {
	if len(argv) > 3 && isSandbox(argv) {
		argv = argv[len(argv)-3:]
	}
	script, ok := shellScript(argv)
	if !ok {
		return "", false
	}
	line, _ := unwrap(script)
	return line, true
}

// AsWritten is ModelLine, and also sees through the script that Claude Code puts
// first on PATH in place of rm, whose directory differs in each session.
func AsWritten(argv []string) (string, bool) {
	if len(argv) > 1 && argv[0] == "/bin/sh" && strings.Contains(argv[1], "/.claude/rm-guard/") && path.Base(argv[1]) == "rm" {
		return shell.Join(append([]string{"rm"}, argv[2:]...)), true
	}
	return ModelLine(argv)
}

// IsFileTool reports whether argv is the helper through which Codex reads and
// edits files, or a sandbox around it.
func IsFileTool(argv []string) bool {
	return len(argv) > 1 && argv[len(argv)-1] == "--codex-run-as-fs-helper"
}

func isSandbox(argv []string) bool {
	return listed("bwrap codex-linux-sandbox", path.Base(argv[0])) || argv[1] == "--codex-run-as-process-setup" ||
		strings.HasPrefix(argv[0], "/proc/self/fd/")
}

// shellScript returns SCRIPT from "sh [OPTION...] -c [OPTION...] SCRIPT".
func shellScript(argv []string) (string, bool) {
	if len(argv) < 3 || !listed(shells, strings.TrimPrefix(path.Base(argv[0]), "-")) {
		return "", false
	}
	inline := false
	for i := 1; i < len(argv); i++ {
		switch arg := argv[i]; {
		case !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "+"):
			if last := argv[len(argv)-1]; strings.Contains(arg, "claude_start_line") && strings.Contains(last, "_srt_sock=") {
				return last, inline // a supervisor for Claude Code's sandbox, which it is given to run
			}
			return arg, inline
		case hasShortFlag(arg, "c"):
			inline = true
		case hasShortFlag(arg, "oO") || listed(shellOptions, arg):
			i++
		}
	}
	return "", false
}

// unwrap removes an agent's wrapper from script, and reports whether there was one.
//
// A model can forge a wrapper, which hides no more than putting its commands in
// a file would: the programs that they start are judged all the same.
func unwrap(script string) (line string, wrapped bool) {
	for _, unwrap := range [...]func(string) (string, bool){unwrapClaude, unwrapClaudeSandbox, unwrapCodex, unwrapGemini} {
		if line, ok := unwrap(script); ok {
			return line, true
		}
	}
	return script, false
}

func unwrapClaude(script string) (string, bool) {
	end := strings.LastIndex(script, " && pwd -P >| ")
	if end < 0 {
		return "", false
	}
	if file := script[end+len(" && pwd -P >| "):]; strings.ContainsAny(file, " \n'") || !strings.Contains(file, "cwd") {
		return "", false
	}
	before, quoted, ok := strings.Cut(script[:end], " && eval ")
	if !ok || !mentions(before, "extglob NO_EXTENDED_GLOB") {
		return "", false
	}
	line, rest := unquote(quoted)
	return line, rest == "" || rest == " < /dev/null" || rest == ` \< /dev/null`
}

// unwrapClaudeSandbox peels shells within shells, each of which ends by starting the next.
func unwrapClaudeSandbox(script string) (string, bool) {
	const maxLayers = 3
	for layer := 0; layer < maxLayers && strings.Contains(script, "_srt_sock="); layer++ {
		_, quoted, _ := strings.Cut(script, "sh -c '")
		inner, rest := unquote("'" + quoted)
		if line, ok := unwrapClaude(inner); ok || rest != "" {
			return line, ok && rest == ""
		}
		script = inner
	}
	return "", false
}

func unwrapCodex(script string) (string, bool) {
	if !strings.HasPrefix(script, "__CODEX_SNAPSHOT_") && (!strings.HasPrefix(script, "if . '") || !strings.Contains(script, "/shell_snapshots/")) {
		return "", false
	}
	_, call, _ := strings.Cut(script, "\nexec '")
	_, quoted, ok := strings.Cut(call, "' -c ")
	line, rest := unquote(quoted)
	return line, ok && rest == ""
}

func unwrapGemini(script string) (string, bool) {
	if !strings.HasPrefix(script, "shopt -u promptvars ") {
		return "", false
	}
	_, body, opened := strings.Cut(script, "\n(\n  trap 'jobs -p > \"$_bgpids_file\"' EXIT\n")
	line, closed := strings.CutSuffix(body, "\n)\n__code=$?\nexit $__code")
	return line, opened && closed
}

// unquote returns the word that text starts with, as agents quote it, and what follows.
func unquote(text string) (word, rest string) {
	var b strings.Builder
	for text != "" {
		switch c := text[0]; {
		case strings.HasPrefix(text, `"'"`):
			b.WriteByte('\'')
			text = text[3:]
		case c == '\'':
			quoted, after, closed := strings.Cut(text[1:], "'")
			if !closed {
				return b.String(), text
			}
			b.WriteString(quoted)
			text = after
		case c == '\\' && len(text) > 1:
			b.WriteByte(text[1])
			text = text[2:]
		case strings.IndexByte(" \t\n\"$`;&|<>()", c) >= 0:
			return b.String(), text
		default:
			b.WriteByte(c)
			text = text[1:]
		}
	}
	return b.String(), ""
}
