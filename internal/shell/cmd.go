package shell

import (
	"slices"
	"strings"
)

// EvalCmd interprets code as cmd.exe would, and returns what it would print.
func (s *Shell) EvalCmd(code, stdin Value, run Runner) Value {
	c := cmdScanner{scanner: s.newScanner(code, run)}
	return c.list(stdin)
}

type cmdScanner struct {
	scanner
	open int // parentheses; where none is open, a closing one is plain text
}

const cmdBlanks = " \t\r,;"

func (c *cmdScanner) atClose() bool { return c.open > 0 && c.at(")") }

func (c *cmdScanner) atEnd() bool { return c.rest == "" || c.at("&|\n") || c.atClose() }

func (c *cmdScanner) list(stdin Value) Value {
	var out stream
	for c.skip("\n"); c.rest != "" && !c.atClose(); c.skip("\n") {
		out.add(c.line(stdin))
	}
	return out.value()
}

// line runs commands up to the end of the line, which is how far the body of a loop goes.
func (c *cmdScanner) line(stdin Value) Value {
	var out stream
	for c.rest != "" && !c.at("\n") && !c.atClose() {
		data := c.statement(stdin)
		for !c.accept("||") && c.accept("|") {
			data = c.statement(data)
		}
		c.skip("&")
		out.add(data)
	}
	return out.value()
}

func (c *cmdScanner) statement(stdin Value) Value {
	if !c.enter() {
		return Value{}
	}
	defer c.leave()
	c.skip(cmdBlanks + "@")
	var out Value
	switch {
	case c.accept("("):
		c.open++
		out = c.list(stdin)
		c.open--
		c.accept(")")
		c.keyword("else")
		c.skip(cmdBlanks)
		if !c.atEnd() && !c.atRedirection() {
			return Concat([]Value{out, c.statement(stdin)}, "")
		}
	case c.keyword("rem") || c.accept("::"):
		c.until("\n")
	case c.keyword("if"):
		c.skipCondition()
		return c.statement(stdin)
	case c.keyword("for"):
		return c.loop(stdin)
	}
	args, files := c.words(&stdin)
	if len(args) > 0 {
		out = c.simple(args, stdin)
	}
	return c.deliver(out, files)
}

// keyword takes word, in any case, if it comes next.
func (c *cmdScanner) keyword(word string) bool {
	c.skip(cmdBlanks)
	n := len(word)
	if len(c.rest) <= n || !strings.EqualFold(c.rest[:n], word) || !strings.ContainsRune(" \t(", rune(c.rest[n])) {
		return false
	}
	c.take(n)
	return true
}

func (c *cmdScanner) skipCondition() {
	c.keyword("/i")
	c.keyword("not")
	if c.keyword("exist") || c.keyword("defined") || c.keyword("errorlevel") {
		c.word()
		return
	}
	left := c.word().Text
	if !strings.Contains(left, "==") {
		left = c.word().Text
	}
	if !strings.Contains(left, "==") || left == "==" {
		c.word()
	}
}

// loop runs the rest of: for [/SWITCH...] %x in (ITEM...) do COMMAND
func (c *cmdScanner) loop(stdin Value) Value {
	var header []Value
	for !c.atEnd() && !c.keyword("in") && !c.at("<>") {
		if c.at("%") {
			header = append(header, Value{Text: c.until(cmdBlanks)})
		} else {
			header = append(header, c.word())
		}
	}
	c.through("(")
	set := c.shell.literal(c.through(")"))
	if len(header) == 0 || !c.keyword("do") {
		return Value{}
	}
	variableName := "%" + strings.TrimLeft(header[len(header)-1].Text, "%")
	return c.eachOf(c.loopItems(header[:len(header)-1], set), func(item Value) Value {
		c.shell.set(variableName, item)
		return c.line(stdin)
	})
}

func (c *cmdScanner) loopItems(switches []Value, set Value) []Value {
	has := func(option string) bool {
		return slices.ContainsFunc(switches, func(v Value) bool { return strings.EqualFold(v.Text, option) })
	}
	if has("/f") { // the lines of a file, or of what a command prints
		code := strings.Trim(set.Text, "'` ")
		if code == strings.TrimSpace(set.Text) {
			code = "type " + code
		}
		lines := c.shell.subshell().EvalCmd(set.With(code), Value{}, c.run)
		return []Value{{Text: Unknown, Glob: true, Marks: lines.Marks}}
	}
	inner := cmdScanner{scanner: scanner{shell: c.shell, rest: set.Text}}
	items, _ := inner.words(new(Value))
	if has("/r") {
		root := "."
		if last := switches[len(switches)-1].Text; !strings.HasPrefix(last, "/") {
			root = last
		}
		for i, item := range items {
			items[i].Text = root + `\**\` + item.Text
		}
	}
	return items
}

// words reads the rest of a command, and the files that its output goes to.
func (c *cmdScanner) words(stdin *Value) (args, files []Value) {
	for c.skip(cmdBlanks); !c.atEnd(); c.skip(cmdBlanks) {
		switch {
		case c.atRedirection():
			files = append(files, c.redirection(c.word)...)
		case c.accept("<"):
			*stdin = c.shell.host.Read(c.shell.WindowsFile(c.word()), c.shell.dir)
		default:
			args = append(args, c.word())
		}
	}
	return args, files
}

func (c *cmdScanner) word() Value {
	var word stream
	c.skip(cmdBlanks)
	for quoted := false; c.rest != "" && !c.at("\n"); {
		switch {
		case c.accept(`"`):
			quoted = !quoted
		case c.at("%!"):
			c.gather(&word, c.variable())
		case quoted:
			word.add(c.shell.literal(c.until("\"%!\n")))
		case c.atEnd() || c.at(cmdBlanks+"<>"):
			return word.value()
		default:
			c.accept("^")
			word.add(c.shell.literal(c.take(1) + c.until(cmdBlanks+"\"%!^&|<>)\n")))
		}
	}
	return word.value()
}

// variable expands a loop's %x, %NAME% or !NAME!.
func (c *cmdScanner) variable() Value {
	mark := c.take(1)
	if letter := strings.TrimPrefix(strings.TrimPrefix(c.rest, "%"), "~"); letter != "" {
		if b, ok := c.shell.names[name{variable, "%" + letter[:1]}]; ok {
			c.rest = letter[1:]
			return b.values[0]
		}
	}
	const maxName = 128
	variableName, _, closed := strings.Cut(c.rest[:min(len(c.rest), maxName)], mark)
	if !closed || variableName == "" || strings.ContainsAny(variableName, " \t\n&|<>\"") {
		return Value{Text: mark}
	}
	c.through(mark)
	return c.shell.WindowsVariable(variableName)
}

// simple runs a command, unless it sets a variable.
func (c *cmdScanner) simple(args []Value, stdin Value) Value {
	assignment := Concat(args[1:], " ")
	variableName, text, assigns := strings.Cut(assignment.Text, "=")
	if !assigns || !strings.EqualFold(args[0].Text, "set") {
		return c.command(args, stdin)
	}
	if strings.HasPrefix(variableName, "/") { // a sum, or what a person types
		variableName, text = variableName[strings.LastIndexByte(variableName, ' ')+1:], Unknown
	}
	c.shell.set(strings.ToUpper(variableName), assignment.With(text))
	return Value{}
}
