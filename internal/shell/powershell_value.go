package shell

import (
	"slices"
	"strings"
)

// The values of PowerShell's words and terms.

const psWordEnds = " \t\n;|&,(){}"

// argument reads one word of a command.
func (p *psScanner) argument() Value {
	switch {
	case p.at(`({'"`), p.at("@") && strings.IndexAny(p.rest[1:min(2, len(p.rest))], `({'"`) == 0:
		return p.term()
	case p.accept("@"): // a table of parameters
		return Value{Text: Unknown, Glob: true, Marks: p.lookup(p.identifier()).Marks}
	}
	var word stream
	for p.rest != "" && !p.at(psWordEnds) {
		switch {
		case p.at("$"):
			p.gather(&word, p.term())
		case p.at(`'"`):
			p.gather(&word, p.primary())
		default:
			p.accept("`")
			word.add(p.shell.literal(p.take(1) + p.until(psWordEnds+"$'\"`")))
		}
	}
	return word.value()
}

// term reads a value, with the members and items that are taken of it.
func (p *psScanner) term() Value {
	if !p.enter() {
		return Value{}
	}
	defer p.leave()
	v := p.primary()
	for {
		start := p.rest
		if p.accept("[") {
			p.skipIndex()
			v.Text = Unknown
			continue
		}
		if !p.accept("::") && !p.accept(".") {
			return v
		}
		member := p.identifier()
		if member == "" {
			p.rest = start
			return v
		}
		v = p.member(v, strings.ToLower(member))
	}
}

func (p *psScanner) skipIndex() {
	for !p.atEnd() && !p.accept("]") {
		p.term()
	}
}

// sameMembers stand for their object, as a path or as text.
var sameMembers = strings.Fields("fullname path pspath providerpath content tostring trim")

func (p *psScanner) member(object Value, member string) Value {
	args := []Value{{Text: "." + member}, object}
	isCall := p.accept("(")
	if isCall {
		args = append(args, Items(p.group())...)
	}
	switch {
	case slices.Contains(sameMembers, member):
		return object
	case isCall:
		return p.command(args, Value{})
	}
	return object.With(Unknown)
}

func (p *psScanner) primary() Value {
	switch {
	case p.accept("@'"):
		return p.shell.literal(strings.TrimPrefix(p.through("\n'@"), "\n"))
	case p.accept(`@"`):
		p.accept("\n")
		return p.expanded("\n\"@")
	case p.accept("'"):
		return p.verbatim()
	case p.accept(`"`):
		return p.expanded(`"`)
	case p.accept("(") || p.accept("$("):
		return p.group()
	case p.accept("@("):
		return List([]Value{p.group(), {}}) // a list, however few its items
	case p.accept("@{"):
		return p.table()
	case p.accept("{"):
		return p.block()
	case p.accept("$"):
		return p.lookup(p.variableName())
	case p.at("["):
		typeName := p.typeName()
		p.skip(psBlanks)
		if p.at(`$'"@([`) {
			return p.term() // a cast
		}
		return Value{Text: typeName}
	}
	p.take(1)
	return Value{Text: Unknown}
}

// group runs statements, and takes the bracket that closes them.
func (p *psScanner) group() Value {
	out := p.statements(Value{})
	p.take(1)
	return out
}

func (p *psScanner) block() Value {
	out := p.eachOf(Items(p.piped), func(item Value) Value {
		p.assign("_", item)
		printed := p.group()
		return printed.With(printed.Text + itemSeparator)
	})
	return out.With(ScriptBlock + out.Text)
}

// table reads the rest of @{ name = PIPELINE; ... }.
func (p *psScanner) table() Value {
	table := Value{Text: Unknown}
	for p.skipLines(); p.rest != "" && !p.accept("}"); p.skipLines() {
		if p.accept("=") {
			p.skipLines()
			table.Marks |= p.pipeline(Value{}).Marks
		} else {
			p.term()
		}
	}
	return table
}

// typeName reads [Name], which may have further brackets within.
func (p *psScanner) typeName() string {
	start := p.rest
	for open := 0; p.rest != ""; {
		if p.accept("[") {
			open++
		} else if p.accept("]") {
			open--
		} else if p.at("(){}$;\n") { // an attribute's arguments, which are read as terms
			break
		} else {
			p.take(1)
		}
		if open == 0 {
			break
		}
	}
	return strings.ToLower(start[:len(start)-len(p.rest)])
}

// verbatim reads the rest of a string in single quotes.
func (p *psScanner) verbatim() Value {
	var text stream
	for {
		text.add(p.shell.literal(p.through("'")))
		if !p.accept("'") {
			return text.value()
		}
		text.add(Value{Text: "'"})
	}
}

var psEscapes = strings.NewReplacer("n", "\n", "r", "\r", "t", "\t")

// expanded reads the rest of a string in which variables are expanded.
func (p *psScanner) expanded(closing string) Value {
	var text stream
	for p.rest != "" {
		switch {
		case p.accept(`""`):
			text.add(Value{Text: `"`})
		case p.accept(closing):
			return text.value()
		case p.accept("`"):
			text.add(Value{Text: psEscapes.Replace(p.take(1))})
		case p.at("$"):
			p.gather(&text, p.primary())
		default:
			text.add(p.shell.literal(p.take(1) + p.until("\"`$\n")))
		}
	}
	return text.value()
}

// variableName reads what follows a dollar sign.
func (p *psScanner) variableName() string {
	if p.accept("{") {
		return p.through("}")
	}
	first := p.identifier()
	if first == "" || strings.HasPrefix(p.rest, "::") || !p.accept(":") {
		return first
	}
	if strings.EqualFold(first, "env") {
		return "env:" + p.identifier()
	}
	return p.identifier() // after a scope
}

func psName(variableName string) name {
	variableName = strings.ToLower(variableName)
	if inEnvironment, ok := strings.CutPrefix(variableName, "env:"); ok {
		return name{variable, strings.ToUpper(inEnvironment)}
	}
	if variableName == "psitem" {
		variableName = "_"
	}
	return name{powerShellVariable, variableName}
}

func (p *psScanner) assign(variableName string, v Value) {
	if p.shell.Spend(len(v.Text)) {
		p.shell.bind(psName(variableName), binding{values: []Value{v}})
	}
}

func (p *psScanner) lookup(variableName string) Value {
	n := psName(variableName)
	if n.kind == variable {
		return p.shell.WindowsVariable(n.text)
	}
	if b, ok := p.shell.names[n]; ok && n.text != "null" {
		return b.values[0]
	}
	switch n.text {
	case "":
		return Value{Text: "$"}
	case "null":
		return Value{}
	case "true", "false":
		return Value{Text: n.text}
	case "home":
		return p.shell.host.Getenv("HOME")
	case "profile":
		return Value{Text: "~/.config/powershell/Microsoft.PowerShell_profile.ps1"}
	case "pwd":
		return Value{Text: p.shell.dir}
	case "pid":
		return p.shell.host.Getenv("$")
	}
	return Value{Text: Unknown}
}
