package shell

import (
	"slices"
	"strings"
	"unicode"
)

// How PowerShell's lists and script blocks are held in a Value.
const (
	// itemSeparator stands between the items of a list. It is a Unicode noncharacter.
	itemSeparator = "\uFDD1"
	// ScriptBlock starts the value of a block, which has been run already. The rest is what it printed.
	ScriptBlock = "\uFDD2"
)

// Items returns the items of a PowerShell list, or else v alone. An empty one has none.
func Items(v Value) (items []Value) {
	for text := range strings.SplitSeq(v.Text, itemSeparator) {
		if text != "" {
			items = append(items, v.With(text))
		}
	}
	return items
}

// listWork is what handling v costs, item by item.
func listWork(v Value) int {
	const itemWork = 128
	return len(v.Text) + itemWork*strings.Count(v.Text, itemSeparator)
}

// List returns items as one PowerShell list.
func List(items []Value) Value { return Concat(items, itemSeparator) }

// typography holds the dashes, quotes and spaces that PowerShell takes for plain ones.
var typography = strings.NewReplacer(
	"–", "-", "—", "-", "―", "-", "‘", "'", "’", "'", "‚", "'", "‛", "'", "“", `"`, "”", `"`, "„", `"`,
	"\u00A0", " ", "\v", " ", "\f", " ", "\r\n", "\n", "\r", "\n",
)

// EvalPowerShell interprets code as PowerShell would, and returns what it would
// print. Every block is run where it stands. A method's call is given to run as
// the command .Name, with the object or the [Type] as its first argument.
func (s *Shell) EvalPowerShell(code, stdin Value, run Runner) Value {
	p := psScanner{scanner: s.newScanner(code.With(typography.Replace(code.Text)), run)}
	var out []Value
	for p.rest != "" {
		out = append(out, p.statements(stdin))
		p.take(1) // a bracket that nothing opened
	}
	return List(out)
}

type psScanner struct {
	scanner
	// piped is what a block that starts now is run on.
	piped Value
}

const psBlanks = " \t"

// skipBlanks also skips comments, and the end of a line that is continued.
func (p *psScanner) skipBlanks() {
	for {
		p.skip(psBlanks)
		switch {
		case p.accept("<#"):
			p.through("#>")
		case p.accept("#"):
			p.until("\n")
		case !p.accept("`\n"):
			return
		}
	}
}

func (p *psScanner) skipLines() {
	for p.skipBlanks(); p.accept("\n"); {
		p.skipBlanks()
	}
}

func (p *psScanner) atEnd() bool {
	p.skipBlanks()
	return p.rest == "" || p.at(";\n|&)}")
}

// statements runs all that comes before a closing bracket.
func (p *psScanner) statements(stdin Value) Value {
	var out stream
	for p.skipLines(); p.rest != "" && !p.at(")}"); p.skipLines() {
		if !p.accept(";") && !p.accept("&&") && !p.accept("||") {
			p.gatherItems(&out, p.pipeline(stdin))
		}
	}
	return out.value()
}

func (p *psScanner) gatherItems(list *stream, items Value) {
	if list.last.Text != "" && items.Text != "" {
		list.add(Value{Text: itemSeparator})
	}
	p.gather(list, items)
}

func (p *psScanner) pipeline(stdin Value) Value {
	data := p.element(stdin)
	for {
		end := p.rest
		p.skipLines()
		if strings.HasPrefix(p.rest, "||") || !p.accept("|") {
			p.rest = end
			return data
		}
		p.skipLines()
		data = p.element(data)
	}
}

var psKeywords = strings.Fields("if elseif else while do until for switch try catch finally trap begin process end " +
	"param return throw exit")

// element runs one command or expression of a pipeline.
func (p *psScanner) element(stdin Value) Value {
	if !p.enter() {
		return Value{}
	}
	defer p.leave()
	outer := p.piped
	p.piped = stdin
	defer func() { p.piped = outer }()

	start := p.rest
	first := strings.ToLower(p.until(" \t\n;|&(){}"))
	p.skipBlanks()
	switch {
	case first == "foreach" && p.accept("("):
		return p.loop()
	case first == "function" || first == "filter":
		p.until("({")
		p.element(stdin)
		return Value{}
	case slices.Contains(psKeywords, first):
		return p.element(stdin)
	}
	p.rest = start
	if p.acceptCallOperator() || !p.at(`$'"@([{-!,`) {
		return p.call(stdin)
	}
	return p.expression()
}

