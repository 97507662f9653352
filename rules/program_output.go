package rules

import (
	"path"
	"strings"

	"agentwatch/internal/shell"
	"agentwatch/rules/internal/list"
)

// Harmless programs whose output can be foreseen, so that what is done with it can be judged.

// temporaryName stands for the name that mktemp picks.
const temporaryName = "tmp.XXXXXXXXXX"

func outputPrograms() descriptions {
	prints := func(valued string, output func(*call) value) program {
		return program{valued: valued, passive: true, effect: func(c *call) { c.out = output(c) }}
	}
	return descriptions{
		"echo print":                 prints("", echo),
		"printf":                     prints("", printf),
		"pwd":                        prints("", func(c *call) value { return value{Text: c.dir + "\n"} }),
		"cd pushd popd : true false": prints("", func(*call) value { return value{} }),
		"whoami":                     prints("", func(c *call) value { return c.Getenv("USER") }),
		"which":                      prints("", located),
		"mktemp":                     prints("-p --suffix", mktemp),
		"dirname":                    prints("", func(c *call) value { return c.ofPath(path.Dir) }),
		"basename":                   prints("", func(c *call) value { return c.ofPath(path.Base) }),
		"realpath readlink": prints("", func(c *call) value {
			return c.ofPath(func(file string) string { return shell.Resolve(c.dir, file) })
		}),
		"pgrep pidof": prints("", func(c *call) value {
			if namesMonitor(c.Operands) {
				return value{Text: unknown, Marks: monitorPID}
			}
			return value{Text: unknown}
		}),
		"jobs": prints("", func(*call) value { return value{Text: unknown, Marks: ownJob} }),
		"ssh-agent": {valued: "-a -t", ordered: true, effect: func(c *call) {
			c.out.Marks |= setup
			c.run(c.Operands)
		}},
		"zoxide starship dircolors luarocks": prints("", func(*call) value {
			return value{Text: unknown, Marks: setup}
		}),
		"pyenv rbenv nodenv goenv jenv fnm direnv mise opam": {passive: true, effect: manageVersions},
	}
}

// manageVersions is a program that sets up a shell for a toolchain, or runs one command in it.
func manageVersions(c *call) {
	if !list.Has("exec x", c.Operand(0)) {
		c.out = value{Text: unknown, Marks: setup}
		return
	}
	_, command := c.commandAfter(c.Operand(0), "--using --switch")
	switch {
	case c.name == "direnv": // a directory comes first
		command = command[min(1, len(command)):]
	case c.name == "mise" && c.Dashes >= 0: // tools come first
		command = c.After(c.Dashes)
	}
	c.run(command)
}

func echo(c *call) value {
	args := c.args
	for len(args) > 0 && len(args[0].Text) > 1 && args[0].Text[0] == '-' && strings.Trim(args[0].Text[1:], "neE") == "" {
		args = args[1:]
	}
	out := shell.Concat(args, " ")
	return out.With(shell.Unescape(out.Text) + "\n")
}

func printf(c *call) value {
	args := c.args
	if len(args) > 0 && args[0].Text == "--" {
		args = args[1:]
	}
	if len(args) == 0 {
		return value{}
	}
	format, args := args[0], args[1:]
	var pieces []value
	for c.shell.Spend(32 * len(format.Text)) {
		unused := len(args)
		for rest, more := format.Text, true; more; {
			var text string
			text, rest, more = strings.Cut(rest, "%")
			pieces = append(pieces, format.With(shell.Unescape(text)))
			rest = strings.TrimLeft(rest, "-+ #.0123456789")
			if rest == "" {
				break
			}
			if rest[0] == '%' {
				pieces = append(pieces, value{Text: "%"})
			} else if len(args) > 0 {
				pieces, args = append(pieces, args[0]), args[1:]
			}
			rest = rest[1:]
		}
		if len(args) == 0 || len(args) == unused {
			break
		}
	}
	out := shell.Concat(pieces, "")
	return out.With(strings.ReplaceAll(out.Text, "\x00", "\n"))
}

// located is what which prints: the directory is a guess, but the program is not.
func located(c *call) value { return value{Text: "/usr/bin/" + path.Base(c.Operand(0))} }

func mktemp(c *call) value {
	dir := "/tmp"
	if given, _ := c.Value("-p --tmpdir"); given.Text != "" {
		dir = c.path(given)
	} else if len(c.Operands) > 0 && !c.Has("-t --tmpdir") {
		dir = path.Dir(c.path(c.Operands[0]))
	}
	c.create(dir + "/" + temporaryName)
	return value{Text: dir + "/" + temporaryName}
}

func (c *call) ofPath(change func(string) string) value {
	if len(c.Operands) != 1 || strings.HasSuffix(c.Operand(0), unknown) {
		return value{Text: unknown}
	}
	return c.Operands[0].With(change(c.Operand(0)))
}
