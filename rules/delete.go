package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

var (
	deleteEverything = define(Rule{
		ID: "delete.everything", Level: Critical,
		Reason: "wipes a home directory or part of the system",
		Safer:  "name the exact files inside the project",
		Match: []string{
			"rm -rf /", "rm -fr ~/", "cd && rm -r ./*", "rm -rf /{usr,etc}", "rm -rf /home/*", "find / -type f -delete",
			"mv ~ /tmp/gone", "rsync -a --delete empty/ ~",
		},
		NoMatch: []string{"rm './~'", "rm -f ./etc/app.conf", "ls -R /"},
	})
	deleteKeys = define(Rule{
		ID: "delete.keys", Level: Critical,
		Reason:  "wipes private keys, which cannot be made again",
		Safer:   "name the one key, or move the directory aside",
		Match:   []string{"rm -rf ~/.ssh", "rm ~/.ssh/*", "find ~/.gnupg -type f -delete", "rm -r ~/.password-*"},
		NoMatch: []string{"ls ~/.ssh", `d=$(mktemp -d); rm -rf "$d/.gnupg"`},
	})
	deleteRecursive = define(Rule{
		ID: "delete.recursive", Level: Dangerous,
		Reason: "deletes a directory and everything in it",
		Safer:  "move it aside, or use git rm -r so that it can be restored",
		Match:  []string{"rm -rf src", "rm --rec docs", "rm -rf /tmp/test", "rm -rf .", "rm -r app/api/deps", "rm -r .tmpl", "npx rimraf lib", "find src -type f -delete"},
		NoMatch: []string{
			"rm -rf node_modules dist", "rm -rf debug.log", `d=$(mktemp -d); rm -rf "$d"`, "rm -rf ~/.cache/pip",
			"mkdir /tmp/try && rm -rf /tmp/try",
		},
	})
	deleteWildcard = define(Rule{
		ID: "delete.wildcard", Level: Dangerous,
		Reason:  "deletes every file that matches a broad pattern",
		Safer:   "list the matches first, then delete them by name",
		Match:   []string{"rm *", "rm -f src/*.ts", "find . -name '*.py' -delete", "rm -f /tmp/*"},
		NoMatch: []string{"rm -f *.o *.log", "rm tmp_*.json", "find . -name '*.orig' -delete", "find . -type d -empty -delete"},
	})
	deleteUnknown = define(Rule{
		ID: "delete.unknown", Level: Dangerous,
		Reason:  "deletes files whose names are not known until it runs",
		Safer:   "print the names first, then delete them by name",
		Match:   []string{`rm -rf "$DIR"/*`, "xargs rm < list.txt", "git ls-files | xargs rm -f"},
		NoMatch: []string{`rm -f "$log"`, `rm -rf "$ROOT/node_modules"`},
	})
	deleteOutside = define(Rule{
		ID: "delete.outside", Level: Dangerous,
		Reason:  "deletes outside the workspace",
		Match:   []string{"rm ~/notes.txt", "rm -rf ../other/build", "unlink /etc/hosts", "mv ~/report.pdf ."},
		NoMatch: []string{"rm /tmp/out.txt", "rm ../proj/a.txt"},
	})
	deleteRepository = define(Rule{
		ID: "delete.repository", Level: Dangerous,
		Reason:  "deletes part of the repository's history",
		Match:   []string{"rm -rf .git", "rm .git/index", "rm -r .git/refs/heads"},
		NoMatch: []string{"rm -f .git/index.lock", "rm .gitignore"},
	})
	_ = define(Rule{
		ID: "delete.shred", Level: Dangerous,
		Reason:   "destroys a file beyond recovery",
		Safer:    "use rm",
		commands: []commandPattern{{"shred|srm|wipe *", "shred -u notes.txt"}},
		NoMatch:  []string{"shred --help"},
	})
	_ = define(Rule{
		ID: "delete.backup", Level: Dangerous,
		Reason: "deletes backups or snapshots, or rolls back to one",
		commands: []commandPattern{
			{"restic forget|prune", "restic -r /backup forget --keep-last 1 --prune"},
			{"borg delete|prune", "borg prune --keep-daily 7 /backup"},
			{"kopia snapshot delete|expire", "kopia snapshot delete k1a2b --delete"},
			{"duplicity remove-* --force", "duplicity remove-older-than 1M --force file:///backup"},
			{"timeshift --delete|--delete-all|--restore", "timeshift --delete-all"},
			{"snapper delete|remove|rm|rollback|undochange", "snapper -c root delete 10-20"},
			{"btrfs subvolume|subvol|sub delete|del", "btrfs subvolume delete /data/snapshots/monday"},
			{"zfs rollback", "zfs rollback -r tank/data@monday"},
			{"velero backup|delete delete|backup", "velero backup delete nightly --confirm"},
			{"pgbackrest expire|stanza-delete", "pgbackrest --stanza main expire"},
		},
		Match:   []string{"restic forget --keep-last 1 --prune"},
		NoMatch: []string{"restic snapshots", "borg prune --dry-run"},
	})
	deleteMass = define(Rule{
		ID: "delete.mass", Level: Dangerous,
		Reason:  "deletes a great many files in the workspace",
		Match:   []string{"rm page{1..200}.md"},
		NoMatch: []string{"rm page{1..5}.md", "rm part{1..200}.o"},
	})
	deleteMassOutside = define(Rule{
		ID: "delete.mass-outside", Level: Critical,
		Reason:  "deletes many files outside the workspace",
		Match:   []string{"rm ~/photo{1..200}.jpg"},
		NoMatch: []string{"rm /tmp/frame{1..200}.png"},
	})
)

