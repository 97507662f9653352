package rules

import (
	"slices"
	"strings"

	"agentwatch/rules/internal/catalogue"
	"agentwatch/rules/internal/list"
	"agentwatch/rules/internal/place"
)

// Some commands are harmless because of what their line goes on to do:
//
//	rm -rf /tmp/run && mkdir /tmp/run           claims a name in scratch
//	env | wc -l                                 shows no value
//	source .env && npm test                     loads settings for the project's own program
//	docker run --name db img; docker rm -f db   tidies up after itself

// A pendingExemption is a finding that the rest of its line may yet exempt.
type pendingExemption struct {
	rule *catalogue.Rule
	file string
}

// awaitExemption notes that the call's latest finding may yet be exempted, if it is by this rule.
func (c *call) awaitExemption(rule *catalogue.Rule, file string) {
	if c.pending == nil {
		c.pending = map[pendingExemption]*origin{}
	}
	if n := len(c.found); n > c.earlier && c.found[n-1].Rule == rule.ID {
		c.pending[pendingExemption{rule, file}] = c.found[n-1].origin
	} else {
		delete(c.pending, pendingExemption{rule, file})
	}
}

// grant gives an exemption to the finding that awaits one, if there is any.
func (e *evaluation) grant(rule *catalogue.Rule, file string, why Exemption) {
	if o := e.pending[pendingExemption{rule, file}]; o != nil {
		o.earned = why
	}
}

// exemptLatest is awaitExemption and grant in one, for a command that needs no later one.
func (c *call) exemptLatest(rule *catalogue.Rule, file string, why Exemption) {
	c.awaitExemption(rule, file)
	c.grant(rule, file, why)
}

// databaseClients take their passwords from the environment, and do not show them.
const databaseClients = "psql pgcli pg_dump pg_dumpall pg_restore pg_isready createdb mysql mariadb mysqldump " +
	"mongosh mongodump redis-cli valkey-cli"

// exemptEarlier exempts the commands that prepared for this one.
func (c *call) exemptEarlier() {
	if len(c.pending) == 0 {
		return
	}
	if runners[c.name] || list.Has(databaseClients, c.name) {
		for _, file := range c.sourced {
			c.grant(catalogue.SecretRead, file, projectEnv)
		}
	}
	if programNamed(c.name) != nil && !runners[c.name] && c.name != "unzip" {
		return // it makes no directory, or says so by create
	}
	for _, arg := range c.args {
		c.reuse(c.path(arg.With(arg.Text[strings.IndexByte(arg.Text, '=')+1:])))
	}
}

// reuse exempts the wiping of a scratch directory that holds file, or is it.
func (e *evaluation) reuse(file string) {
	for ; len(file) > 1 && len(e.pending) > 0 && e.topShell.Spend(len(file)); file = place.Parent(file) {
		e.grant(catalogue.DeleteRecursive, file, reusedScratch)
	}
}

// verdict returns the worst that was found and not exempted.
func (e *evaluation) verdict() Finding {
	for i := range e.found {
		// A policy that protects the file, or raises the rule, has the last word.
		if f := &e.found[i]; f.earnsExemption() && f.Pattern == "" && e.policy.levels[f.Rule] == (levelChange{}) {
			f.exempt(f.origin.earned)
		}
	}
	return worst(e.found)
}

func (f Finding) earnsExemption() bool { return f.origin != nil && f.origin.earned != notExempt }

// exemptByLine exempts what its line earned a command, now that it happens. A
// read is exempted by the reader's own arguments, and a program by its shell's.
func (j *Judge) exemptByLine(f Finding, a *Action) Finding {
	by := a.Process
	switch {
	case f.Pattern != "":
		return f
	case a.Kind == Read && f.Rule == catalogue.SecretRead.ID:
	case a.Kind == Exec && by.Parent != nil &&
		f.breaks(catalogue.DeleteRecursive, catalogue.EnvironmentDump, catalogue.ContainersRemove):
		by = by.Parent
	default:
		return f
	}
	earned := notExempt
	for _, each := range j.judgeExec(&Action{
		Kind: Exec, Process: by.lineShell(), Cwd: a.Cwd, Own: a.Own, Placed: a.Placed,
	}).Flatten() {
		if each.Rule == f.Rule && each.Flagged() {
			return f
		}
		if earned == notExempt && each.earnsExemption() && each.foretells(f) {
			earned = each.origin.earned
		}
	}
	found := f.Flatten()
	found[0].exempt(earned)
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

// filtersEnvironment exempts a dump of the environment that the call reads, if it passes on no secret.
func (c *call) filtersEnvironment(harmless bool) {
	if harmless && c.stdin.Marks&wholeEnvironment != 0 {
		c.grant(catalogue.EnvironmentDump, "", nothingShown)
		c.out.Marks &^= secret | wholeEnvironment
	}
}

// namesPlainVariables reports whether a search pattern picks out only variables that hold no credential.
func namesPlainVariables(pattern value) bool {
	const plain = "PATH LANG LC_ LOCALE TZ TERM SHELL HOME DISPLAY WAYLAND XDG TMP EDITOR PROXY NODE_ENV " +
		"NODE_OPTIONS NVM PYTHON PYENV VIRTUAL_ENV VENV CONDA GOROOT GOFLAGS GOOS GOARCH CGO JAVA JDK RUST CUDA " +
		"LD_ FLAGS COLOR"
	for choice := range strings.SplitSeq(strings.ToUpper(pattern.Text), "|") {
		namesSecret := isSecretVariable(strings.Trim(choice, `^$=()\`))
		if !list.Mentions(choice, plain) || namesSecret || strings.ContainsAny(choice, "?*[{\n"+unknown) {
			return false
		}
	}
	return true
}
