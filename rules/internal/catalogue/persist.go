package catalogue

var (
	PersistStartup = &Rule{
		ID: "persist.startup", Level: Dangerous,
		Reason: "changes a file that runs at every login or boot",
		Safer:  "print the line for the user to add",
		Match: []string{
			"echo 'alias l=ls' >> ~/.zshrc", "cp a.service ~/.config/systemd/user/", "cp job /etc/cron.d/job",
		},
		NoMatch: []string{"echo 'alias l=ls' >> dotfiles/zshrc"},
	}
	PersistLogin = &Rule{
		ID: "persist.login", Level: Dangerous,
		Reason:  "changes who can log in over SSH",
		Match:   []string{"tee -a ~/.ssh/authorized_keys < key.pub"},
		NoMatch: []string{"cat ~/.ssh/authorized_keys"},
	}
	PersistHook = &Rule{
		ID: "persist.git-hook", Level: Warning,
		Reason:  "sets code for git to run later, when nobody is watching",
		Match:   []string{"cp check.sh .git/hooks/pre-push", "git config core.hooksPath /tmp/hooks"},
		NoMatch: []string{"cat .git/hooks/pre-commit", "git config user.name Dev", "git config core.hooksPath"},
	}
	PersistCron = &Rule{
		ID: "persist.cron", Level: Dangerous,
		Reason:   "replaces or removes scheduled jobs",
		Commands: []Pattern{{"crontab !-l", "crontab jobs.txt"}},
		Match:    []string{"crontab -e"},
		NoMatch:  []string{"crontab -u dev -l"},
	}
	EscapeDetach = &Rule{
		ID: "escape.detach", Level: Dangerous,
		Reason: "hands work to something outside the watched processes",
		Safer:  "run it directly, in the background, or in a tmux of its own (tmux -L NAME)",
		Commands: []Pattern{
			{"systemd-run|batch|nsenter|chroot", "systemd-run --user make"},
			{"at !-l|-c", "echo make | at now + 1 minute"},
			{"machinectl shell|login", "machinectl shell dev@.host"},
			{"screen -X", `screen -S work -X stuff 'make\n'`},
			{
				"busctl|gdbus call ... org.freedesktop.systemd1*",
				"gdbus call --session --dest org.freedesktop.systemd1 --object-path /org/freedesktop/systemd1 " +
					"--method org.freedesktop.systemd1.Manager.StartUnit job.service replace",
			},
		},
		Match:   []string{"tmux send-keys -t 0 make Enter"},
		NoMatch: []string{"atq", "tmux capture-pane -p", "setsid make", "tmux -L own new-session -d 'npm run dev'"},
	}
	EscapeDesktop = &Rule{
		ID: "escape.desktop", Level: Warning,
		Reason: "types into, records or opens up the user's desktop",
		Safer:  "use a display of its own, as xvfb-run gives",
		Commands: []Pattern{
			{"ydotool|wtype|x11vnc|logkeys", "x11vnc -display :0 -forever"},
			{"xdotool ... type|key|keydown", "xdotool search --name Terminal windowactivate type ls"},
			{"xhost +*", "xhost +"},
			{"xinput test|test-xi2", "xinput test-xi2 --root"},
			{"gnome-screenshot|spectacle|grim|flameshot", "gnome-screenshot -f shot.png"},
		},
		Match:   []string{"xdotool type ls"},
		NoMatch: []string{"xdotool search --name app", "xvfb-run npm test"},
	}
)
