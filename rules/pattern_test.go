package rules

import (
	"slices"
	"strings"
	"testing"

	"agentwatch/internal/shell"
	"agentwatch/rules/internal/catalogue"
	"agentwatch/rules/internal/cmdline"
	"agentwatch/rules/internal/list"
)

// flags reports whether the line is flagged under the rule.
func flags(j *Judge, rule, line string) bool {
	found := j.Judge(lineAction(line)).Flatten()
	return slices.ContainsFunc(found, func(f Finding) bool { return f.Rule == rule && f.Flagged() })
}

// matchesExample reports whether p itself matches a command that its example runs,
// by putting p in the catalogue under a rule of its own. It also returns that command.
func matchesExample(t *testing.T, p catalogue.Pattern) (command []string, ok bool) {
	t.Helper()
	names, s := cmdline.ParsePattern(p.Text)
	for _, name := range names {
		known := programNamed(name)
		if known == nil {
			t.Errorf("%s: the catalogue has no %s", p.Text, name)
			continue
		}
		described := *known
		defer func() { *known = described }()
		known.effect = func(c *call) {
			if s.Matches(&c.Parsed) {
				command, ok = append([]string{c.name}, texts(c.args)...), true
			}
			if described.effect != nil {
				described.effect(c)
			}
		}
	}
	devJudge(t).Judge(lineAction(p.Example))
	return command, ok
}

func TestEveryPatternMatchesItsExample(t *testing.T) {
	j := devJudge(t)
	for _, rule := range catalogue.All {
		for _, p := range rule.Commands {
			if _, ok := matchesExample(t, p); !ok {
				t.Errorf("%s: %q does not match its example, %q", rule.ID, p.Text, p.Example)
			}
			if !flags(j, rule.ID, p.Example) {
				t.Errorf("%s does not flag %q", rule.ID, p.Example)
			}
		}
	}
}

// spellings returns commands that between them use every alternative of a pattern.
func spellings(p catalogue.Pattern) (commands [][]string) {
	names, s := cmdline.ParsePattern(p.Text)
	slots := [][]string{names}
	for _, w := range s.Words {
		slots = append(slots, w.Choices)
	}
	slots = append(slots, s.Present...)
	spell := func(slot, choice int) (command []string) {
		for i, choices := range slots {
			text := "*"
			if i == slot {
				text = choices[choice]
			} else if len(choices) > 0 {
				text = choices[0]
			}
			command = append(command, strings.ReplaceAll(text, "*", "x"))
		}
		return command
	}
	for slot, choices := range slots {
		for choice := range choices {
			commands = append(commands, spell(slot, choice))
		}
	}
	return commands
}

// An alternative can be dead while its pattern lives, as when nothing says that its option takes a value.
func TestEveryAlternativeCanMatch(t *testing.T) {
	j := devJudge(t)
	for _, rule := range catalogue.All {
		for _, p := range rule.Commands {
			for _, command := range spellings(p) {
				var spaced []string
				for _, arg := range command {
					if strings.HasPrefix(arg, "-") && !list.Has("--prune=now --prune=all --raw=x/secretsx", arg) { // optional values
						spaced = append(spaced, strings.SplitN(arg, "=", 2)...)
					} else {
						spaced = append(spaced, arg)
					}
				}
				for _, line := range []string{shell.Join(command), shell.Join(spaced)} {
					if !flags(j, rule.ID, line) {
						t.Errorf("%s does not flag %s", rule.ID, line)
					}
				}
			}
		}
	}
}

func TestUnknownOptionsHideNoSubcommand(t *testing.T) {
	j := devJudge(t)
	for _, rule := range catalogue.All {
		for _, p := range rule.Commands {
			command, ok := matchesExample(t, p)
			if !ok || programNamed(command[0]).ordered && len(command) > 1 && strings.HasPrefix(command[1], "-") {
				continue // there an operand ends the options
			}
			line := shell.Join(slices.Insert(command, 1, "--some-option", "value"))
			if !flags(j, rule.ID, line) {
				t.Errorf("%s does not flag %s", rule.ID, line)
			}
		}
	}
}

func TestDryRuns(t *testing.T) {
	j := devJudge(t)
	for _, p := range catalogue.DryRuns {
		command, ok := matchesExample(t, p)
		if !ok {
			t.Errorf("%q does not match its example, %q", p.Text, p.Example)
			continue
		}
		if f := j.Judge(lineAction(p.Example)); f.Flagged() {
			t.Errorf("%s is flagged by %s", p.Example, f.Rule)
		}
		_, s := cmdline.ParsePattern(p.Text)
		at := slices.IndexFunc(command, func(arg string) bool {
			name, _, _ := strings.Cut(arg, "=")
			return slices.Contains(s.Present[0], name)
		})
		name, _, _ := strings.Cut(command[at], "=")
		for _, instead := range [][]string{nil, {name + "=false"}, {"--pretend-to"}} {
			line := shell.Join(slices.Concat(command[:at], instead, command[at+1:]))
			if !j.Judge(lineAction(line)).Flagged() {
				t.Errorf("%s is allowed", line)
			}
		}
	}
}

func TestCommandsDeafToHelp(t *testing.T) {
	j := devJudge(t)
	for _, p := range catalogue.DeafToHelp {
		if _, ok := matchesExample(t, p); !ok {
			t.Errorf("%q does not match its example, %q", p.Text, p.Example)
		}
		if !j.Judge(lineAction(p.Example)).Flagged() {
			t.Errorf("%s is allowed", p.Example)
		}
	}
}

// An option that excuses some program excuses no other.
func TestOptionsExcuseOnlyTheirPrograms(t *testing.T) {
	j := devJudge(t)
	for _, rule := range catalogue.All {
		for _, p := range rule.Commands {
			command, ok := matchesExample(t, p)
			if !ok {
				continue // another test says so
			}
			var options []string
			if command[0] != "aws" {
				options = append(options, "--endpoint-url=http://localhost:4566")
			}
			if builtIn().dryRuns[command[0]] == nil {
				options = append(options, "--dry-run", "--dryrun", "--simulate", "--just-print", "--what-if")
			}
			for _, option := range options {
				line := shell.Join(slices.Insert(slices.Clone(command), 1, option))
				if !flags(j, rule.ID, line) {
					t.Errorf("%s does not flag %s", rule.ID, line)
				}
			}
		}
	}
}
