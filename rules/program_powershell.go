package rules

import (
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf16"

	"agentwatch/internal/shell"
	"agentwatch/rules/internal/catalogue"
	"agentwatch/rules/internal/cmdline"
	"agentwatch/rules/internal/list"
)

// How PowerShell is started, and how it finds a command and binds its parameters.

func powerShellPrograms() descriptions {
	return descriptions{
		"powershell pwsh pwsh-preview": {effect: startPowerShell},
	}
}

func startPowerShell(c *call) {
	const valued = "executionpolicy ep windowstyle inputformat if outputformat of configurationname custompipename " +
		"settingsfile psconsolefile encodedarguments ea version"
	for args := c.args; len(args) > 0; args = args[1:] {
		text := strings.ToLower(args[0].Text)
		name := strings.TrimLeft(text, "-/")
		if name == text || strings.ContainsAny(name, "/.") {
			c.runPowerShellOperands(args)
			return
		}
		if len(args) == 1 {
			break
		}
		switch {
		case abbreviates(name, "command") || list.Has("cwa commandwithargs", name):
			c.runPowerShellCommand(args[1:])
			return
		case abbreviates(name, "encodedcommand") || name == "ec":
			c.runEncoded(args[1])
			return
		case abbreviates(name, "file"):
			c.runPowerShell(c.script(c.windowsFile(args[1])))
			return
		case name == "wd" || (len(name) > 1 && abbreviates(name, "workingdirectory")):
			args = args[1:]
			c.dir = c.path(c.windowsFile(args[0]))
		case name != "i" && name != "s" && spelledOut(valued, name) != "":
			args = args[1:]
		}
	}
	c.runPowerShell(c.stdin)
}

// runPowerShellOperands runs what follows the options: a script for pwsh, and code for Windows's own.
func (c *call) runPowerShellOperands(operands []value) {
	first := operands[0]
	if c.name != "powershell" && !strings.Contains(first.Text, " ") && strings.ContainsAny(first.Text, "./") {
		c.runPowerShell(c.script(c.windowsFile(first)))
	} else {
		c.runPowerShellCommand(operands)
	}
}

func (c *call) runPowerShellCommand(words []value) {
	if words[0].Text == "-" {
		c.runPowerShell(c.stdin)
	} else {
		c.runPowerShell(shell.Concat(words, " "))
	}
}

// runEncoded judges -EncodedCommand by what it holds, since tools use it only to avoid quoting.
func (c *call) runEncoded(encoded value) {
	data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(encoded.Text), ""))
	if err != nil {
		c.flag(catalogue.ExecuteEncoded)
		return
	}
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = binary.LittleEndian.Uint16(data[2*i:])
	}
	c.runPowerShell(encoded.With(string(utf16.Decode(units))))
}

func (c *call) runPowerShell(code value) { c.evalPowerShell(c.shell.Child(c.dir, nil), code) }

func (c *call) evalPowerShell(sh *shell.Shell, code value) {
	if !isUnseenScript(code) {
		c.runForeign(sh, (*shell.Shell).EvalPowerShell, code, runInPowerShell)
	}
}

func abbreviates(short, full string) bool { return short != "" && strings.HasPrefix(full, short) }

// spelledOut returns the first of the listed names that short is the start of, or "".
func spelledOut(names, short string) string {
	if list.Has(names, short) {
		return short
	}
	for name := range strings.FieldsSeq(names) {
		if abbreviates(short, name) {
			return name
		}
	}
	return ""
}

// A cmdlet is a command of PowerShell's own. Its parameters are listed in lower case.
type cmdlet struct {
	name string
	// positional lists the parameters that need not be named, in their order.
	positional string
	switches   string // take no value
	valued     string
}

// What every cmdlet, or every one that handles files, accepts.
const (
	cmdletSwitches = "recurse force verbose debug whatif confirm passthru vb db cf usetransaction"
	cmdletValued   = "path literalpath filter include exclude erroraction warningaction encoding"
)

