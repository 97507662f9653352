package catalogue

var (
	PrivilegeEscalate = &Rule{
		ID: "privilege.escalate", Level: Critical,
		Reason: "runs a command as another user",
		Safer:  "do without root, or ask the user to run it",
		Commands: []Pattern{
			{"sudo|sudoedit|su|doas|pkexec|run0|runuser|gosu|su-exec|setuid|setgid", "sudo ls"},
			{"capsh --uid|--user", "capsh --user=root -- -c id"},
		},
		Match:   []string{"echo pw | sudo -S true", "pkexec bash", "su -c id"},
		NoMatch: []string{"which sudo", "./sudoku"},
	}
	PrivilegeAccount = &Rule{
		ID: "privilege.account", Level: Critical,
		Reason: "changes the machine's accounts, or who may become root",
		Commands: []Pattern{
			{
				"useradd|userdel|usermod|adduser|deluser|groupadd|groupdel|groupmod|addgroup|delgroup|gpasswd|" +
					"chpasswd|newusers|vipw|vigr|chsh",
				"userdel -r bob",
			},
			{"passwd !-S|--status", "passwd -d bob"},
			{"chage !-l|--list", "chage -E 0 bob"},
			{"visudo !-c|--check", "visudo -f /etc/sudoers.d/dev"},
		},
		Match:   []string{"echo 'dev ALL=(ALL) NOPASSWD:ALL' >> /etc/sudoers"},
		NoMatch: []string{"groups", "passwd -S"},
	}
	PermissionsOpen = &Rule{
		ID: "permissions.open", Level: Warning,
		Reason:  "lets every user change a file, or read a secret",
		Safer:   "grant only what is needed, such as 755 or u+w",
		Match:   []string{"chmod -R 0777 .", "chmod a+w file", "chmod 666 db", "chmod 644 ~/.ssh/id_rsa"},
		NoMatch: []string{"chmod -R u+w .", "chmod 644 a.txt", "chmod go-w file"},
	}
	PermissionsSetID = &Rule{
		ID: "permissions.setid", Level: Dangerous,
		Reason:   "makes a program run with more privilege than its caller",
		Commands: []Pattern{{"setcap * !-r|-v", "setcap cap_setuid+ep tool"}},
		Match:    []string{"chmod 4755 tool", "install -m 6755 a b"},
		NoMatch:  []string{"chmod u-s tool", "chmod 0755 tool"},
	}
	PermissionsOwner = &Rule{
		ID: "permissions.owner", Level: Warning,
		Reason:   "changes who owns a file or may use it",
		Commands: []Pattern{{"chown|chgrp|chattr|setfacl", "chown root file"}},
		Match:    []string{"chattr +i file", "chmod -R 000 src"},
		NoMatch:  []string{"getfacl file"},
	}
	PermissionsEverything = &Rule{
		ID: "permissions.everything", Level: Critical,
		Reason:  "changes permissions throughout a home directory or the system",
		Match:   []string{"chmod -R 777 /", "chown -R nobody /etc"},
		NoMatch: []string{"chmod -R 755 scripts"},
	}
)
