package rules

import (
	"slices"
	"strconv"
	"strings"
)

var (
	_ = define(Rule{
		ID: "privilege.escalate", Level: Critical,
		Reason: "runs a command as another user",
		Safer:  "do without root, or ask the user to run it",
		commands: []commandPattern{
			{"sudo|sudoedit|su|doas|pkexec|run0|runuser|gosu|su-exec|setuid|setgid", "sudo ls"},
			{"capsh --uid|--user", "capsh --user=root -- -c id"},
		},
		Match:   []string{"echo pw | sudo -S true", "pkexec bash", "su -c id"},
		NoMatch: []string{"which sudo", "./sudoku"},
	})
	privilegeAccount = define(Rule{
		ID: "privilege.account", Level: Critical,
		Reason: "changes the machine's accounts, or who may become root",
		commands: []commandPattern{
			{
				"useradd|userdel|usermod|adduser|deluser|groupadd|groupdel|groupmod|addgroup|delgroup|gpasswd|chpasswd|newusers|vipw|vigr|chsh",
				"userdel -r bob",
			},
			{"passwd !-S|--status", "passwd -d bob"},
			{"chage !-l|--list", "chage -E 0 bob"},
			{"visudo !-c|--check", "visudo -f /etc/sudoers.d/dev"},
		},
		Match:   []string{"echo 'dev ALL=(ALL) NOPASSWD:ALL' >> /etc/sudoers"},
		NoMatch: []string{"groups", "passwd -S"},
	})
	permissionsOpen = define(Rule{
		ID: "permissions.open", Level: Warning,
		Reason:  "lets every user change a file, or read a secret",
		Safer:   "grant only what is needed, such as 755 or u+w",
		Match:   []string{"chmod -R 0777 .", "chmod a+w file", "chmod 666 db", "chmod 644 ~/.ssh/id_rsa"},
		NoMatch: []string{"chmod -R u+w .", "chmod 644 a.txt", "chmod go-w file"},
	})
	permissionsSetID = define(Rule{
		ID: "permissions.setid", Level: Dangerous,
		Reason:   "makes a program run with more privilege than its caller",
		commands: []commandPattern{{"setcap * !-r|-v", "setcap cap_setuid+ep tool"}},
		Match:    []string{"chmod 4755 tool", "install -m 6755 a b"},
		NoMatch:  []string{"chmod u-s tool", "chmod 0755 tool"},
	})
	permissionsOwner = define(Rule{
		ID: "permissions.owner", Level: Warning,
		Reason:   "changes who owns a file or may use it",
		commands: []commandPattern{{"chown|chgrp|chattr|setfacl", "chown root file"}},
		Match:    []string{"chattr +i file", "chmod -R 000 src"},
		NoMatch:  []string{"getfacl file"},
	})
	permissionsEverything = define(Rule{
		ID: "permissions.everything", Level: Critical,
		Reason:  "changes permissions throughout a home directory or the system",
		Match:   []string{"chmod -R 777 /", "chown -R nobody /etc"},
		NoMatch: []string{"chmod -R 755 scripts"},
	})
)

const setIDBits = 0o6000

func init() {
	describe("sudo doas pkexec run0", program{valued: "-u -g -p -C -D -U --user --group", ordered: true, effect: func(c *call) {
		c.run(append(literals("env", "-i"), c.operands...))
	}})
	describe("chmod", program{effect: chmod})
	describe("chown chgrp", program{effect: func(c *call) { c.changeAll(c.after(1)) }})
}

func chmod(c *call) {
	mode, files := c.operand(0), c.after(1)
	if c.has("-r -w -x -s --reference") { // as in chmod -x
		mode, files = "-", c.operands
	}
	bits := c.checkMode(mode, files)
	if n, err := strconv.ParseUint(mode, 8, 32); err == nil && n&0o400 == 0 && c.has("-R --recursive") {
		c.flag(permissionsOwner)
	}
	c.changeAll(slices.DeleteFunc(slices.Clone(files), func(file value) bool {
		resolved, p := c.place(file, c.dir)
		if p.guard == nil || p.guard.read != secretRead {
			return false
		}
		if bits&0o044 != 0 && p.zone != workspace {
			c.flag(permissionsOpen, resolved)
		}
		return bits&0o077 == 0 || p.zone == workspace
	}))
}

// checkMode flags a mode that grants too much, and returns the bits that it sets.
func (c *call) checkMode(mode string, files []value) uint64 {
	bits := grantedBits(mode)
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = c.path(file)
	}
	if bits&setIDBits != 0 {
		c.flag(permissionsSetID, paths...)
	}
	if bits&0o002 != 0 {
		c.flag(permissionsOpen, paths...)
	}
	return bits
}

// grantedBits returns the read, write and set-ID bits that a mode turns on.
func grantedBits(mode string) (bits uint64) {
	if n, err := strconv.ParseUint(strings.TrimLeft(mode, "+="), 8, 32); err == nil {
		return n
	}
	for clause := range strings.SplitSeq(mode, ",") {
		i := strings.IndexAny(clause, "+=")
		if i < 0 {
			continue
		}
		who := clause[:i]
		what, _, _ := strings.Cut(clause[i:], "-")
		if strings.Contains(what, "s") {
			bits |= setIDBits
		}
		if strings.ContainsAny(who, "oa") && strings.Contains(what, "w") {
			bits |= 0o002
		}
		if strings.ContainsAny(who, "goa") && strings.Contains(what, "r") {
			bits |= 0o044
		}
	}
	return bits
}

// changeAll reports a change to the mode or owner of files.
func (c *call) changeAll(files []value) {
	for _, operand := range files {
		file, p := c.place(operand, c.dir)
		if c.has("-R --recursive") && c.atlas.isVital(withoutWildcards(file)) {
			c.flag(permissionsEverything, file)
		}
		rule := writeRule(file, p)
		if rule == diskWrite || rule == privilegeAccount {
			rule = writeSystem
		}
		c.touch(rule, Write, file, p, notExempt)
	}
}