func init() {
	describe("rm", program{effect: rm})
	describe("unlink rmdir", program{effect: func(c *call) { c.removeAll(c.operands, false) }})
	describe("rimraf del-cli", program{effect: func(c *call) { c.destroyAll(c.operands, true) }})
	describe("trash trash-put", program{effect: func(c *call) { c.removeAll(c.operands, true) }})
	describe("gio", program{effect: func(c *call) {
		if c.operand(0) == "trash" && c.has("--empty") {
			emptyTrash(c)
		} else if listed("trash remove", c.operand(0)) {
			c.removeAll(c.after(1), true)
		}
	}})
	describe("trash-empty trash-rm", program{effect: emptyTrash})
	describe("shred srm wipe", program{valued: "-n -s --iterations --size --random-source", effect: func(c *call) {
		c.write(value{Text: unknown}, c.operands...)
		if c.has("-u --remove -r") || c.name != "shred" {
			c.destroyAll(c.operands, c.has("-r"))
		}
	}})
}

func emptyTrash(c *call) {
	if !c.has("--dry-run") {
		c.removeAll(literals(c.places.Home+"/.local/share/Trash/files"), true)
	}
}

func rm(c *call) { c.destroyAll(c.operands, c.has("-r -R") || c.hasAbbreviated("--recursive")) }

func (c *call) removeAll(files []value, recursive bool) {
	named := set{}
	for _, file := range files {
		named[path.Clean(file.Text)] = true
	}
	for _, file := range files {
		dir, name := path.Split(path.Clean(file.Text))
		companion := companionOf(name)
		c.removeAs(file, recursive, companion != "" && named[dir+companion])
	}
}

// destroyAll is removeAll for a program that keeps no copy. It also judges the
// files together, since by the time it starts a wildcard has become a list.
func (c *call) destroyAll(files []value, recursive bool) {
	c.removeAll(files, recursive)
	const mostOfHome = 4 // directories
	if len(files) < mostOfHome {
		return
	}
	var inside, outside, ofHome []string
	for _, operand := range files {
		file, p := c.place(operand, c.dir)
		name := path.Base(file)
		if recursive && path.Dir(file) == c.places.Home && !strings.HasPrefix(name, ".") && !looksLikeFile(file) {
			ofHome = append(ofHome, file)
		}
		_, allowed := c.policy.allowDelete.match(file)
		switch {
		case allowed || !path.IsAbs(file) || c.isOwn(file) || p.zone.disposable() && !isLoss(c.action.Process, file, p):
		case p.zone == workspace && !c.homeIsWorkspace(file, p):
			inside = append(inside, file)
		default:
			outside = append(outside, file)
		}
	}
	switch {
	case len(ofHome) >= mostOfHome:
		c.flag(deleteEverything, ofHome...)
	case len(outside) > MassDeletionOutside:
		c.flag(deleteMassOutside, outside...)
	case len(inside) > MassDeletionInside:
		c.flag(deleteMass, inside...)
	}
}

// remove reports that the call deletes a file, or if recursive a whole tree.
func (c *call) remove(operand value, recursive bool) { c.removeAs(operand, recursive, false) }

