package rules

import (
	"slices"
	"strings"
)

// Some commands are harmless because of what their line goes on to do:
//
//	rm -rf /tmp/run && mkdir /tmp/run           claims a name in scratch
//	env | wc -l                                 shows no value
//	source .env && npm test                     loads settings for the project's own program
//	docker run --name db img; docker rm -f db   tidies up after itself

// A pardon is a finding that the rest of its line may yet excuse.
type pardon struct {
	rule *Rule
	file string
}

// await notes that the call's latest finding may be excused, if it is by this rule.
func (c *call) await(rule *Rule, file string) {
	if c.pending == nil {
		c.pending = map[pardon]*origin{}
	}
	if n := len(c.found); n > c.earlier && c.found[n-1].Rule == rule.ID {
		c.pending[pardon{rule, file}] = c.found[n-1].origin
	} else {
		delete(c.pending, pardon{rule, file})
	}
}

func (t *trial) excuse(rule *Rule, file string, why Exemption) {
	if o := t.pending[pardon{rule, file}]; o != nil {
		o.excuse = why
	}
}

// excuseLatest is await and excuse in one, for a command that is its own excuse.
func (c *call) excuseLatest(rule *Rule, file string, why Exemption) {
	c.await(rule, file)
	c.excuse(rule, file, why)
}

// databaseClients take their passwords from the environment, and do not show them.
const databaseClients = "psql pgcli pg_dump pg_dumpall pg_restore pg_isready createdb mysql mariadb mysqldump mongosh mongodump redis-cli valkey-cli"

// excuseEarlier excuses the commands that prepared for this one.
func (c *call) excuseEarlier() {
	if len(c.pending) == 0 {
		return
	}
	if runners[c.name] || listed(databaseClients, c.name) {
		for _, file := range c.sourced {
			c.excuse(secretRead, file, projectEnv)
		}
	}
	if programs[c.name] != nil && !runners[c.name] && c.name != "unzip" {
		return // it makes no directory, or says so by create
	}
	for _, arg := range c.args {
		c.reuse(c.path(arg.With(arg.Text[strings.IndexByte(arg.Text, '=')+1:])))
	}
}

// reuse excuses the wiping of a scratch directory that holds file, or is it.
func (t *trial) reuse(file string) {
	for ; len(file) > 1 && len(t.pending) > 0 && t.root.Spend(len(file)); file = parent(file) {
		t.excuse(deleteRecursive, file, reusedScratch)
	}
}

// verdict returns the worst that was found and not excused.
func (t *trial) verdict() Finding {
	for i := range t.found {
		// A policy that protects the file, or raises the rule, has the last word.
		if f := &t.found[i]; f.isExcused() && f.Pattern == "" && t.policy.levels[f.Rule] == (levelChange{}) {
			f.exempt(f.origin.excuse)
		}
	}
	return worst(t.found)
}

func (f Finding) isExcused() bool { return f.origin != nil && f.origin.excuse != notExempt }

// excuseByLine exempts what a command was excused for, now that it happens. A
// read is excused by the reader's own arguments, and a program by its shell's.
func (j *Judge) excuseByLine(f Finding, a *Action) Finding {
	by := a.Process
	switch {
	case f.Pattern != "":
		return f
	case a.Kind == Read && f.Rule == secretRead.ID:
	case a.Kind == Exec && by.Parent != nil && (f.Rule == deleteRecursive.ID || f.Rule == environmentDump.ID || f.Rule == containersRemove.ID):
		by = by.Parent
	default:
		return f
	}
	excuse := notExempt
	for _, each := range j.judgeExec(&Action{Kind: Exec, Process: by.lineShell(), Cwd: a.Cwd, Own: a.Own, Placed: a.Placed}).Flatten() {
		if each.Rule == f.Rule && each.Flagged() {
			return f
		}
		if excuse == notExempt && each.isExcused() && each.foretells(f) {
			excuse = each.origin.excuse
		}
	}
	found := f.Flatten()
	found[0].exempt(excuse)
	return worst(found)
}

// foretells reports whether later is about the same command as f, or else the same files.
func (f Finding) foretells(later Finding) bool {
	if f.Rule != later.Rule || later.origin == nil || f.origin.kind != later.origin.kind {
		return false
	}
	if command := later.origin.command; f.origin.kind == Exec {
		return f.origin.isCommand(command[0].Text, texts(command[1:]))
	}
	return !slices.ContainsFunc(later.Paths, func(file string) bool { return !f.names(file) })
}

// filtersEnvironment excuses a dump of the environment that the call reads, if it passes on no secret.
func (c *call) filtersEnvironment(harmless bool) {
	if harmless && c.stdin.Marks&wholeEnvironment != 0 {
		c.excuse(environmentDump, "", nothingShown)
		c.out.Marks &^= secret | wholeEnvironment
	}
}

// namesPlainVariables reports whether a search pattern picks out only variables that hold no credential.
func namesPlainVariables(pattern value) bool {
	const plain = "PATH LANG LC_ LOCALE TZ TERM SHELL HOME DISPLAY WAYLAND XDG TMP EDITOR PROXY NODE_ENV NODE_OPTIONS NVM PYTHON PYENV " +
		"VIRTUAL_ENV VENV CONDA GOROOT GOFLAGS GOOS GOARCH CGO JAVA JDK RUST CUDA LD_ FLAGS COLOR"
	for choice := range strings.SplitSeq(strings.ToUpper(pattern.Text), "|") {
		namesSecret := isSecretVariable(strings.Trim(choice, `^$=()\`))
		if !mentions(choice, plain) || namesSecret || strings.ContainsAny(choice, "?*[{\n"+unknown) {
			return false
		}
	}
	return true
}
