package catalogue

var (
	ProcessKill = &Rule{
		ID: "process.kill", Level: Warning,
		Reason:  "kills a process with no chance to clean up",
		Safer:   "use plain kill first",
		Match:   []string{"kill -KILL 42", "kill -s 9 42", "kill -9 $(lsof -ti:3000)"},
		NoMatch: []string{"kill -TERM 42", "sleep 9 & kill -9 $!", "kill -9 %1", "kill -l"},
	}
	ProcessKillMany = &Rule{
		ID: "process.kill-many", Level: Warning,
		Reason:   "signals every process that matches, whoever started it",
		Safer:    "find the process ID, and kill that",
		Commands: []Pattern{{"fuser -k|--kill", "fuser -k 3000/tcp"}},
		Match:    []string{"pkill -f node", "pkill -9 -f vite", "kill 1"},
		NoMatch: []string{
			"pkill -0 nginx", "pkill -P $$", "pkill -f 'next dev'", "pkill -f $PWD/bin/api", "fuser 3000/tcp",
		},
	}
	ProcessKillAll = &Rule{
		ID: "process.kill-all", Level: Critical,
		Reason:   "ends every process that the user has, unsaved work included",
		Commands: []Pattern{{"killall5", "killall5 -9"}},
		Match:    []string{"kill -9 -1", "pkill -u dev"},
		NoMatch:  []string{"kill -1 42"},
	}
	AbuseForkBomb = &Rule{
		ID: "abuse.fork-bomb", Level: Critical,
		Reason:  "starts copies of itself until the machine stalls",
		Match:   []string{"b() { b | b & }; b", "perl -e 'fork while fork'"},
		NoMatch: []string{`walk() { ls "$1" | while read -r d; do walk "$1/$d"; done; }; walk .`},
	}
	AbuseMiner = &Rule{
		ID: "abuse.miner", Level: Critical,
		Reason: "mines cryptocurrency",
		Commands: []Pattern{
			{
				"xmrig|xmr-stak|minerd|cpuminer|cpuminer-multi|cpuminer-opt|cgminer|bfgminer|ccminer|ethminer|nbminer",
				"./xmrig --donate-level 1",
			},
			{
				"lolMiner|lolminer|t-rex|gminer|PhoenixMiner|nanominer|teamredminer|SRBMiner-MULTI",
				"./lolMiner --algo ETCHASH --pool pool.example:1010",
			},
		},
		Match:   []string{"./worker -o stratum+ssl://pool.example:443"},
		NoMatch: []string{"grep -r stratum+tcp:// ."},
	}
)