// acceptCallOperator takes the & or . that makes a command of what follows.
func (p *psScanner) acceptCallOperator() bool {
	if len(p.rest) > 1 && strings.ContainsAny(p.rest[1:2], " \t$'\"({") && p.accept(".") {
		return true
	}
	return p.accept("&")
}

// loop runs the rest of: foreach ($name in PIPELINE) { ... }
func (p *psScanner) loop() Value {
	p.through("$")
	variableName := p.identifier()
	p.skipLines()
	p.take(len("in"))
	items := Items(p.group())
	p.skipLines()
	if !p.accept("{") {
		return Value{}
	}
	return p.eachOf(items, func(item Value) Value {
		p.assign(variableName, item)
		out := p.group()
		return out.With(out.Text + itemSeparator)
	})
}

// call runs a command, which starts with its name.
func (p *psScanner) call(stdin Value) Value {
	var args, files []Value
	for !p.atEnd() {
		switch {
		case p.atRedirection():
			files = append(files, p.redirection(p.argument)...)
		case p.accept("--%"):
			for word := range strings.FieldsSeq(p.until("\n|")) {
				args = append(args, p.shell.literal(strings.Trim(word, `"`)))
			}
		default:
			args = append(args, p.commaList(p.argument))
		}
	}
	if len(args) > 0 && strings.HasPrefix(args[0].Text, ScriptBlock) {
		return p.deliver(printedBy(args[0]), files)
	}
	return p.deliver(p.command(args, stdin), files)
}

// printedBy returns what a block printed, or else v.
func printedBy(v Value) Value { return v.With(strings.TrimPrefix(v.Text, ScriptBlock)) }

func (p *psScanner) commaList(item func() Value) Value {
	var list stream
	p.gather(&list, item())
	for p.skipBlanks(); p.accept(","); p.skipBlanks() {
		p.skipLines()
		p.gatherItems(&list, item())
	}
	return list.value()
}

// expression runs terms and the operators between them. It works out lists and
// the joining of strings; after any other operator the value is unknown.
func (p *psScanner) expression() Value {
	if assigned, ok := p.assignment(); ok {
		return assigned
	}
	var result stream
	var files []Value
	known := true
	for !p.atEnd() {
		switch {
		case p.atRedirection():
			files = append(files, p.redirection(p.argument)...)
		case p.accept("="): // of a member or an item
			p.skipLines()
			p.pipeline(Value{})
			return Value{}
		case p.accept("+"):
			p.skipLines()
		case p.accept(","):
			p.skipLines()
			result.add(Value{Text: itemSeparator})
		case p.at("{"):
			result.add(p.term())
			if !p.atEnd() && !p.atRedirection() { // a block ends its statement, as before else
				return result.value()
			}
		case p.at(`$'"@([`):
			p.gather(&result, p.term())
		default:
			known = false
			p.take(1)
			p.identifier()
		}
	}
	out := result.value()
	if !known {
		out.Text = Unknown
	}
	return p.deliver(out, files)
}

// assignment runs [Type]$name = PIPELINE, if that comes next.
func (p *psScanner) assignment() (Value, bool) {
	start := p.rest
	if p.at("[") {
		p.typeName()
	}
	if p.accept("$") {
		variableName := p.variableName()
		p.skipBlanks()
		adds := p.accept("+=")
		if adds || p.accept("=") {
			p.skipLines()
			value := p.pipeline(Value{})
			if adds {
				value = sum(p.lookup(variableName), value)
			}
			p.assign(variableName, value)
			return Value{}, true
		}
	}
	p.rest = start
	return Value{}, false
}

// sum adds an item to a list, or text to a string.
func sum(before, more Value) Value {
	if strings.Contains(before.Text, itemSeparator) {
		return List([]Value{before, more})
	}
	return Concat([]Value{before, more}, "")
}

func (p *psScanner) identifier() string {
	end := strings.IndexFunc(p.rest, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if end < 0 {
		end = len(p.rest)
	}
	return p.take(end)
}
