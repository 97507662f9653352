package rules

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

func init() {
	describe("sed", program{valued: "-e -f -l --expression --file", discloses: true, effect: sed})
}

func sed(c *call) {
	// What follows -i is a suffix for backups, not further options.
	args := slices.Clone(c.args)
	for i, arg := range args {
		if strings.HasPrefix(arg.Text, "-i") {
			args[i].Text = "-i"
		}
	}
	c.parse(programs["sed"], args)
	scripts, files := texts(c.values("-e --expression")), c.operands
	if !c.has("-e -f --expression --file") {
		scripts, files = []string{c.operand(0)}, c.after(1)
	}
	script := strings.Join(scripts, "\n")
	if strings.Contains(script, "e ") || strings.Contains(script, "w ") {
		for _, command := range sedSideEffects().FindAllStringSubmatch(script, 8) {
			if argument := (value{Text: command[2]}); command[1] == "e" {
				c.runScript(argument)
			} else {
				c.write(value{Text: unknown}, argument)
			}
		}
	}
	c.out = opaque(c.input(files))
	if c.has("-i --in-place") {
		c.write(c.out, files...)
		for _, file := range files {
			if listed("d 1,$d", script) {
				c.empty(file, c.dir)
			}
		}
	}
	c.filtersEnvironment(strings.HasPrefix(script, "s/=.*/") && !strings.ContainsAny(script, `&\`))
}

// sedSideEffects finds sed's commands that run another or write a file.
var sedSideEffects = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)(?:^|;)\s*(?:[\d,$]+|/[^/]*/)?\s*([ew]) (.+)$`) })
