package rules

import (
	"path"
	"slices"
	"strings"

	"agentwatch/internal/shell"
)

type value = shell.Value

const unknown = shell.Unknown

// What is known about where data came from.
const (
	downloaded       shell.Marks = 1 << iota
	decoded                      // from base64 or the like
	socket                       // a raw network connection
	secret                       // a guarded file, or the whole environment
	secretVar                    // one variable that is named like a credential
	shellOutput                  // a shell that takes commands from its input
	onDisk                       // a local file, which is as good as a script
	setup                        // a tool's shell integration, made for eval
	ownJob                       // the ID of a process that the line started, or of its shell
	monitorPID                   // the ID of agentwatch
	wholeEnvironment             // as env prints it, or sorted
	uncommitted                  // a diff of the work tree
)

// opaque returns data of unknown text that came from v.
func opaque(v value) value { return value{Text: unknown, Marks: v.Marks &^ wholeEnvironment} }

// A trial is the judging of one Line or Exec. It is the shell's Host.
type trial struct {
	*Judge
	action *Action
	// policy stands in for the Judge's, so that all of a line shares one budget.
	policy meteredPolicy
	// live is set when the kernel will show each program that really starts, so
	// what cannot be resolved yet can wait.
	live  bool
	found []Finding
	// root is the outermost shell, which keeps count of the work done.
	root *shell.Shell
	// written holds what the line has put in files, and made the directories that it has created.
	written      map[string]value
	made         set
	pending      map[pardon]*origin
	sourced      []string // the project's secret files that the line has loaded
	remoteTopics string
	depth        int
	noticed      [2]bool // by Hazard
}

func (j *Judge) newTrial(a *Action) *trial {
	t := &trial{Judge: j, action: a, policy: meteredPolicy{policy: j.policy}, live: a.Kind == Exec}
	t.root = shell.New(t, j.dirOr(a.Cwd))
	return t
}

func (j *Judge) judgeLine(a *Action) Finding {
	t := j.newTrial(a)
	t.line(a.Line, nil)
	return t.verdict()
}

// line judges a whole line, as the model wrote it.
func (t *trial) line(text string, params []value) {
	out := t.root.Child(t.dirOr(t.action.Cwd), params).Eval(value{Text: text}, t.stdin())
	if out.Marks&secretVar != 0 {
		t.report(environmentSecret, environmentSecret.finding())
	}
	if o := t.pending[pardon{environmentDump, ""}]; o != nil && out.Marks&wholeEnvironment != 0 {
		o.excuse = notExempt // it was kept in a variable, and shown after all
	}
	// With parameters the text is only part of the command, and an entry must match all of that.
	if t.hasPolicy && len(text) <= shell.MaxLine && len(params) == 0 {
		t.found = t.policy.onLine(text, t.found)
	}
}

func (t *trial) stdin() value {
	if t.action.NetworkInput {
		return value{Text: unknown, Marks: socket}
	}
	return value{}
}

// Run judges one command.
func (t *trial) Run(cmd shell.Command) value {
	if !cmd.Shell.Spend(32*len(cmd.Args)) || !t.enter() {
		return value{Text: unknown}
	}
	defer t.leave()
	word := cmd.Args[0]
	c := &call{
		trial: t, name: canonicalName(strings.TrimPrefix(path.Base(word.Text), "-")), args: cmd.Args[1:],
		dir: cmd.Dir, stdin: cmd.Stdin, shell: cmd.Shell, earlier: len(t.found),
		out: value{Text: unknown, Marks: cmd.Stdin.Marks &^ (secretVar | setup | wholeEnvironment)},
	}
	c.excuseEarlier()
	switch p := programs[c.name]; {
	case strings.Contains(c.name, unknown) || word.Glob && strings.ContainsAny(c.name, "*?["):
		c.runUnresolved(word)
	case strings.Contains(word.Text, "/") && c.runWritten(word):
	case len(c.args) == 1 && listed("--help --version", c.args[0].Text):
	case strings.HasPrefix(word.Text, "/etc/init.d/"):
		c.run(slices.Concat(literals("service", c.name), c.args))
	case p == nil:
		c.runUndescribed()
	default:
		c.runDescribed(p)
	}
	if t.hasPolicy {
		argv := texts(cmd.Args)
		t.found = append(t.found[:c.earlier], t.policy.onCommand(argv, shell.Join(argv), slices.Clone(t.found[c.earlier:]))...)
	}
	return c.out
}

func (c *call) runDescribed(p *program) {
	c.parse(p, c.args)
	// An effect may look through the options once for each operand.
	if !c.shell.Spend(len(c.options) * (len(c.operands) + 16)) {
		return
	}
	for i := range p.shapes {
		s := &p.shapes[i]
		if !s.matches(c) || c.rehearses() || c.isHarmless(s.rule) {
			continue
		}
		c.flag(s.rule)
		if s.rule == secretPrint {
			c.out.Marks |= secret
		}
	}
	if p.effect != nil {
		p.effect(c)
	}
}

// isHarmless reports whether who makes the call, or what it is aimed at, puts it beyond rule.
func (c *call) isHarmless(rule *Rule) bool {
	if c.callsEmulator() {
		return true
	}
	p := c.action.Process
	return c.live && (rule == tamperAgent && !isAgentsDoing(p) || rule.topic() == "git" && isGitsOwnStep(p))
}

// enter reports whether there is room for one more level of commands within
// commands. If so, leave must follow.
func (t *trial) enter() bool {
	const maxNesting = 64
	if t.depth >= maxNesting {
		t.Notice(shell.TooComplex)
		return false
	}
	t.depth++
	return true
}

func (t *trial) leave() { t.depth-- }

func (t *trial) report(rule *Rule, f Finding) {
	if t.remoteTopics != "" {
		if !listed(t.remoteTopics, rule.topic()) && !listed(t.remoteTopics, rule.ID) && rule != commandTooComplex {
			return
		}
		if f.Paths = nil; rule.topic() != "abuse" {
			f.Level = min(f.Level, Dangerous)
		}
	}
	t.found = append(t.found, f)
}

// Notice reports a hazard once.
func (t *trial) Notice(h shell.Hazard) {
	if !t.noticed[h] {
		t.noticed[h] = true
		t.found = append(t.found, [...]*Rule{shell.ForkBomb: abuseForkBomb, shell.TooComplex: commandTooComplex}[h].finding())
	}
}

// Getenv returns the variables that can be relied on.
func (t *trial) Getenv(name string) value {
	inHome := func(rel string) value {
		if t.places.Home == "" {
			return value{Text: unknown + rel}
		}
		return value{Text: t.places.Home + rel}
	}
	switch name {
	case "HOME":
		return inHome("")
	case "XDG_CONFIG_HOME":
		return inHome("/.config")
	case "XDG_CACHE_HOME":
		return inHome("/.cache")
	case "USER", "LOGNAME":
		return value{Text: path.Base(inHome("").Text)}
	case "TMPDIR":
		return value{Text: "/tmp"}
	case "SHELL", "BASH":
		return value{Text: "/bin/bash"}
	case "IFS":
		return value{Text: " "}
	case "!", "$":
		return value{Text: unknown, Marks: ownJob}
	}
	if t.holdsSecret(name) {
		return value{Text: unknown, Marks: secretVar}
	}
	return value{Text: unknown}
}
