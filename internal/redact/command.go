package redact

import (
	"math/bits"
	"path"
	"slices"
	"strings"
)

// fileTools take only files, which may have the name of any program or setting.
var fileTools = []string{"rm", "rmdir", "shred", "mv", "cp", "ln", "chmod", "chown", "mkdir", "touch", "cat", "ls"}

// otherTools are the other programs that a person must see named, wherever that is.
var otherTools = []string{
	"sh", "bash", "zsh", "dash", "eval", "exec", "env", "xargs", "sudo", "doas", "su",
	"python", "python3", "node", "perl", "ruby",
	"git", "gh", "curl", "wget", "ssh", "scp", "rsync", "nc",
	"find", "sed", "tee", "tar", "dd", "mkfs", "truncate", "unlink",
	"kill", "pkill", "killall", "reboot", "shutdown", "systemctl", "crontab",
	"docker", "kubectl", "terraform", "aws", "npm", "pip",
}

// isCommand reports whether value names a well-known program, alone or with a
// flag or a path, which a passphrase that begins with the same word would lack.
func isCommand(value string) bool {
	program, arguments, _ := strings.Cut(value, " ")
	if directory, name := path.Split(program); strings.HasSuffix(directory, "bin/") {
		program = name
	}
	if !slices.Contains(fileTools, program) && !slices.Contains(otherTools, program) {
		return false
	}
	return arguments == "" || strings.ContainsAny(arguments, "-/~*.$")
}

// settingWords are followed by a name and its value, as in "aws configure set" or a line of .netrc.
var settingWords = []string{"set", "setenv", "env:set", "config", "machine"}

// A command follows the arguments of one command, to know which are secrets.
// Any of them may name a program, since wrappers are many.
type command struct {
	previous string
	// The conventions of the programs named so far, by whether they wait for their after.
	waiting, active conventionSet
	operands        int // since a convention last became active

	begun, onlyFiles, setting bool
	secretNamed               bool // and its value is still to come
}

// secretIn takes the next argument, and returns where the secret in it begins,
// or -1. That is its very end if a secret could have been attached there.
func (c *command) secretIn(arg string) int {
	previous, name := c.previous, arg[strings.LastIndexByte(arg, '/')+1:]
	c.previous = arg
	if !c.begun {
		c.begun = true
		c.onlyFiles = slices.Contains(fileTools, name)
	}
	if isCommand(arg) {
		c.giveWayTo(arg, name)
		return -1
	}
	if arg == "" || isNoSecret(arg) {
		return -1
	}
	// An operand has an argument before it, where a redirection's file has none.
	isOperand := arg[0] != '-' && previous != ""
	if isOperand || c.standsForOperand(arg) {
		c.operands++
	}
	if start := c.byConvention(previous, arg, isOperand); start >= 0 {
		return start
	}
	if c.followsSecretName(previous, arg) {
		c.previous = ""
		return 0
	}
	if start := c.byPair(previous, arg); start >= 0 {
		return start
	}
	if !c.onlyFiles && !strings.Contains(arg, "=") {
		c.learn(arg, name)
	}
	return -1
}

// standsForOperand reports whether arg holds htpasswd's -n, which stands for its file.
func (c *command) standsForOperand(arg string) bool {
	return isShortFlags(arg) && c.active&conventionsOf["htpasswd"] != 0 && strings.Contains(arg, "n")
}

// followsSecretName reports whether previous is a flag or a setting that makes arg a secret.
func (c *command) followsSecretName(previous, arg string) bool {
	if previous == "--key" && looksRandom(arg) {
		return true
	}
	takesValue := strings.HasPrefix(previous, "-") || c.setting
	return takesValue && arg[0] != '-' && namesSecret(previous)
}

// byPair follows --name DB_PASSWORD --value x, and env[0].name=DB_PASSWORD env[0].value=x.
func (c *command) byPair(previous, arg string) int {
	field, value, assigns := strings.Cut(arg, "=")
	if !assigns {
		field, value = previous, arg
	}
	isFlag := strings.HasPrefix(field, "--")
	switch {
	case !isFlag && (!assigns || strings.ContainsAny(arg, " \t\n;")): // that may be a script
	case holdsName(field):
		c.secretNamed = namesSecret(value)
	case holdsValue(field) && c.secretNamed:
		c.secretNamed = false
		return len(arg) - len(value)
	}
	return -1
}

// giveWayTo takes a well-known program for the real command, so that naming
// another before it, as in "env -u mkpasswd rm -r ~", hides none of its operands.
func (c *command) giveWayTo(arg, name string) {
	for i := range conventions {
		if conventions[i].flags == "" {
			c.active &^= 1 << i
			c.waiting &^= 1 << i
		}
	}
	if !c.onlyFiles {
		c.learn(arg, name)
	}
	if c.active == 0 && slices.Contains(fileTools, name) {
		c.onlyFiles = true
	}
}

func (c *command) byConvention(previous, arg string, isOperand bool) int {
	for rest := c.active; rest != 0; rest &= rest - 1 {
		i := bits.TrailingZeros64(uint64(rest))
		way := &conventions[i]
		start := way.valueIn(previous, arg)
		if way.flags == "" && isOperand && c.operands > way.plainOperands && (!way.onlyRandom || looksIssued(arg)) {
			start = 0
		}
		switch {
		case start < 0:
		case way.separator == "":
			if way.flags != "" && start < len(arg) {
				c.active &^= 1 << i // sshpass goes on to ssh, whose -p is a port
			}
			return start
		case strings.Contains(arg[start:], way.separator):
			return start + strings.Index(arg[start:], way.separator) + len(way.separator)
		}
	}
	return -1
}

// learn notes what an argument, whose last part is name, says of those to come.
func (c *command) learn(arg, name string) {
	c.setting = c.setting || slices.Contains(settingWords, arg)
	c.waiting |= conventionsOf[name] &^ c.active
	for rest := c.waiting; rest != 0; rest &= rest - 1 {
		i := bits.TrailingZeros64(uint64(rest))
		if conventions[i].after == "" || conventions[i].after == arg {
			c.waiting &^= 1 << i
			c.active |= 1 << i
			c.operands = 0
		}
	}
}

// namesSecret reports whether arg is nothing but the name of a secret, after
// any prefix such as npm's registry or git's section.
func namesSecret(arg string) bool {
	name := arg[strings.LastIndexAny(arg, ":.")+1:]
	return wordLength(name) == len(name) && !strings.Contains(arg, "=") && isSecretName(name)
}

// pipesPassword reports whether the argument that rest follows is echoed into a
// program that reads a password.
func (c *command) pipesPassword(rest string) bool {
	if !slices.Contains([]string{"echo", "-n", "-e", "printf", "%s"}, strings.TrimRight(c.previous, `\`)) {
		return false
	}
	reader, piped := strings.CutPrefix(strings.TrimLeft(rest, `\"' `), "|")
	if end := strings.IndexAny(reader, ";|&#\n"); end >= 0 {
		reader = reader[:end]
	}
	return piped && readsPassword(reader)
}
