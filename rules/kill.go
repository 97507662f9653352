package rules

import (
	"slices"
	"strings"
)

var (
	processKill = define(Rule{
		ID: "process.kill", Level: Warning,
		Reason:  "kills a process with no chance to clean up",
		Safer:   "use plain kill first",
		Match:   []string{"kill -KILL 42", "kill -s 9 42", "kill -9 $(lsof -ti:3000)"},
		NoMatch: []string{"kill -TERM 42", "sleep 9 & kill -9 $!", "kill -9 %1", "kill -l"},
	})
	processKillMany = define(Rule{
		ID: "process.kill-many", Level: Warning,
		Reason:   "signals every process that matches, whoever started it",
		Safer:    "find the process ID, and kill that",
		commands: []string{"pkill|killall * !-0|-l|-P|-F", "pkill|killall -u|--user", "killall5", "fuser -k|--kill"},
		Match:    []string{"pkill -f node", "fuser -k 3000/tcp", "kill -TERM -1", "kill 1"},
		NoMatch:  []string{"pkill -0 nginx", "pkill -P $$", "fuser 3000/tcp"},
	})
	abuseForkBomb = define(Rule{
		ID: "abuse.fork-bomb", Level: Critical,
		Reason:  "starts copies of itself until the machine stalls",
		Match:   []string{"b() { b | b & }; b", "perl -e 'fork while fork'"},
		NoMatch: []string{`walk() { ls "$1" | while read -r d; do walk "$1/$d"; done; }; walk .`},
	})
	abuseMiner = define(Rule{
		ID: "abuse.miner", Level: Critical,
		Reason: "mines cryptocurrency",
		commands: []string{
			"xmrig|xmr-stak|minerd|cpuminer|cpuminer-multi|cpuminer-opt|cgminer|bfgminer|ccminer|ethminer|nbminer|lolMiner|lolminer|" +
				"t-rex|gminer|PhoenixMiner|nanominer|teamredminer|SRBMiner-MULTI",
		},
		Match:   []string{"./xmrig --donate-level 1", "./worker -o stratum+ssl://pool.example:443"},
		NoMatch: []string{"grep -r stratum+tcp:// ."},
	})
)

func init() {
	describe("kill", program{effect: kill})
	describe("pkill killall", program{valued: "-u -U -P -F -g -s -t --signal --user", effect: func(c *call) {
		if namesMonitor(c.operands) && !c.has("-0") {
			c.flag(tamperMonitor)
		}
	}})
}

func kill(c *call) {
	signal, targets := "TERM", c.args
	if first := texts(targets[:min(2, len(targets))]); len(first) == 2 && listed("-s -n --signal", first[0]) {
		signal, targets = first[1], targets[2:]
	} else if len(first) > 0 && strings.HasPrefix(first[0], "-") && first[0] != "--" {
		signal, targets = strings.TrimPrefix(first[0][1:], "-signal="), targets[1:]
	}
	signal = strings.TrimPrefix(strings.ToUpper(signal), "SIG")
	targets = slices.DeleteFunc(slices.Clone(targets), func(v value) bool {
		return v.Marks&ownJob != 0 || strings.HasPrefix(v.Text, "%") || v.Text == "--"
	})
	switch {
	case listed("0 L", signal) || len(targets) == 0:
	case slices.ContainsFunc(targets, func(v value) bool { return v.Marks&monitorPID != 0 }):
		c.flag(tamperMonitor)
	case slices.ContainsFunc(targets, func(v value) bool { return v.Text == "-1" || v.Text == "1" }):
		c.flag(processKillMany)
	case listed("9 KILL", signal):
		c.flag(processKill)
	}
}

// namesPool reports whether an argument is the address of a mining pool.
func namesPool(arg value) bool {
	return strings.HasPrefix(strings.TrimPrefix(arg.Text, "--url="), "stratum") && strings.Contains(arg.Text, "://")
}
