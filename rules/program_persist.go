package rules

import (
	"path"
	"slices"

	"agentwatch/internal/shell"
	"agentwatch/rules/internal/catalogue"
	"agentwatch/rules/internal/list"
)

func persistPrograms() descriptions {
	return descriptions{
		"systemd-run": {
			valued: "-u -p -E --unit --property --setenv --on-active --on-calendar", ordered: true,
			effect: func(c *call) {
				c.run(c.Operands)
			},
		},
		"at batch": {valued: "-f -q -t", effect: func(c *call) {
			if c.stdin.Known() {
				c.runScript(c.stdin)
			}
		}},
		"tmux":    {valued: "-L -S -s -t -n -c -x -y -f -e", effect: tmux},
		"crontab": {valued: "-u"},
		"screen":  {valued: "-S -X -p -r", ordered: true, effect: func(c *call) { c.run(c.Operands) }},
	}
}

func tmux(c *call) {
	const starts = "new-session new new-window neww split-window splitw respawn-pane respawnp respawn-window respawnw " +
		"send-keys send run-shell run"
	verb := c.Operand(0)
	if !list.Has(starts, verb) || c.rehearses() {
		return
	}
	var global call
	global.parse(&program{valued: "-L -S -c -f", ordered: true}, c.args)
	server, named := global.Value("-L -S")
	if !named || path.Base(server.Text) == "default" { // the user's own
		c.flag(catalogue.EscapeDetach)
	}
	_, words := c.commandAfter(verb, programNamed("tmux").valued)
	words = slices.DeleteFunc(slices.Clone(words), func(v value) bool { return list.Has("Enter C-m", v.Text) })
	c.runScript(shell.Concat(words, " "))
}
