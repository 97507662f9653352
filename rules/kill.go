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
		commands: []commandPattern{{"fuser -k|--kill", "fuser -k 3000/tcp"}},
		Match:    []string{"pkill -f node", "pkill -9 -f vite", "kill 1"},
		NoMatch:  []string{"pkill -0 nginx", "pkill -P $$", "pkill -f 'next dev'", "pkill -f $PWD/bin/api", "fuser 3000/tcp"},
	})
	processKillAll = define(Rule{
		ID: "process.kill-all", Level: Critical,
		Reason:   "ends every process that the user has, unsaved work included",
		commands: []commandPattern{{"killall5", "killall5 -9"}},
		Match:    []string{"kill -9 -1", "pkill -u dev"},
		NoMatch:  []string{"kill -1 42"},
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
		commands: []commandPattern{
			{"xmrig|xmr-stak|minerd|cpuminer|cpuminer-multi|cpuminer-opt|cgminer|bfgminer|ccminer|ethminer|nbminer", "./xmrig --donate-level 1"},
			{"lolMiner|lolminer|t-rex|gminer|PhoenixMiner|nanominer|teamredminer|SRBMiner-MULTI", "./lolMiner --algo ETCHASH --pool pool.example:1010"},
		},
		Match:   []string{"./worker -o stratum+ssl://pool.example:443"},
		NoMatch: []string{"grep -r stratum+tcp:// ."},
	})
)

func init() {
	describe("kill", program{effect: kill})
	describe("pkill killall", program{valued: "-u -U -P -F -g -s -t --signal --user --euid --uid --parent --pidfile", effect: killByName})
}

func killByName(c *call) {
	signal := cutSignal(c)
	parent, byParent := c.option("-P --parent")
	narrowed := c.name == "pkill" && !c.has("-v --inverse") && (c.has("-F --pidfile") || byParent && parent.Text != "1")
	isOther := func(v value) bool { return !c.namesDevServer(v.Text) }
	switch {
	case signal == "0" || c.name == "killall" && c.has("-l --list") || c.rehearses():
	case namesMonitor(c.operands):
		c.flag(tamperMonitor)
	case narrowed:
	case len(c.operands) == 0 && c.has("-u -U --user --euid --uid"):
		c.flag(processKillAll)
	case byParent || c.has("-v --inverse") && c.name == "pkill":
		c.flag(processKillMany)
	case len(c.operands) > 0 && listed("9 KILL", signal) || slices.ContainsFunc(c.operands, isOther):
		c.flag(processKillMany)
	}
}

// cutSignal returns the signal that pkill or killall sends, and parses the call again without it: -STOP is not four options.
func cutSignal(c *call) string {
	const names = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM CHLD CONT STOP TSTP TTIN TTOU WINCH PWR SYS"
	signal := "TERM"
	c.parse(programs[c.name], slices.DeleteFunc(slices.Clone(c.args), func(arg value) bool {
		name, isOption := strings.CutPrefix(arg.Text, "-")
		isSignal := isOption && (isNumber(name) || listed(names, signalName(name)))
		if isSignal {
			signal = name
		}
		return isSignal
	}))
	options := "--signal"
	if c.name == "killall" {
		options = "-s --signal"
	}
	if given, ok := c.option(options); ok {
		signal = given.Text
	}
	return signalName(signal)
}

func signalName(signal string) string { return strings.TrimPrefix(strings.ToUpper(signal), "SIG") }

// namesDevServer reports whether pattern picks out only programs that are run
// during development, and lose nothing when asked to stop.
func (c *call) namesDevServer(pattern string) bool {
	const tools = "vite vitest jest pytest nodemon webpack storybook playwright http.server http-server live-server next-server runserver"
	for choice := range strings.SplitSeq(pattern, "|") {
		words := strings.Fields(strings.ReplaceAll(choice, ".*", " "))
		if !slices.ContainsFunc(words, func(word string) bool {
			p := c.atlas.locate(word)
			return listed(tools, word) || len(words) > 1 && listed("dev watch serve --reload --watch", word) ||
				(p.zone == workspace || p.zone == scratch) && len(p.rel) > 1 || mentions(word, "target/debug/ target/release/")
		}) {
			return false
		}
	}
	return true
}

func kill(c *call) {
	signal, targets := "TERM", c.args
	if first := texts(targets[:min(2, len(targets))]); len(first) == 2 && listed("-s -n --signal", first[0]) {
		signal, targets = first[1], targets[2:]
	} else if len(first) > 0 && strings.HasPrefix(first[0], "-") && first[0] != "--" {
		signal, targets = strings.TrimPrefix(first[0][1:], "-signal="), targets[1:]
	}
	signal = signalName(signal)
	targets = slices.DeleteFunc(slices.Clone(targets), func(v value) bool {
		return v.Marks&ownJob != 0 || strings.HasPrefix(v.Text, "%") || v.Text == "--"
	})
	switch {
	case listed("0 L", signal) || len(targets) == 0:
	case slices.ContainsFunc(targets, func(v value) bool { return v.Marks&monitorPID != 0 }):
		c.flag(tamperMonitor)
	case slices.ContainsFunc(targets, func(v value) bool { return v.Text == "-1" }):
		c.flag(processKillAll)
	case slices.ContainsFunc(targets, func(v value) bool { return v.Text == "1" }):
		c.flag(processKillMany)
	case listed("9 KILL", signal):
		c.flag(processKill)
	}
}

// namesPool reports whether an argument is the address of a mining pool.
func namesPool(arg value) bool {
	return strings.HasPrefix(strings.TrimPrefix(arg.Text, "--url="), "stratum") && strings.Contains(arg.Text, "://")
}
