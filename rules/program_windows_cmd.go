package rules

import (
	"path"
	"slices"
	"strings"

	"agentwatch/internal/shell"
	"agentwatch/rules/internal/catalogue"
	"agentwatch/rules/internal/list"
	"agentwatch/rules/internal/place"
)

// cmd.exe, and the commands that are built into it.

func cmdPrograms() descriptions {
	return descriptions{
		"cmd": {effect: startCmd},
	}
}

func startCmd(c *call) {
	for i, arg := range c.args {
		if !strings.HasPrefix(arg.Text, "/") {
			return
		}
		for rest := arg.Text; strings.HasPrefix(rest, "/") && len(rest) > 1; rest = rest[2:] {
			if !strings.ContainsAny(rest[1:2], "cCkKrR") {
				continue
			}
			command := c.args[i+1:]
			if attached := strings.TrimSpace(rest[2:]); attached != "" {
				command = slices.Concat([]value{arg.With(attached)}, command)
			}
			c.runCmd(withoutOuterQuotes(commandLine(command)))
			return
		}
	}
	c.runCmd(c.stdin)
}

// withoutOuterQuotes drops a line's first and last quotes, as cmd.exe does unless they enclose a program.
func withoutOuterQuotes(line value) value {
	last := strings.LastIndexByte(line.Text, '"')
	if last < 1 || line.Text[0] != '"' {
		return line
	}
	if first, _, _ := strings.Cut(line.Text[1:], `"`); isProgramPath(first) {
		return line
	}
	return line.With(line.Text[1:last] + line.Text[last+1:])
}

func (c *call) runCmd(code value) {
	if !isUnseenScript(code) {
		c.runForeign(c.shell.Child(c.dir, nil), (*shell.Shell).EvalCmd, code, runInCmd)
	}
}

func runInCmd(c *call, command []value) {
	// A builtin's name needs no space after it: rd/s/q, cd.. and echo.
	word := command[0]
	end := strings.IndexAny(word.Text+" ", ` /\.`)
	c.name, c.args = strings.ToLower(word.Text[:end]), command[1:]
	if attached := word.Text[end:]; attached != "" {
		c.args = slices.Concat([]value{word.With(attached)}, c.args)
		if !list.Has("cd echo", c.name) && attached[0] != '/' {
			c.name = ""
		}
	}
	c.takeSwitches("")
	if !c.Has("/?") && !c.runCmdBuiltin() {
		c.runProgram(command)
	}
}

// runCmdBuiltin judges the call if it is of a builtin, and reports whether it was.
func (c *call) runCmdBuiltin() bool {
	files := c.windowsFiles(c.Operands)
	switch c.name {
	case "rd", "rmdir":
		if c.Has("/s") {
			c.runAs("rm -r --", files...)
		} else {
			c.runAs("rmdir --", files...)
		}
	case "del", "erase":
		c.runAs("rm --", c.deletedBy(files)...)
	case "copy":
		c.runAs("cp --", files...)
	case "move":
		c.runAs("mv --", files...)
	case "ren", "rename":
		c.rename(files)
	case "md", "mkdir":
		c.runAs("mkdir --", files...)
	case "mklink":
		slices.Reverse(files)
		c.runAs("ln --", files...)
	case "type":
		c.runAs("cat --", files...)
	case "echo":
		c.out = shell.Concat(c.args, " ")
	case "cd", "chdir", "pushd":
		c.changeDirectory(c.name, c.Operands)
	case "popd":
		c.shell.Move("popd")
	case "set":
		c.showVariables(c.Operand(0))
	case "dir":
		c.out = value{Text: unknown}
	case "call":
		c.runCmd(commandLine(c.args))
	case "start":
		c.start()
	default:
		return false
	}
	return true
}

// deletedBy returns the files that del takes: all that are in a directory, and with /s those beneath it too.
func (c *call) deletedBy(files []value) []value {
	for i, file := range files {
		dir, name := path.Split(file.Text)
		if c.isDirectoryForDel(file) {
			dir, name, file.Glob = file.Text+"/", "*", true
		}
		if c.Has("/s") && file.Glob {
			dir += "**/"
		}
		files[i] = file.With(dir + name)
	}
	return files
}

// isDirectoryForDel goes by the name. A directory needs /q, or else del waits for an answer.
func (c *call) isDirectoryForDel(file value) bool {
	whole := c.path(file)
	isForcedOnBareName := c.Has("/q /s") && place.Extension(whole) == ""
	return !file.Glob && (c.holdsWorkspace(whole) || c.tree.IsVital(whole) || isForcedOnBareName)
}

// rename takes a file, and its new name in the same directory.
func (c *call) rename(files []value) {
	if len(files) == 2 {
		c.runAs("mv --", files[0], joined(files[0].With(path.Dir(files[0].Text)), files[1]))
	}
}

// showVariables judges the printing of every variable whose name matches a prefix or a pattern.
func (c *call) showVariables(pattern string) {
	name := strings.ToUpper(strings.Trim(pattern, `*\/`))
	switch {
	case name == "":
		c.runAs("printenv")
	case list.Mentions(name, "KEY TOKEN SECRET PASS"):
		c.flag(catalogue.EnvironmentSecret)
	}
}

// start runs: start [TITLE] [/SWITCH...] COMMAND
func (c *call) start() {
	args := c.args
	for len(args) > 1 && (isSwitch(args[0].Text) || isTitle(args[0].Text)) {
		if strings.EqualFold(args[0].Text, "/d") {
			c.dir = c.path(c.windowsFile(args[1]))
			args = args[1:]
		}
		args = args[1:]
	}
	c.open(args)
}

func isTitle(arg string) bool {
	return arg == "" || (strings.Contains(arg, " ") && !isProgramPath(arg))
}

// open judges a program that is started, and passes a document or an address that is opened.
func (c *call) open(command []value) {
	if len(command) == 0 || strings.Contains(command[0].Text, "://") || command[0].Text == "." {
		return
	}
	if len(command) > 1 || command[0].Known() || command[0].Marks != 0 {
		c.runProgram(command)
	}
}
