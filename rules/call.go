package rules

import (
	"path"

	"agentwatch/internal/shell"
)

// A call is one command being judged. An effect inspects it, reports what it
// reads, writes, deletes and runs, and sets out to what it would print.
type call struct {
	*trial
	name     string  // canonical
	args     []value // all that follow the name
	options  []option
	operands []value
	dashes   int   // how many operands come before --, or -1
	doubtful []int // which operands follow an option that may take a value
	dir      string
	stdin    value
	out      value
	shell    *shell.Shell
	earlier  int // how many of the trial's findings came before this call
}

// flag reports that the call breaks rule, and what is at stake.
func (c *call) flag(rule *Rule, paths ...string) {
	f := rule.finding()
	for _, file := range paths {
		f.Paths = append(f.Paths, shownPath(file))
	}
	f.origin = &origin{kind: Exec, command: append([]value{{Text: c.name}}, c.args...), by: c.action.Process}
	c.report(rule, f)
}

func (c *call) path(file value) string { return c.absolute(file, c.dir) }

// expandHome expands a ~ that the shell left to the program.
func (c *call) expandHome(file string) string {
	if within(file, "~") {
		return c.places.Home + file[1:]
	}
	return file
}

// chdir makes the rest of the call happen in the directory that an option names.
func (c *call) chdir(options string) {
	for _, dir := range c.values(options) {
		c.dir = c.path(dir)
	}
}

// read reports that the call reads files, and returns what is in them.
func (c *call) read(files ...value) value {
	contents := make([]value, len(files))
	for i, file := range files {
		if contents[i] = c.stdin; !listed("- /dev/stdin /dev/fd/0", file.Text) {
			contents[i] = c.Read(file, c.dir)
		}
	}
	return shell.Concat(contents, "")
}

// input is read, but of standard input if there are no files.
func (c *call) input(files []value) value {
	if len(files) == 0 {
		return c.stdin
	}
	return c.read(files...)
}

// readTrees is read for a program that descends into directories.
func (c *call) readTrees(files ...value) value {
	data := c.read(files...)
	for _, file := range files {
		if dir := withoutWildcards(c.path(file)); c.holdsCredentials(dir) {
			c.touch(secretRead, Read, dir, place{}, notExempt)
			data.Marks |= secret
		}
	}
	return opaque(data)
}

// write reports that the call writes data to files.
func (c *call) write(data value, files ...value) {
	for _, file := range files {
		if file.Text == "-" {
			c.out = data
		} else {
			c.store(file, c.dir, data)
		}
	}
}

// run judges a command that the call runs, and takes its output.
func (c *call) run(args []value) {
	if len(args) > 0 {
		c.out = c.Run(shell.Command{Args: args, Dir: c.dir, Stdin: c.stdin, Shell: c.shell})
	}
}

// runScript judges shell code that the call runs in a new shell, and takes its output.
func (c *call) runScript(code value, params ...value) {
	if c.enter() {
		c.out = c.shell.Child(c.dir, params).Eval(code, c.stdin)
		c.leave()
	}
}

// remotely judges what the call runs on another machine or in a container.
// Only the listed topics matter there, and only abuse is worse than Dangerous.
func (c *call) remotely(topics string, run func()) {
	outer := c.remoteTopics
	c.remoteTopics = topics
	run()
	c.remoteTopics = outer
}

// joined returns a file in dir that has the same name as file.
func joined(dir, file value) value {
	return value{Text: dir.Text + "/" + path.Base(file.Text), Glob: dir.Glob || file.Glob}
}

func texts(values []value) []string {
	words := make([]string, len(values))
	for i, v := range values {
		words[i] = v.Text
	}
	return words
}

func literals(words ...string) []value {
	values := make([]value, len(words))
	for i, word := range words {
		values[i].Text = word
	}
	return values
}
