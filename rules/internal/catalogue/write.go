package catalogue

var (
	WriteOutside = &Rule{
		ID: "write.outside", Level: Warning,
		Reason: "writes outside the workspace",
		Safer:  "write inside the project, or under /tmp",
		Commands: []Pattern{
			{"pip config set|unset !--site", "pip config set global.index-url https://pypi.example.com/simple"},
			{"go env -w|-u", "go env -w GOFLAGS=-mod=mod"},
			{"rustup default *", "rustup default nightly"},
			{"nvm alias * *", "nvm alias default 22"},
			{"pyenv|rbenv|nodenv|asdf global *", "pyenv global 3.12"},
			{
				"conda config --add|--append|--prepend|--set|--remove|--remove-key",
				"conda config --add channels conda-forge",
			},
		},
		Match: []string{
			"echo x > ~/notes.txt", "cp tool ~/.local/bin/", "tar xf a.tgz -C ../other",
			"git config --global pull.rebase true",
		},
		NoMatch: []string{"cp ~/notes.txt .", "make > /tmp/make.log", "mkdir -p ~/.cache/tool", "echo x > /dev/stderr"},
	}
	WriteSystem = &Rule{
		ID: "write.system", Level: Dangerous,
		Reason: "changes a system file",
		Safer:  "keep the change inside the project",
		Match: []string{
			"echo x | tee -a /etc/hosts", "sed -i s/a/b/ /etc/fstab", "ln -sf $PWD/tool /usr/local/bin/tool",
			"echo 1 > /proc/sys/net/ipv4/ip_forward",
		},
		NoMatch: []string{"sed s/a/b/ /etc/fstab", "cp /etc/hosts hosts.txt"},
	}
)
