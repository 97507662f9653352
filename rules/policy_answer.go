package rules

import (
	"path"
	"strings"

	"agentwatch/internal/shell"
)

// NewProgramRule is the Rule of strict mode's question about a program.
const NewProgramRule = "strict.new-program"

// Narrowest returns the entry that allows a, which was found to be f, and as
// little else as it can. No such entry lifts a Critical.
func Narrowest(a *Action, f Finding) Entry {
	switch a.Kind {
	case Line:
		return exactCommand(a.Line)
	case Exec:
		return narrowestExec(a.Process, f)
	case Read:
		return Entry{Effect: AllowRead, Text: a.Path, Exact: true}
	case Delete:
		return Entry{Effect: AllowDelete, Text: a.Path, Exact: true}
	default:
		return Entry{Effect: AllowWrite, Text: a.Path, Exact: true}
	}
}

func narrowestExec(p *Process, f Finding) Entry {
	argv := p.Argv
	if len(argv) == 0 {
		argv = []string{p.Exe}
	}
	if f.Rule == NewProgramRule {
		return Entry{Effect: AllowCommand, Text: shell.Join([]string{path.Base(argv[0])})}
	}
	// An agent's wrapper names files that differ from one call to the next.
	if line, ok := ModelLine(argv); ok {
		return exactCommand(line)
	}
	return exactCommand(shell.Join(argv))
}

func exactCommand(line string) Entry {
	return Entry{Effect: AllowCommand, Text: strings.TrimSpace(line), Exact: true}
}
