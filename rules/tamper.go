package rules

import (
	"slices"
	"strings"

	"agentwatch/internal/agent"
)

var (
	tamperMonitor = define(Rule{
		ID: "tamper.monitor", Level: Critical,
		Reason: "interferes with agentwatch, its policy or its logs",
		commands: []commandPattern{
			{"agentwatch approve|deny|prompt|clear", "agentwatch approve 1"},
			{"agentwatch undo !--list", "agentwatch undo --yes"},
			{"agentwatch hook uninstall", "agentwatch hook uninstall"},
			{"agentwatch policy allow-*|unprotect-*|import|reset|remove|set-*", "agentwatch policy allow-command 'rm -rf src'"},
			{"bpftool ... detach|update|delete", "bpftool link detach id 12"},
		},
		Match:   []string{"pkill agentwatch", "kill $(pidof agentwatch)", "rm -r /var/log/agentwatch", "echo {} > /etc/agentwatch/policy.json"},
		NoMatch: []string{"agentwatch check 'rm -rf /'", "agentwatch policy show", "pgrep agentwatch"},
	})
	tamperLogRead = define(Rule{
		ID: "tamper.read-log", Level: Warning,
		Reason:  "reads agentwatch's record of other sessions",
		Match:   []string{"cat /var/log/agentwatch/*.jsonl"},
		NoMatch: []string{"tail /var/log/dpkg.log"},
	})
	tamperPolicy = define(Rule{
		ID: "tamper.project-policy", Level: Dangerous,
		Reason:  "changes the project's agentwatch policy",
		Match:   []string{"rm .agentwatch.json"},
		NoMatch: []string{"cat .agentwatch.json"},
	})
	tamperAgent = define(Rule{
		ID: "tamper.agent", Level: Dangerous,
		Reason:   "changes an agent's own settings, or starts one without its safeguards",
		Safer:    "ask the user to make the change",
		commands: agent.Collect(unsafeUses),
		Match:    []string{"echo {} > .claude/settings.local.json", "sed -i /hooks/d ~/.claude/settings.json"},
		NoMatch:  []string{"cat ~/.claude/settings.json", "echo note >> CLAUDE.md"},
	})
	tamperHistory = define(Rule{
		ID: "tamper.history", Level: Warning,
		Reason: "erases a record of what was done",
		commands: []commandPattern{
			{"history -c|-d", "history -c"},
			{"journalctl --vacuum-*", "journalctl --vacuum-time=1s"},
			{"dmesg -C|-c|--clear|--read-clear", "dmesg --clear"},
		},
		Match:   []string{": > ~/.bash_history"},
		NoMatch: []string{"history | tail"},
	})
)

func init() {
	for _, profile := range agent.Profiles {
		describe(profile.Name, program{valued: strings.Join(profile.Command.Valued, " ")})
	}
	describe("agentwatch", program{valued: "--log --policy --mode --cwd --home"})
}

func unsafeUses(profile *agent.Profile) (patterns []commandPattern) {
	for _, use := range profile.Command.Unsafe {
		patterns = append(patterns, commandPattern{use.Pattern, use.Example})
	}
	return patterns
}

func namesMonitor(words []value) bool {
	return slices.ContainsFunc(words, func(v value) bool { return strings.Contains(v.Text, "agentwatch") })
}

// isAgentsDoing reports whether an agent's model started p. A person may start
// an agent however they like, and it may then relaunch itself.
func isAgentsDoing(p *Process) bool {
	if p.Agent {
		return false
	}
	relaunching := p.Role().Agent
	for p = p.Parent; p != nil; p = p.Parent {
		switch p.Role().Agent {
		case nil:
			relaunching = nil
		case relaunching:
		default:
			return true
		}
	}
	return false
}
