package rules

import (
	"agentwatch/rules/internal/catalogue"
	"agentwatch/rules/internal/list"
)

func systemPrograms() descriptions {
	return descriptions{
		"systemctl": {
			valued: "-H -M -t -p -s -n -o --host --machine --type --property --signal --state",
			effect: func(c *call) {
				if list.Has("stop kill disable mask restart", c.Operand(0)) && namesMonitor(c.Operands) {
					c.flag(catalogue.TamperMonitor)
				}
			},
		},
		"mount": {valued: "-t -o -L -U -O --types --options"},
		"iptables ip6tables iptables-nft iptables-legacy ebtables arptables": {
			valued: "-t -j -g -m -p -s -d -i -o -A -I -D -N -P --comment --log-prefix",
		},
		"ufw":       {ordered: true},
		"date":      {valued: "-d -I -r -s -f --date"},
		"ip mkcert": {oneDash: true},
	}
}
