package rules

import (
	"slices"
	"strings"

	"agentwatch/internal/shell"
)

// What zsh does by itself. No program starts, so its line is all there is to judge.

func init() {
	builtin := func(names string, p program) {
		p.passive = true // it is never an Exec
		describe(names, p)
	}
	builtin("zf_rm zf_rmdir zf_mv zf_ln zf_mkdir zf_chmod zf_chown zf_chgrp", program{effect: func(c *call) {
		c.run(slices.Concat(literals(strings.TrimPrefix(c.name, "zf_")), c.args))
	}})
	builtin("ztcp", program{valued: "-d", effect: func(c *call) {
		if len(c.operands) > 0 && !c.has("-c") {
			c.run(slices.Concat(literals("nc"), c.args))
		}
	}})
	builtin("sysopen", program{valued: "-m -o -u", effect: func(c *call) {
		if c.has("-w -a") {
			c.write(value{Text: unknown}, c.operands...)
		} else {
			c.read(c.operands...)
		}
	}})
	builtin("emulate", program{valued: "-c -o", effect: func(c *call) { c.runScripts(c.values("-c")) }})
	builtin("zpty sched", program{ordered: true, effect: func(c *call) {
		if !c.has("-d -r -t") {
			c.runScript(shell.Concat(c.after(1), " "))
		}
	}})
	builtin("zargs", program{effect: zargs})
	builtin("zmv zcp zln", program{valued: "-o -p -P", effect: zmv})
}

// zargs takes: OPTION... -- INPUT... -- COMMAND...
func zargs(c *call) {
	end := slices.IndexFunc(c.operands, func(v value) bool { return v.Text == "--" })
	switch {
	case end >= 0:
		c.run(slices.Concat(c.after(end+1), c.operands[:end]))
	case c.dashes > 0: // there were no options to end
		c.run(slices.Concat(c.after(c.dashes), c.operands[:c.dashes]))
	}
}

func zmv(c *call) {
	if c.has("-n") || len(c.operands) != 2 {
		return
	}
	program := value{Text: strings.TrimPrefix(c.name, "z")}
	if other, ok := c.option("-p -P"); ok {
		program = other
	} else if c.has("-C -L") {
		program.Text = "cp"
	}
	sources := value{Text: c.expandHome(strings.NewReplacer("(", "", ")", "").Replace(c.operand(0))), Glob: true}
	c.run([]value{program, sources, {Text: c.expandHome(c.operand(1))}})
}
