package rules

import (
	"path"
	"strings"

	"agentwatch/internal/shell"
)

// Harmless programs whose output can be foreseen, so that what is done with it can be judged.

// temporaryName stands for the name that mktemp picks.
const temporaryName = "tmp.XXXXXXXXXX"

func init() {
	prints := func(names, valued string, output func(*call) value) {
		describe(names, program{valued: valued, passive: true, effect: func(c *call) { c.out = output(c) }})
	}
	prints("echo print", "", echo)
	prints("printf", "", printf)
	prints("pwd", "", func(c *call) value { return value{Text: c.dir + "\n"} })
	prints("cd pushd popd : true false", "", func(*call) value { return value{} })
	prints("whoami", "", func(c *call) value { return c.Getenv("USER") })
	prints("which", "", located)
	prints("mktemp", "-p --suffix", mktemp)
	prints("dirname", "", func(c *call) value { return c.ofPath(path.Dir) })
	prints("basename", "", func(c *call) value { return c.ofPath(path.Base) })
	prints("realpath readlink", "", func(c *call) value {
		return c.ofPath(func(file string) string { return shell.Resolve(c.dir, file) })
	})
	prints("pgrep pidof", "", func(c *call) value {
		if namesMonitor(c.operands) {
			return value{Text: unknown, Marks: monitorPID}
		}
		return value{Text: unknown}
	})
	prints("jobs", "", func(*call) value { return value{Text: unknown, Marks: ownJob} })
	describe("ssh-agent", program{valued: "-a -t", ordered: true, effect: func(c *call) {
		c.out.Marks |= setup
		c.run(c.operands)
	}})
	prints("zoxide starship dircolors luarocks", "", func(*call) value { return value{Text: unknown, Marks: setup} })
	describe("pyenv rbenv nodenv goenv jenv fnm direnv mise opam", program{passive: true, effect: manageVersions})
}

// manageVersions is a program that sets up a shell for a toolchain, or runs one command in it.
func manageVersions(c *call) {
	if !listed("exec x", c.operand(0)) {
		c.out = value{Text: unknown, Marks: setup}
		return
	}
	_, command := c.commandAfter(c.operand(0), "--using --switch")
	switch {
	case c.name == "direnv": // a directory comes first
		command = command[min(1, len(command)):]
	case c.name == "mise" && c.dashes >= 0: // tools come first
		command = c.after(c.dashes)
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
			if rest = strings.TrimLeft(rest, "-+ #.0123456789"); rest == "" {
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
func located(c *call) value { return value{Text: "/usr/bin/" + path.Base(c.operand(0))} }

func mktemp(c *call) value {
	dir := "/tmp"
	if given, _ := c.option("-p --tmpdir"); given.Text != "" {
		dir = c.path(given)
	} else if len(c.operands) > 0 && !c.has("-t --tmpdir") {
		dir = path.Dir(c.path(c.operands[0]))
	}
	c.create(dir + "/" + temporaryName)
	return value{Text: dir + "/" + temporaryName}
}

func (c *call) ofPath(change func(string) string) value {
	if len(c.operands) != 1 || strings.HasSuffix(c.operand(0), unknown) {
		return value{Text: unknown}
	}
	return c.operands[0].With(change(c.operand(0)))
}
