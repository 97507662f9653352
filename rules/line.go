package rules

import (
	"path"
	"slices"
	"strings"

	"agentwatch/internal/shell"
)

// Finding the line that a model wrote, in the shell call that its agent makes of it.

// How Claude Code keeps a line out of its shell's arguments, where pgrep would find it.
const (
	claudeEvaluator = `\eval "\builtin unset -v __CLAUDE_CC_COMMAND_TEXT; ${__CLAUDE_CC_COMMAND_TEXT?}"`
	claudeForwarder = `__CLAUDE_CC_COMMAND_TEXT="$1" \builtin exec "$0" -c '` + claudeEvaluator + `'`
)

// A shellCall is "sh [OPTION...] -c [OPTION...] SCRIPT [PARAMETER...]".
type shellCall struct {
	script string
	params []string // from $0 on
}

// shellCallOf sees through a call that only hands a script on to another shell.
func shellCallOf(argv []string) (shellCall, bool) {
	if len(argv) < 3 || !listed(shells, invokedName(argv[0])) {
		return shellCall{}, false
	}
	inline := false
	for i := 1; i < len(argv); i++ {
		switch arg := argv[i]; {
		case !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "+"):
			return shellCall{arg, argv[i+1:]}.handedOn(), inline
		case hasShortFlag(arg, "c"):
			inline = true
		case hasShortFlag(arg, "oO") || listed(shellOptions, arg):
			i++
		}
	}
	return shellCall{}, false
}

func (c shellCall) handedOn() shellCall {
	if len(c.params) != 2 {
		return c
	}
	supervisesSandbox := strings.Contains(c.script, "claude_start_line") && strings.Contains(c.params[1], "_srt_sock=")
	if supervisesSandbox || c.script == claudeForwarder {
		return shellCall{script: c.params[1]}
	}
	return c
}

// lineShell returns the program whose arguments hold the line that p runs.
func (p *Process) lineShell() *Process {
	if p.Parent != nil && slices.Contains(p.Argv, claudeEvaluator) && slices.Contains(p.Parent.Argv, claudeForwarder) {
		return p.Parent
	}
	return p
}

// shellCall returns the call that p is, or that it is the agent's sandbox for.
func (p *Process) shellCall() (shellCall, bool) {
	if len(p.Argv) > 3 && isAgentsSandbox(p) {
		return shellCallOf(p.Argv[len(p.Argv)-3:])
	}
	call, ok := shellCallOf(p.Command())
	return call, ok && identify(p).is(shells)
}

// RunsLine reports whether p is a shell that was given its commands with -c.
func (p *Process) RunsLine() bool {
	_, ok := p.shellCall()
	return ok
}

// ModelLine returns the command as the model wrote it, given a shell that is run
// with -c, or the sandbox that an agent puts before that. A script with
// parameters is not the whole command, so it is no such line.
func (p *Process) ModelLine() (string, bool) {
	call, ok := p.shellCall()
	if !ok || len(call.params) > 0 {
		return "", false
	}
	line, _ := unwrap(call.script)
	return line, true
}

// AsWritten returns all of what p was told to do, as a person should be shown it.
func (p *Process) AsWritten() string {
	if line, ok := p.ModelLine(); ok {
		return line
	}
	// Claude Code puts a script first on PATH in place of rm, in a new directory for each session.
	id := identify(p)
	if id.name == "rm" && strings.Contains(id.script, "/.claude/rm-guard/") && path.Base(p.Argv[0]) == "sh" {
		return shell.Join(append([]string{"rm"}, id.args...))
	}
	return shell.Join(p.Command())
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
