package rules

import (
	"slices"
	"strings"

	"agentwatch/internal/shell"
)

// What zsh does by itself. No program starts, so its line is all there is to judge.

func zshPrograms() descriptions {
	builtin := func(p program) program {
		p.passive = true // it is never an Exec
		return p
	}
	return descriptions{
		"zf_rm zf_rmdir zf_mv zf_ln zf_mkdir zf_chmod zf_chown zf_chgrp": builtin(program{effect: func(c *call) {
			c.run(slices.Concat(literals(strings.TrimPrefix(c.name, "zf_")), c.args))
		}}),
		"ztcp": builtin(program{valued: "-d", effect: func(c *call) {
			if len(c.Operands) > 0 && !c.Has("-c") {
				c.run(slices.Concat(literals("nc"), c.args))
			}
		}}),
		"sysopen": builtin(program{valued: "-m -o -u", effect: func(c *call) {
			if c.Has("-w -a") {
				c.write(value{Text: unknown}, c.Operands...)
			} else {
				c.read(c.Operands...)
			}
		}}),
		"emulate": builtin(program{valued: "-c -o", effect: func(c *call) { c.runScripts(c.Values("-c")) }}),
		"zpty sched": builtin(program{ordered: true, effect: func(c *call) {
			if !c.Has("-d -r -t") {
				c.runScript(shell.Concat(c.After(1), " "))
			}
		}}),
		"zargs":       builtin(program{effect: zargs}),
		"zmv zcp zln": builtin(program{valued: "-o -p -P", effect: zmv}),
	}
}

// zargs takes: OPTION... -- INPUT... -- COMMAND...
func zargs(c *call) {
	end := slices.IndexFunc(c.Operands, func(v value) bool { return v.Text == "--" })
	switch {
	case end >= 0:
		c.run(slices.Concat(c.After(end+1), c.Operands[:end]))
	case c.Dashes > 0: // there were no options to end
		c.run(slices.Concat(c.After(c.Dashes), c.Operands[:c.Dashes]))
	}
}

func zmv(c *call) {
	if c.Has("-n") || len(c.Operands) != 2 {
		return
	}
	program := value{Text: strings.TrimPrefix(c.name, "z")}
	if other, ok := c.Value("-p -P"); ok {
		program = other
	} else if c.Has("-C -L") {
		program.Text = "cp"
	}
	sources := value{Text: c.expandHome(strings.NewReplacer("(", "", ")", "").Replace(c.Operand(0))), Glob: true}
	c.run([]value{program, sources, {Text: c.expandHome(c.Operand(1))}})
}
