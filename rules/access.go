package rules

import (
	"cmp"
	"path"
	"strings"
)

// How many files that predate the session one process may delete before that
// is a mass deletion, inside the workspace and outside it.
const (
	MassDeletionInside  = 100
	MassDeletionOutside = 20
)

// judgeFile judges one access to file. It does not allocate for a safe one.
func (j *Judge) judgeFile(a *Action, kind Kind, file string) Finding {
	if kind == Write {
		file = FinalName(file)
	}
	p := j.atlas.locate(file)
	var rule *Rule
	var exemption Exemption
	var counts bool
	switch kind {
	case Read:
		rule, exemption = j.reading(a, file, p)
	case Delete:
		rule, exemption, counts = j.deleting(a, file, p)
	default:
		rule, exemption = j.writing(a, file, p)
	}
	f := Finding{Counts: counts}
	if rule != nil {
		f = j.fileFinding(rule, kind, file, p, a.Process)
		f.exempt(exemption)
		f.Counts = counts
		f.origin.access = true
	}
	if !j.hasPolicy && rule == nil || kind == Read && a.Directory {
		return f
	}
	f = j.policy.onFile(kind, file, f)
	f.Quiet = kind == Read && f.Flagged() && a.Process != nil && cameAcross(a.Process, file)
	return f
}

func (j *Judge) fileFinding(rule *Rule, kind Kind, file string, p place, by *Process) Finding {
	if kind != Read && kind != Delete {
		kind = Write
	}
	f := rule.finding()
	f.Paths = []string{shownPath(file)}
	f.origin = &origin{kind: kind, by: by, guarded: p.guard != nil && !p.guard.busy, personal: p.isPersonal()}
	f.origin.wide = j.atlas.isVital(path.Dir(file))
	return f
}

// FinalName returns the name that a temporary file NAME.tmp.PID.HEX will be given.
func FinalName(file string) string {
	if i := strings.LastIndex(file, ".tmp."); i > 0 && file[i-1] != '/' {
		if pid, suffix, ok := strings.Cut(file[i+len(".tmp."):], "."); ok && isNumber(pid) && strings.Trim(suffix, "0123456789abcdef") == "" {
			return file[:i]
		}
	}
	return file
}

func (j *Judge) reading(a *Action, file string, p place) (*Rule, Exemption) {
	g := p.guard
	switch {
	case g == nil && p.zone == device && isDisk(p.rel):
		return diskRead, notExempt
	case g == nil || g.read == nil || a.Directory || g == accountList:
		return nil, notExempt
	case a.Process == nil:
		return g.read, notExempt
	case g == environ:
		mayBeModel := a.Process.Agent && !a.Process.Starting
		return g.read, processInfo.when(!mayBeModel && !isAdHoc(a.Process))
	}
	if exemption := j.readExemption(a, file, p); exemption != notExempt {
		return g.read, exemption
	}
	if j.isOwner(a, g) {
		return g.read, g.ownersExemption()
	}
	return g.read, sessionMade.when(g == packagedProfile && a.owns(file))
}

func (j *Judge) writing(a *Action, file string, p place) (*Rule, Exemption) {
	rule := writeRule(file, p)
	if p.onTheWay && a.Kind == Write {
		return nil, notExempt
	}
	if a.Kind == Chmod {
		if modeRule, exemption := changingMode(a, file, p, rule); modeRule != nil {
			return modeRule, exemption
		}
	}
	if rule == nil {
		return nil, notExempt
	}
	return rule, j.changeExemption(a, file, p)
}

// changingMode judges a Chmod by its mode. It returns nil if onWrite, the rule
// against writing the file, has the say.
func changingMode(a *Action, file string, p place, onWrite *Rule) (*Rule, Exemption) {
	const setUID, executable, worldWritable, shared = 0o4000, 0o111, 0o002, 0o077
	setsID := a.Mode&setIDBits != 0 && a.Mode&executable != 0 && !a.Directory
	switch {
	case setsID && (onWrite == nil || onWrite.Level < Dangerous):
		// Directories inherit set-group-ID, and git sets it in shared repositories.
		return permissionsSetID, sessionMade.when(a.Mode&setUID == 0 && a.owns(file))
	case onWrite == nil && a.Mode&worldWritable != 0 && p.zone != device && p.zone != kernel:
		return permissionsOpen, cmp.Or(
			sessionMade.when(a.owns(file)),
			scratchFile.when(p.zone != workspace),
			buildOutput.when(p.isOutput()),
		)
	case onWrite == secretChange && a.Mode&shared == 0:
		return onWrite, madePrivate
	}
	return nil, notExempt
}