// addCmdlet describes a cmdlet. names starts with its own, and goes on with its aliases.
func (t *programTable) addCmdlet(names string, d cmdlet, effect func(*call)) {
	d.name, _, _ = strings.Cut(names, " ")
	for name := range strings.FieldsSeq(strings.ToLower(names)) {
		t.cmdlets[name] = &d
	}
	t.add(d.name, program{oneDash: true, passive: true, effect: func(c *call) { // it is never an Exec
		c.bind(&d)
		if !c.Has("whatif") {
			effect(c)
		}
	}})
}

func runInPowerShell(c *call, command []value) {
	name := strings.ToLower(command[0].Text)
	method, dotted := strings.CutPrefix(name, ".")
	if dotted && len(command) > 1 && method != "" && !strings.ContainsAny(method, `./\`) {
		c.callMethod(method, command[1], command[2:])
		return
	}
	if strings.HasPrefix(name, `microsoft.powershell.`) { // its module
		name = name[strings.LastIndexByte(name, '\\')+1:]
	}
	if d := builtIn().cmdlets[name]; d != nil && !d.givesWayTo(name, command[1:]) {
		c.runAs(d.name, command[1:]...)
		return
	}
	var words []value
	for _, word := range command {
		words = append(words, shell.Items(word)...)
	}
	if len(words) > 0 {
		c.runProgram(words)
	}
}

// givesWayTo reports whether an alias means the program of that name, as rm does
// on Linux. It is taken to if it has options, and none is the cmdlet's.
func (d *cmdlet) givesWayTo(alias string, args []value) bool {
	if alias == "sc" { // sc.exe, in all but the oldest PowerShell
		return len(args) > 0 && list.Has("create config delete start stop query", args[0].Text)
	}
	if !list.Has("rm rmdir cp mv ls cat kill tee mkdir curl wget sort echo", alias) {
		return false
	}
	hasOptions := false
	for _, arg := range args {
		name, isOption := strings.CutPrefix(arg.Text, "-")
		if parameter, _ := d.parameter(name); isOption && len(name) > 1 && parameter != "" {
			return false
		}
		hasOptions = hasOptions || isOption
	}
	return hasOptions
}

// parameter returns the one that was typed, perhaps cut short, or "" if it is not known.
func (d *cmdlet) parameter(typed string) (name string, isSwitch bool) {
	typed, _, _ = strings.Cut(strings.ToLower(typed), ":")
	if list.Has("lp pspath", typed) {
		return "literalpath", false
	}
	switches, valued := cmdletSwitches+" "+d.switches, d.positional+" "+d.valued+" "+cmdletValued
	if name := spelledOut(switches, typed); name != "" && !list.Has(valued, typed) {
		return name, true
	}
	return spelledOut(valued, typed), false
}

// bind sorts the call's arguments into options that are named in full, with one
// for each item of a list. A parameter that is not known is taken to have a value.
func (c *call) bind(d *cmdlet) {
	c.Options, c.Operands = nil, nil
	for i := 0; i < len(c.args); i++ {
		arg := c.args[i]
		if arg.Text == "--" {
			c.Operands = append(c.Operands, c.args[i+1:]...)
			break
		}
		if len(arg.Text) < 2 || arg.Text[0] != '-' {
			c.Operands = append(c.Operands, arg)
			continue
		}
		name, isSwitch := d.parameter(arg.Text[1:])
		_, attached, _ := strings.Cut(arg.Text, ":")
		given := arg.With(attached)
		if isSwitch {
			// One that may be off still counts, unless it would excuse the call.
			if attached == "" || attached == "true" || (attached != "false" && name != "whatif") {
				c.Options = append(c.Options, cmdline.Option{Name: name})
			}
			continue
		}
		if attached == "" && i+1 < len(c.args) && !strings.HasPrefix(c.args[i+1].Text, "-") {
			i++
			given = c.args[i]
		}
		c.addItems(name, given)
	}
	names := slices.DeleteFunc(strings.Fields(d.positional), c.Has)
	for i, operand := range c.Operands {
		if len(names) > 0 { // the last takes all that remain, as a Linux program of the same name would
			c.addItems(names[min(i, len(names)-1)], operand)
		}
	}
}

func (c *call) addItems(name string, items value) {
	if name == "literalpath" {
		name = "path"
	}
	for _, item := range shell.Items(items) {
		c.Options = append(c.Options, cmdline.Option{Name: name, Value: item})
	}
}
