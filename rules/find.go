package rules

import (
	"path"
	"slices"
	"strings"

	"agentwatch/internal/shell"
)

// Programs that name files for others to act on. They print globs, so that
// what is done with their output is judged by where it would be done.

func init() {
	describe("find bfs", program{effect: find})
	describe("fd fdfind", program{effect: fd})
	describe("xargs", program{
		valued:  "-I -n -P -d -a -E -L -s --max-args --max-procs --delimiter --arg-file --max-lines",
		ordered: true, effect: xargs,
	})
	describe("parallel", program{valued: "-j -n -N -S -a --jobs", ordered: true, effect: parallel})
	describe("ls", program{passive: true, effect: func(c *call) {
		if c.out = shell.Concat(c.operands, "\n"); !c.out.Glob || c.has("-l") {
			c.out = value{Text: unknown}
		}
	}})
}

func find(c *call) {
	args := c.args
	for len(args) > 0 && listed("-H -L -P", args[0].Text) {
		args = args[1:]
	}
	n := slices.IndexFunc(args, func(v value) bool { return strings.HasPrefix(v.Text, "-") || v.Text == "(" || v.Text == "!" })
	if n < 0 {
		n = len(args)
	}
	roots, expression := args[:n], args[n:]
	if n == 0 {
		roots = literals(".")
	}
	matches := c.findMatches(roots, texts(expression))
	for i := 0; i < len(expression); i++ {
		switch action := expression[i].Text; action {
		case "-delete":
			c.removeAll(matches, false)
		case "-exec", "-execdir", "-ok", "-okdir":
			command := expression[i+1:]
			if end := slices.IndexFunc(command, func(v value) bool { return v.Text == ";" || v.Text == "+" }); end >= 0 {
				command = command[:end]
			}
			i += len(command)
			c.runForEach(command, "{}", matches)
		case "-fprint", "-fprint0", "-fprintf", "-fls":
			c.write(value{Text: unknown}, expression[i+1:min(i+2, len(expression))]...)
		}
	}
	marks := c.out.Marks & secret
	c.out = shell.Concat(matches, "\n")
	c.out.Marks |= marks
}

// findMatches returns globs for all that a find expression could select.
func (c *call) findMatches(roots []value, expression []string) (matches []value) {
	var patterns []string
	for i, word := range expression {
		if word == "-empty" {
			patterns = []string{"empty.tmp"} // whatever its name, nothing is lost with it
			break
		}
		if !listed("-name -iname -path -ipath -wholename", word) || i+1 == len(expression) {
			continue
		}
		negated := i > 0 && listed("! -not", expression[i-1])
		prune := slices.Index(expression[i:], "-prune")
		skipped := prune >= 0 && i+prune+1 < len(expression) && listed("-o -or", expression[i+prune+1])
		if !negated && !skipped {
			patterns = append(patterns, strings.TrimPrefix(strings.TrimPrefix(expression[i+1], "./"), "*/"))
		}
	}
	if len(patterns) == 0 {
		patterns = []string{"*"}
	}
	descent := "/**/"
	if i := slices.Index(expression, "-maxdepth"); i >= 0 && i+1 < len(expression) && expression[i+1] == "1" && patterns[0] != "*" {
		descent = "/"
	}
	for _, root := range roots {
		for _, pattern := range patterns {
			if !c.shell.Spend(64 + len(root.Text) + len(pattern)) {
				return matches
			}
			matches = append(matches, value{Text: strings.TrimSuffix(root.Text, "/") + descent + pattern, Glob: true})
		}
	}
	return matches
}

func fd(c *call) {
	args, command := c.args, []value(nil)
	if i := slices.IndexFunc(args, func(v value) bool { return listed("-x -X --exec --exec-batch", v.Text) }); i >= 0 {
		args, command = args[:i], args[i+1:]
	}
	c.parse(&program{valued: "-e -t -d -E --extension --type --max-depth --exclude"}, args)
	name := "*"
	if ext, ok := c.option("-e --extension"); ok {
		name = "*." + ext.Text
	} else if pattern := strings.NewReplacer(`\`, "", "^", "", "$", "").Replace(c.operand(0)); len(pattern) > 1 {
		name = path.Base(pattern)
	}
	roots := c.after(1)
	if len(roots) == 0 {
		roots = literals(".")
	}
	matches := c.findMatches(roots, []string{"-name", name})
	c.runForEach(command, "{}", matches)
	c.out = shell.Concat(matches, "\n")
}

// runForEach runs command on items, which replace placeholder, or else are added at the end.
func (c *call) runForEach(command []value, placeholder string, items []value) {
	if len(command) == 0 {
		return
	}
	if !slices.ContainsFunc(command, func(v value) bool { return strings.Contains(v.Text, placeholder) }) {
		c.run(slices.Concat(command, items))
		return
	}
	for _, item := range items {
		args := slices.Clone(command)
		for i, arg := range args {
			n := strings.Count(arg.Text, placeholder)
			if !c.shell.Spend(32 + len(arg.Text) + n*len(item.Text)) {
				return
			}
			if n > 0 {
				args[i] = item.With(strings.ReplaceAll(arg.Text, placeholder, item.Text))
			}
		}
		c.run(args)
	}
}

// items splits data into the words that xargs would make of it.
func items(data value) (words []value) {
	for word := range strings.FieldsSeq(data.Text) {
		words = append(words, value{Text: word, Glob: data.Glob || word == unknown, Marks: data.Marks})
	}
	if len(words) == 0 {
		return []value{{Text: unknown, Glob: true}}
	}
	return words
}

func xargs(c *call) {
	data := c.input(c.values("-a --arg-file"))
	c.stdin = value{}
	placeholder := "{}"
	if custom, _ := c.option("-I --replace"); custom.Text != "" {
		placeholder = custom.Text
	}
	c.out = data
	c.runForEach(c.operands, placeholder, items(data))
}

func parallel(c *call) {
	command, inputs := c.operands, items(c.stdin)
	if i := slices.IndexFunc(command, func(v value) bool { return v.Text == ":::" }); i >= 0 {
		command, inputs = command[:i], command[i+1:]
	}
	code := shell.Concat(command, " ")
	if !strings.Contains(code.Text, "{}") {
		code.Text += " {}"
	}
	c.runForEach(append(literals("sh", "-c"), code), "{}", inputs)
}
