package rules

import (
	"path"
	"slices"
	"strings"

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
	dashes   int // how many operands come before --, or -1
	dir      string
	stdin    value
	out      value
	shell    *shell.Shell
	earlier  int // how many of the trial's findings came before this call
}

type option struct {
	name  string // with its dashes
	value value
}

// shortOptions spares an allocation for each letter of -rf.
var shortOptions = func() (names [256]string) {
	for c := range names {
		names[c] = "-" + string(rune(c))
	}
	return names
}()

// parse sorts args into options and operands, as getopt would for p.
func (c *call) parse(p *program, args []value) {
	c.options, c.operands, c.dashes = nil, make([]value, 0, len(args)), -1
	for i := 0; i < len(args); i++ {
		arg := args[i]
		next := func() (v value) {
			if i++; i < len(args) {
				v = args[i]
			}
			return v
		}
		switch text := arg.Text; {
		case text == "--":
			c.dashes = len(c.operands)
			c.operands = append(c.operands, args[i+1:]...)
			return
		case len(text) < 2 || text[0] != '-':
			if p.ordered {
				c.operands = args[i:]
				return
			}
			c.operands = append(c.operands, arg)
		case text[1] == '-' || p.oneDash || len(text) > 2 && listed(p.valued, text):
			name, attached, ok := strings.Cut(text, "=")
			o := option{name, arg.With(attached)}
			if !ok && listed(p.valued, name) {
				o.value = next()
			}
			c.options = append(c.options, o)
		default:
			for k := 1; k < len(text); k++ {
				o := option{name: shortOptions[text[k]]}
				if listed(p.valued, o.name) {
					if o.value = arg.With(text[k+1:]); o.value.Text == "" {
						o.value = next()
					}
					k = len(text)
				}
				c.options = append(c.options, o)
			}
		}
	}
}

// has reports whether any of the listed options is present.
func (c *call) has(names string) bool {
	_, ok := c.option(names)
	return ok
}

// hasAbbreviated reports whether a long option is present, in full or cut short.
func (c *call) hasAbbreviated(name string) bool {
	return slices.ContainsFunc(c.options, func(o option) bool { return len(o.name) > 2 && strings.HasPrefix(name, o.name) })
}

func (c *call) hasAny(choices []string) bool {
	for _, choice := range choices {
		name, want, valued := strings.Cut(choice, "=")
		for _, o := range c.options {
			if o.name == name && (!valued || matchWord([]string{want}, o.value.Text)) {
				return true
			}
		}
	}
	return false
}

// option returns the value of the last of the listed options.
func (c *call) option(names string) (value, bool) {
	for _, o := range slices.Backward(c.options) {
		if listed(names, o.name) {
			return o.value, true
		}
	}
	return value{}, false
}

// values returns the value of each of the listed options.
func (c *call) values(names string) (values []value) {
	for _, o := range c.options {
		if listed(names, o.name) {
			values = append(values, o.value)
		}
	}
	return values
}

// operand returns the text of operand i, or "".
func (c *call) operand(i int) string {
	if i < len(c.operands) {
		return c.operands[i].Text
	}
	return ""
}

// after returns the operands that follow the first n.
func (c *call) after(n int) []value { return c.operands[min(n, len(c.operands)):] }

// rehearses reports whether the call only asks for help or for a dry run.
func (c *call) rehearses() bool {
	mode, ok := c.option("--help -help --dry-run --dryrun --just-print --simulate --what-if")
	awsHelp := c.name == "aws" && c.operand(2) == "help" && len(c.operands) == 3
	return ok && mode.Text != "none" && mode.Text != "false" || awsHelp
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
			c.touch(secretRead, Read, dir, place{}, false)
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
