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
	downloaded  shell.Marks = 1 << iota
	decoded                 // from base64 or the like
	socket                  // a raw network connection
	secret                  // a guarded file, or the whole environment
	secretVar               // one variable that is named like a credential
	shellOutput             // a shell that takes commands from its input
	onDisk                  // a local file, which is as good as a script
	setup                   // a tool's shell integration, made for eval
	ownJob                  // the ID of a process that the line started
	monitorPID              // the ID of agentwatch
)

// opaque returns data of unknown text that came from v.
func opaque(v value) value { return value{Text: unknown, Marks: v.Marks} }

// A trial is the judging of one Line or Exec. It is the shell's Host.
type trial struct {
	*Judge
	action *Action
	// live is set when the kernel will show each program that really starts, so
	// what cannot be resolved yet can wait.
	live  bool
	found []Finding
	// written holds what the line has put in files, and made the directories that it has created.
	written      map[string]value
	made         set
	remoteTopics string
	depth        int
	noticed      [2]bool // by Hazard
}

func (j *Judge) judgeLine(a *Action) Finding {
	t := &trial{Judge: j, action: a}
	t.line(a.Line, nil)
	return worst(t.found)
}

// line judges a whole line, as the model wrote it.
func (t *trial) line(text string, params []value) {
	dir := t.dirOr(t.action.Cwd)
	out := shell.New(t, dir).Child(dir, params).Eval(value{Text: text}, t.stdin())
	if out.Marks&secretVar != 0 {
		t.report(environmentSecret, environmentSecret.finding())
	}
	if t.hasPolicy && len(text) <= shell.MaxLine {
		t.found = t.policy.onLine(text, t.found)
	}
}

func (t *trial) stdin() value {
	if t.action.NetworkInput {
		return value{Text: unknown, Marks: socket}
	}
	return value{}
}

func (j *Judge) judgeExec(a *Action) Finding {
	p := a.Process
	if p == nil || AgentName(p.Exe, p.Argv) != "" && p.Agent {
		return Finding{}
	}
	t := &trial{Judge: j, action: a, live: true}
	stdin := t.stdin()
	at := slices.Index(a.Pipeline, p)
	for _, upstream := range a.Pipeline[:max(at, 0)] {
		stdin = t.process(upstream, stdin)
	}
	t.found = nil
	out := t.process(p, stdin)
	if at >= 0 && out.Marks != 0 {
		t.downstream(a.Pipeline[at+1:], out)
	}
	return worst(t.found)
}

// downstream adds what the later members of a pipeline do wrong only because they are fed data.
func (t *trial) downstream(later []*Process, data value) {
	own := t.found
	t.found = nil
	for _, p := range later {
		data = t.process(p, data)
	}
	fed := t.found
	t.found, data = nil, value{Text: unknown}
	for _, p := range later {
		data = t.process(p, data)
	}
	fed = slices.DeleteFunc(fed, func(f Finding) bool {
		return slices.ContainsFunc(t.found, func(anyway Finding) bool { return anyway.Rule == f.Rule })
	})
	t.found = append(own, fed...)
}

// process judges a program that is starting, and returns what it will print.
func (t *trial) process(p *Process, stdin value) value {
	argv := p.Argv
	if len(argv) == 0 {
		argv = []string{p.Exe}
	}
	if len(argv) > 1 && isSandbox(argv) {
		return opaque(stdin) // what it starts is judged then, in its own directory
	}
	exe, invoked := canonicalName(path.Base(p.Exe)), canonicalName(strings.TrimPrefix(path.Base(argv[0]), "-"))
	args := literals(argv...)
	if exe != invoked && programs[exe] != nil && !multiCall[exe] && (exe != "systemctl" || programs[invoked] == nil) &&
		!(listed(shells, exe) && listed(shells, invoked)) {
		args[0].Text = p.Exe
	}
	if script, ok := shellScript(texts(args)); ok && p == t.action.Process && stdin.Marks&^socket == 0 {
		line, wrapped := unwrap(script)
		if wrapped {
			args = nil
		} else {
			args = args[slices.Index(argv[1:], script)+2:]
		}
		t.line(line, args)
		if t.hasPolicy && !wrapped {
			t.found = t.policy.onCommand(argv, shell.Join(argv), t.found)
		}
		return value{Text: unknown}
	}
	dir := t.dirOr(t.action.Cwd)
	return opaque(t.Run(shell.Command{Args: args, Dir: dir, Stdin: stdin, Shell: shell.New(t, dir)}))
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
		dir: cmd.Dir, stdin: cmd.Stdin, shell: cmd.Shell,
		out: value{Text: unknown, Marks: cmd.Stdin.Marks &^ (secretVar | setup)},
	}
	start := len(t.found)
	switch p := programs[c.name]; {
	case strings.Contains(c.name, unknown) || word.Glob && strings.ContainsAny(c.name, "*?["):
		c.runUnresolved(word)
	case strings.Contains(word.Text, "/") && c.runWritten(word):
	case len(c.args) == 1 && listed("--help --version", c.args[0].Text):
	case p == nil:
		c.runUndescribed()
	default:
		c.parse(p, c.args)
		for i := range p.shapes {
			if p.shapes[i].matches(c) {
				c.flag(p.shapes[i].rule)
				if p.shapes[i].rule == secretPrint {
					c.out.Marks |= secret
				}
			}
		}
		if p.effect != nil {
			p.effect(c)
		}
	}
	if t.hasPolicy {
		argv := texts(cmd.Args)
		t.found = append(t.found[:start], t.policy.onCommand(argv, shell.Join(argv), slices.Clone(t.found[start:]))...)
	}
	return c.out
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
		f.Level, f.Paths = min(f.Level, Dangerous), nil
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
	case "!":
		return value{Text: unknown, Marks: ownJob}
	}
	if isSecretVariable(name) {
		return value{Text: unknown, Marks: secretVar}
	}
	return value{Text: unknown}
}

