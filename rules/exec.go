package rules

import (
	"slices"

	"agentwatch/internal/agent"
	"agentwatch/internal/shell"
)

func (j *Judge) judgeExec(a *Action) Finding {
	p := a.Process
	if p == nil || p.watchedAgent() != nil {
		return Finding{}
	}
	t := j.newTrial(a)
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
	return t.verdict()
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
	if isSandbox(p) {
		return opaque(stdin) // what it starts is judged then, in its own directory
	}
	argv := p.Command()
	if call, ok := shellCallOf(argv); ok && p == t.action.Process && stdin.Marks&^socket == 0 {
		line, wrapped := agent.Unwrap(call.script)
		t.line(line, literals(call.params...))
		if wrapped && agent.ListsNames(line) {
			// The line shows no value. The env program is still judged.
			t.found = slices.DeleteFunc(t.found, func(f Finding) bool { return f.Rule == environmentDump.ID })
		}
		if t.hasPolicy && !wrapped {
			t.found = t.policy.onCommand(argv, shell.Join(argv), t.found)
		}
		return value{Text: unknown}
	}
	return opaque(t.Run(shell.Command{Args: literals(argv...), Dir: t.dirOr(t.action.Cwd), Stdin: stdin, Shell: t.root}))
}
