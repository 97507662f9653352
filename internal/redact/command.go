package redact

import (
	"slices"
	"strings"
)

// passwordFlags gives the short flag that takes a program's password.
var passwordFlags = map[string]string{
	"sshpass": "-p", "login": "-p", "mongo": "-p", "mongosh": "-p", "mongodump": "-p", "mongorestore": "-p", "twine": "-p",
	"redis-cli": "-a", "zip": "-P", "unzip": "-P", "sqlcmd": "-P", "ldapsearch": "-w", "openssl": "-k",
}

// attachedFlags is like passwordFlags, for programs that allow no space after the flag.
var attachedFlags = map[string]string{
	"mysql": "-p", "mysqldump": "-p", "mysqladmin": "-p", "mariadb": "-p", "mariadb-dump": "-p", "7z": "-p", "7za": "-p",
}

// A command follows the arguments of one command, to know which are secrets.
type command struct {
	program  string // the last argument that named a program with a secret flag
	previous string
	setting  bool // as in: aws configure set NAME VALUE, or a line of .netrc
}

func (c *command) attaches(flag string) bool { return attachedFlags[c.program] == flag }

// secretIn takes the next argument, and returns where the secret in it begins, or -1.
func (c *command) secretIn(arg string) int {
	previous := c.previous
	c.previous = arg
	isFlag := strings.HasPrefix(arg, "-")
	switch flag := passwordFlags[c.program]; {
	case arg == "" || isHarmless(arg):
	case flag != "" && previous == flag:
		c.program = "" // sshpass goes on to ssh, whose -p is a port
		return 0
	case len(arg) > 2 && (arg[:2] == flag && c.program != "openssl" || c.attaches(arg[:2])):
		c.program = ""
		return 2
	case !isFlag && (strings.HasPrefix(previous, "-") || c.setting) && namesSecret(previous),
		previous == "--key" && looksRandom(arg),
		previous == "-b" && c.program == "curl" && strings.Contains(arg, "="):
		c.previous = ""
		return 0
	case c.program == "curl" && takesLogin(previous, arg):
		if colon := strings.IndexByte(arg, ':'); colon >= 0 && colon+1 < len(arg) {
			return colon + 1
		}
	case !isFlag:
		name := arg[strings.LastIndexByte(arg, '/')+1:]
		if passwordFlags[name] != "" || attachedFlags[name] != "" || name == "curl" {
			c.program = name
		}
		c.setting = c.setting || arg == "set" || arg == "config" || arg == "machine"
	}
	return -1
}

// namesSecret reports whether arg is nothing but the name of a secret, after
// any prefix such as npm's registry or git's section.
func namesSecret(arg string) bool {
	name := arg[strings.LastIndexAny(arg, ":.")+1:]
	return wordLength(name) == len(name) && !strings.Contains(arg, "=") && isSecretName(name)
}

// takesLogin reports whether arg holds the user:password of curl's -u.
func takesLogin(previous, arg string) bool {
	short := len(previous) > 1 && previous[0] == '-' && previous[1] != '-' && strings.HasSuffix(strings.ToLower(previous), "u")
	return short || previous == "--user" || previous == "--proxy-user" || strings.HasPrefix(arg, "-u") || strings.HasPrefix(arg, "--user=")
}

// pipesPassword reports whether the argument that rest follows is echoed into a
// program that reads a password.
func (c *command) pipesPassword(rest string) bool {
	if !slices.Contains([]string{"echo", "-n", "printf", "%s"}, c.previous) {
		return false
	}
	reader, piped := strings.CutPrefix(strings.TrimLeft(rest, `\"' `), "|")
	if end := strings.IndexAny(reader, ";|&\n"); end >= 0 {
		reader = reader[:end]
	}
	return piped && slices.ContainsFunc([]string{"sudo -S", "--password-stdin", "--with-token", "chpasswd"}, func(sign string) bool {
		return strings.Contains(reader, sign)
	})
}