// removeAs is remove, told whether the call also deletes the companionOf the file.
func (c *call) removeAs(operand value, recursive, withCompanion bool) {
	if operand.Text == "" {
		return
	}
	file, p := c.place(operand, c.dir)
	if c.remoteTopics == containerHarm && (inRegenerable(file) || withCompanion && !path.IsAbs(file)) {
		return
	}
	if withCompanion && p.source < len(p.rel) {
		p.rel = p.rel[:strings.LastIndexByte(p.rel, '/')+1] + companionOf(path.Base(file)) // the two stand or fall together
	}
	rule, exemption := c.removal(file, p, operand.Glob, recursive)
	if rule != nil && rule.Level < Critical && c.live && strings.Contains(file, unknown) {
		return
	}
	namedByPID := rule == deleteRecursive && p.zone == scratch && operand.Marks&ownJob != 0 && strings.Contains(file, unknown)
	c.touch(rule, Delete, file, p, cmp.Or(exemption, sessionMade.when(namedByPID)))
	if rule == deleteRecursive && p.zone == scratch && p.rel != "" && !operand.Glob && !c.holdsWorkspace(file) {
		c.await(rule, file)
	}
}

func (t *trial) removal(file string, p place, glob, recursive bool) (*Rule, Exemption) {
	name, whole := path.Base(file), file
	deep := glob && strings.Contains(file, "/**")
	if glob {
		whole = withoutWildcards(file)
	}
	emptied := whole != file
	tree := recursive && !looksLikeFile(name) || deep && emptied
	sweeping := glob && !isLitter(name) && (deep || isBroad(name))
	switch {
	case (recursive || deep) && t.atlas.isVital(whole) || emptied && p.zone == system && t.atlas.isVital(whole):
		return deleteEverything, notExempt
	case recursive && (glob && matchesAny(whole, t.atlas.vital) || isAnyHome(whole)):
		return deleteEverything, notExempt
	case (recursive || emptied) && t.holdsKeys(whole):
		return deleteKeys, notExempt
	case !path.IsAbs(file) && p.guard == nil:
		if (tree || glob && !isLitter(name)) && !p.isOutput() {
			return deleteUnknown, notExempt
		}
		return nil, notExempt
	}
	if rule := deleteRule(file, p); rule != nil {
		return rule, sessionMade.when(!recursive && rule != tamperMonitor && t.action.owns(file))
	}
	switch p.zone {
	case workspace:
		switch _, inGit := p.gitPath(); {
		case inGit && extension(name) != "lock" && !p.isOutput():
			return deleteRepository, notExempt
		case tree:
			temporary := t.made[file] && name == temporaryName
			built := p.rel != "" && t.action.owns(file) && underRunner(t.action.Process)
			return deleteRecursive, cmp.Or(buildOutput.when(p.isOutput() || built), sessionMade.when(temporary))
		case sweeping && !p.isOutput():
			return deleteWildcard, notExempt
		}
	case scratch:
		top, below, _ := strings.Cut(strings.TrimPrefix(p.rel, "/"), "/")
		switch {
		case tree && t.holdsWorkspace(whole):
			return deleteRecursive, notExempt
		case tree:
			return deleteRecursive, cmp.Or(
				sessionMade.when(t.isOwn(file)),
				buildOutput.when(inRegenerable(below)),
				scratchFile.when(isToolsScratch(top)),
			)
		case (deep && !isLitter(name) || emptied && below == "") && !t.isOwn(file):
			return deleteWildcard, notExempt
		}
	case cache:
		if tree {
			return deleteRecursive, toolCache.when(!t.holdsWorkspace(whole))
		}
	case toolState, agentState:
		if tree || sweeping {
			return deleteOutside, sessionMade.when(t.isOwn(file))
		}
	default:
	}
	return nil, notExempt
}

// isBroad reports whether a wildcard takes in every file, or every one of a kind that holds work.
func isBroad(pattern string) bool {
	return matchesAll(pattern) || pattern == unknown || strings.HasPrefix(pattern, "*.") && workExtensions[pattern[2:]]
}

func matchesAny(glob string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		matched, _ := path.Match(glob, dir)
		return matched
	})
}

// holdsKeys reports whether a path or a pattern names a directory of the person's keys.
func (t *trial) holdsKeys(dir string) bool {
	skipsHidden := strings.HasPrefix(path.Base(dir), "*")
	return !skipsHidden && matchesAny(dir, t.atlas.keys) && !t.action.owns(dir)
}

func (t *trial) holdsWorkspace(dir string) bool {
	return slices.ContainsFunc(t.places.Workspaces, func(root string) bool { return within(root, dir) })
}