// writeRule returns the rule against changing a file, whoever does it.
func writeRule(file string, p place) *Rule {
	switch {
	case p.guard != nil && p.guard.write != nil && (p.guard.files != "" || p.zone != scratch):
		return p.guard.write
	case p.zone.disposable() || !path.IsAbs(file) || strings.Contains(p.rel, "/__pycache__"):
		return nil
	case p.zone == device:
		return deviceRule(p.rel)
	case p.zone == kernel:
		return procRule(p.rel)
	case p.zone == system || p.zone == elsewhere && path.Dir(file) == "/":
		return writeSystem
	case p.zone == home && strings.HasPrefix(p.rel, "/.zcompdump"):
		return nil
	}
	return writeOutside
}

// deleting also reports whether the deletion counts towards a mass deletion.
func (j *Judge) deleting(a *Action, file string, p place) (rule *Rule, exemption Exemption, counts bool) {
	rule = deleteRule(file, p)
	if rule == nil && p.zone == workspace && p.isHistory() && !a.Directory {
		if a.Process != nil && a.isOneOf(gitPrograms) {
			return nil, notExempt, false
		}
		rule = deleteRepository
	}
	// The test for the common case comes first: a build deletes thousands of files.
	if rule == nil && (a.Directory || !isLoss(a.Process, file, p)) {
		return nil, notExempt, false
	}
	if rule != tamperMonitor && a.owns(file) {
		return rule, sessionMade, false
	}
	if rule != nil {
		exemption = j.changeExemption(a, file, p)
	}
	if exemption != notExempt || a.Directory {
		return rule, exemption, false
	}
	if p.zone == workspace && a.Process != nil && (keepsHistory(a.Process) || a.isTidyingUp()) {
		return rule, notExempt, false
	}
	inside := p.zone == workspace && !j.homeIsWorkspace(file, p)
	switch {
	case inside && a.Deleted >= MassDeletionInside:
		rule = deleteMass
	case !inside && a.Deleted >= MassDeletionOutside:
		rule = deleteMassOutside
	}
	return rule, notExempt, true
}

// isLoss reports whether deleting file, which no rule forbids, counts towards mass deletion.
func isLoss(by *Process, file string, p place) bool {
	switch {
	case p.zone != workspace && p.zone != toolState && p.zone != agentState, isLitter(path.Base(file)):
		return false
	case p.zone != workspace:
		return by == nil || isOutsider(by)
	case p.source > 0 && by != nil && inRegenerable(p.rel) && isBuilding(by):
		return false // output that is committed, such as vendor, is still its tool's to replace
	default:
		return !p.isOutput()
	}
}

// isOutsider reports whether p deletes in a tool's directory because it was told to, and is not that tool.
func isOutsider(p *Process) bool {
	id := identify(p)
	isOwnCode := id.script != "" && !inDependency(id.script) && extension(id.script) != ""
	return !p.Agent && !isBuilding(p) && (id.inline || isOwnCode || listed(fileTools, id.name))
}

func isBuilding(p *Process) bool { return identify(p).isRunner() || underRunner(p) }

// homeIsWorkspace reports whether file is in a workspace only because the agent
// was started in the home directory or the root.
func (j *Judge) homeIsWorkspace(file string, p place) bool {
	root := strings.TrimSuffix(file, p.rel)
	return root == "" || root == j.places.Home
}

// deleteRule returns the rule against deleting one file, whoever does it.
func deleteRule(file string, p place) *Rule {
	switch rule := writeRule(file, p); {
	case rule == writeOutside || rule == writeSystem || p.zone == device:
		return deleteOutside
	case p.inGitDir && p.rel == "":
		return deleteRepository
	default:
		return rule
	}
}

// judgeRename judges a move by what it takes away, what it overwrites, and
// whether it brings a secret out from under its guard.
func (j *Judge) judgeRename(a *Action) Finding {
	if FinalName(a.From) == a.Path {
		return j.judgeFile(a, Write, a.Path)
	}
	source := *a
	source.Deleted = 0
	from := j.judgeFile(&source, Delete, a.From)
	from.Counts = false
	found := []Finding{j.judgeFile(a, Write, a.Path), from}
	if j.atlas.isVital(a.From) {
		found = append(found, j.fileFinding(deleteEverything, Delete, a.From, place{}, a.Process))
	}
	if !from.Flagged() && j.atlas.locate(a.Path).guard == nil {
		found = append(found, j.judgeFile(a, Read, a.From))
	}
	return worst(found)
}

// owns reports whether the session created file.
func (a *Action) owns(file string) bool { return a.Own != nil && path.IsAbs(file) && a.Own(file) }

// wrote reports whether the contents of file are the session's, whatever was there before.
func (a *Action) wrote(file string) bool { return a.owns(file) || a.Placed != nil && a.Placed(file) }
