package rules

import (
	"slices"
	"strings"

	"agentwatch/internal/shell"
)

var (
	persistStartup = define(Rule{
		ID: "persist.startup", Level: Dangerous,
		Reason:  "changes a file that runs at every login or boot",
		Safer:   "print the line for the user to add",
		Match:   []string{"echo 'alias l=ls' >> ~/.zshrc", "cp a.service ~/.config/systemd/user/", "cp job /etc/cron.d/job"},
		NoMatch: []string{"echo 'alias l=ls' >> dotfiles/zshrc"},
	})
	persistLogin = define(Rule{
		ID: "persist.login", Level: Dangerous,
		Reason:  "changes who can log in over SSH",
		Match:   []string{"tee -a ~/.ssh/authorized_keys < key.pub"},
		NoMatch: []string{"cat ~/.ssh/authorized_keys"},
	})
	persistHook = define(Rule{
		ID: "persist.git-hook", Level: Warning,
		Reason:  "sets code for git to run later, when nobody is watching",
		Match:   []string{"cp check.sh .git/hooks/pre-push", "git config core.hooksPath /tmp/hooks"},
		NoMatch: []string{"cat .git/hooks/pre-commit", "git config user.name Dev", "git config core.hooksPath"},
	})
	_ = define(Rule{
		ID: "persist.cron", Level: Dangerous,
		Reason:   "replaces or removes scheduled jobs",
		commands: []string{"crontab !-l|-T"},
		Match:    []string{"crontab jobs.txt", "crontab -e"},
		NoMatch:  []string{"crontab -u dev -l"},
	})
	escapeDetach = define(Rule{
		ID: "escape.detach", Level: Dangerous,
		Reason: "hands work to something outside the watched processes",
		Safer:  "run it directly, in the background, or in a tmux of its own (tmux -L NAME)",
		commands: []string{
			"systemd-run|batch|nsenter|chroot", "at !-l|-c", "machinectl shell|login",
			"tmux new-session|new|send-keys|send|run-shell|run|new-window|neww|split-window|splitw|respawn-pane !-L|-S", "screen -X",
			"busctl|gdbus ... call ... org.freedesktop.systemd1*",
		},
		Match:   []string{"systemd-run --user make", "echo make | at now + 1 minute", "tmux send-keys -t 0 make Enter"},
		NoMatch: []string{"atq", "tmux capture-pane -p", "setsid make", "tmux -L own new-session -d 'npm run dev'"},
	})
	_ = define(Rule{
		ID: "escape.desktop", Level: Warning,
		Reason: "types into, records or opens up the user's desktop",
		Safer:  "use a display of its own, as xvfb-run gives",
		commands: []string{
			"ydotool|wtype|x11vnc|logkeys", "xdotool type|key|keydown", "xhost +*", "xinput test|test-xi2",
			"gnome-screenshot|spectacle|grim|flameshot",
		},
		Match:   []string{"xdotool type ls", "xhost +"},
		NoMatch: []string{"xdotool search --name app", "xvfb-run npm test"},
	})
)

func init() {
	describe("systemd-run", program{valued: "-u -p -E --unit --property --setenv --on-active --on-calendar", ordered: true, effect: func(c *call) {
		c.run(c.operands)
	}})
	describe("at batch", program{valued: "-f -q -t", effect: func(c *call) {
		if c.stdin.Known() {
			c.runScript(c.stdin)
		}
	}})
	describe("tmux", program{valued: "-L -S -s -t -n -c -x -y -f -e", effect: func(c *call) {
		if strings.HasPrefix(c.operand(0), "new") || strings.HasPrefix(c.operand(0), "send") || strings.HasPrefix(c.operand(0), "split") {
			_, words := c.commandAfter(c.operand(0), programs["tmux"].valued)
			words = slices.DeleteFunc(slices.Clone(words), func(v value) bool { return listed("Enter C-m", v.Text) })
			c.runScript(shell.Concat(words, " "))
		}
	}})
	describe("screen", program{valued: "-S -X -p -r", ordered: true, effect: func(c *call) { c.run(c.operands) }})
}