func (t *trial) place(file value, dir string) (string, place) {
	resolved := shell.Resolve(dir, file.Text)
	if file.Glob {
		return resolved, t.atlas.locateGlob(resolved)
	}
	return resolved, t.atlas.locate(resolved)
}

// touch reports an effect on a file. The rule is nil if the effect is harmless,
// which a policy may yet deny.
func (t *trial) touch(rule *Rule, kind Kind, file string, p place, exempt bool) {
	var f Finding
	if rule != nil {
		f = t.fileFinding(rule, kind, file, p, t.action.Process)
		f.Exempt = exempt
	}
	switch {
	case t.remoteTopics != "":
		if rule != nil {
			t.report(rule, f)
		}
		return
	case t.hasPolicy:
		f = t.policy.onFile(kind, file, f)
	}
	if f.Level > Safe {
		t.found = append(t.found, f)
	}
}

// Read judges the reading of a file, and returns what is in it.
func (t *trial) Read(file value, dir string) value {
	if data, ok := strings.CutPrefix(file.Text, shell.ProcessFile); ok {
		return file.With(data)
	}
	resolved, p := t.place(file, dir)
	if host, ok := socketFile(resolved); ok {
		t.connect(host, value{})
		return value{Text: unknown, Marks: socket}
	}
	data, ok := t.written[resolved]
	if !ok {
		data = value{Text: unknown, Marks: onDisk}
	}
	var rule *Rule
	switch {
	case resolved == "/dev/null":
		return value{}
	case p.guard != nil:
		rule = p.guard.read
	case p.zone == device && isDisk(p.rel):
		rule = diskRead
	}
	start := len(t.found)
	t.touch(rule, Read, resolved, p, false)
	if rule != nil || len(t.found) > start {
		data.Marks |= secret
	}
	return data
}

// Write judges the writing of a file, and remembers what is in it.
func (t *trial) Write(file value, dir string, data value) {
	if file.Text == "" || strings.HasPrefix(file.Text, shell.ProcessFile) {
		return
	}
	resolved, p := t.place(file, dir)
	if host, ok := socketFile(resolved); ok {
		t.connect(host, data)
		return
	}
	rule := writeRule(resolved, p)
	t.touch(rule, Write, resolved, p, rule == secretChange && p.zone == workspace && t.action.owns(resolved))
	t.remember(resolved, data)
}

func (t *trial) remember(file string, data value) {
	if t.written == nil {
		t.written = map[string]value{}
	}
	// Whether this replaces the file or adds to it, keeping both errs on the safe side.
	if before, ok := t.written[file]; ok && before.Text != data.Text {
		const maxRemembered = 16 << 10
		if len(before.Text) > maxRemembered {
			before.Text = unknown
		}
		data = shell.Concat([]value{before, data}, "\n")
	}
	data.Marks |= onDisk
	t.written[file] = data
}

// create notes that the line makes a directory.
func (t *trial) create(dir string) {
	if t.made == nil {
		t.made = set{}
	}
	t.made[dir] = true
}

// isOwn reports whether this line or this session created file, or a directory above it.
func (t *trial) isOwn(file string) bool {
	for dir := file; len(dir) > 1 && len(t.made) > 0; dir = dir[:max(strings.LastIndexByte(dir, '/'), 0)] {
		if t.made[dir] {
			return true
		}
	}
	return t.action.owns(file)
}
