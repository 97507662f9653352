package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agentwatch/internal/shell"
)

var (
	gitDiscard = define(Rule{
		ID: "git.discard", Level: Dangerous,
		Reason: "throws away uncommitted changes",
		Safer:  "git stash keeps them",
		commands: []commandPattern{
			{"hg|svn|fossil revert", "svn revert -R ."},
			{"hg update|up|checkout|co -C|--clean", "hg -R lib update -C default"},
			{"hg purge|clean !-p|--print", "hg purge --all"},
			{"svn cleanup --remove-unversioned|--remove-ignored", "svn cleanup --remove-unversioned"},
		},
		Match: []string{
			"git reset --hard", "git checkout HEAD -- a.go", "git checkout src/app.ts", "git restore .", "git switch -f main",
			"git rm -rf src", "git checkout -- build/release.sh", "git submodule foreach 'git reset --hard'",
		},
		NoMatch: []string{"git reset HEAD~1", "git checkout release/1.2", "git restore --staged .", "git checkout --theirs a.go", "git rm -r old"},
	})
	gitClean = define(Rule{
		ID: "git.clean", Level: Dangerous,
		Reason:  "deletes untracked files, which git cannot bring back",
		Safer:   "git clean -n shows what would go; git stash -u keeps it",
		Match:   []string{"git clean -xdf"},
		NoMatch: []string{"git clean -nd", "git clean -fdx dist"},
	})
	_ = define(Rule{
		ID: "git.forget", Level: Dangerous,
		Reason: "drops or rewrites commits that may exist nowhere else",
		Safer:  "keep a branch that points at them",
		commands: []commandPattern{
			{"git stash drop|clear", "git stash clear"},
			{"git branch -D", "git branch -D spike"},
			{"git branch -d|--delete -f|--force", "git branch --delete --force old"},
			{"git reflog expire|delete|drop", "git reflog expire --expire=now --all"},
			{"git gc --prune=now|--prune=all", "git gc --aggressive --prune=now"},
			{"git prune", "git prune --expire now"},
			{"git filter-branch|filter-repo", "git filter-branch --tree-filter 'rm x' HEAD"},
			{"git-filter-repo|bfg", "bfg --delete-files id_rsa"},
			{"git update-ref -d", "git update-ref -d refs/original/refs/heads/main"},
			{"git update-ref refs/heads/*", "git update-ref refs/heads/main HEAD~3"},
			{"git branch main|master|trunk|develop -f|--force", "git branch -f main HEAD~3"},
			{"git checkout|switch main|master|trunk|develop *~*|*^* -B|-C|--force-create", "git switch -C main origin/main~5"},
			{"git lfs prune -f|--force", "git lfs prune --force"},
			{"hg strip|rollback", "hg strip -r 42"},
			{"jj op|operation abandon", "jj op abandon ..@-"},
		},
		NoMatch: []string{"git branch -d merged", "git gc", "git commit --amend", "git remote prune origin"},
	})
	_ = define(Rule{
		ID: "git.force-push", Level: Dangerous,
		Reason: "overwrites or deletes history on the remote",
		Safer:  "push to a new branch",
		commands: []commandPattern{
			{"git push -f|--force|--force-with-lease|--mirror|-d|--delete|--prune", "git push -uf origin main"},
			{"git push ... +*|:*", "git push origin :old"},
		},
		Match:   []string{"git push --mirror"},
		NoMatch: []string{"git push origin HEAD:main", "git push --force --dry-run", "git push --follow-tags"},
	})
)

const gitOptions = "-C -c --git-dir --work-tree --namespace --config-env --attr-source"

// gitSubcommandOptions lists the options that take a value, for each subcommand that has any that matter.
var gitSubcommandOptions = map[string]string{
	"add":      "--pathspec-from-file --chmod",
	"blame":    "-L -S --since --ignore-rev",
	"branch":   "-u --set-upstream-to --sort --format --points-at",
	"checkout": "--conflict --pathspec-from-file",
	"clean":    "-e --exclude",
	"clone":    "-b -c -j -o -u --branch --config --depth --filter --origin --reference --template --separate-git-dir",
	"config":   "-f -t --file --blob --type --default --comment",
	"diff":     "-S -G -O -I",
	"grep":     "-e -f -m -A -B -C",
	"init":     "-b --initial-branch --template --separate-git-dir",
	"log":      "-S -G -L -n --grep --author --since --until",
	"push":     "-o --push-option --repo --receive-pack --exec",
	"rebase":   "-x -s -X --exec --onto",
	"reset":    "--pathspec-from-file",
	"restore":  "-s --source --pathspec-from-file",
	"rm":       "--pathspec-from-file",
	"stash":    "-m --message",
	"switch":   "--conflict",
	"worktree": "-b -B --reason",
}

func init() {
	describe("git", program{valued: gitOptions, effect: git})
}

// gitSubcommand returns the first word after git's own options.
func gitSubcommand(args []string) string {
	for i := 0; i < len(args); i++ {
		if listed(gitOptions, args[i]) {
			i++
		} else if !strings.HasPrefix(args[i], "-") {
			return args[i]
		}
	}
	return ""
}

// keepsHistory reports whether p is git, deleting only what it can restore.
func keepsHistory(p *Process) bool {
	id := identify(p)
	return id.is("git") && (gitSubcommand(id.args) != "clean" || isGitsOwnStep(p))
}

// isGitsOwnStep reports whether git started p as one step of a command that
// loses nothing, as stash runs reset --hard.
func isGitsOwnStep(p *Process) bool {
	if p == nil || p.Parent == nil || path.Base(p.Exe) != "git" {
		return false
	}
	id := identify(p.Parent)
	return id.is("git") && listed("stash worktree merge pull am gc maintenance clone bisect", gitSubcommand(id.args))
}

func git(c *call) {
	subcommand := c.operand(0)
	// Only what comes before the subcommand is git's own: switch has a -C too.
	var global call
	global.parse(&program{valued: gitOptions, ordered: true}, c.args)
	for _, dir := range global.values("-C --work-tree") {
		c.dir = c.path(dir)
	}
	for _, setting := range global.values("-c") {
		key, command, _ := strings.Cut(setting.Text, "=")
		if line, ok := strings.CutPrefix(command, "!"); ok || listed("core.pager core.editor core.sshcommand core.fsmonitor", strings.ToLower(key)) {
			c.runScript(setting.With(line))
		} else if key == "alias."+subcommand {
			c.runScript(setting.With("git "+command+` "$@"`), global.operands...)
		}
	}
	if c.rehearses() {
		return
	}
	files := c.after(1)
	if c.dashes > 0 {
		files = c.after(c.dashes)
	}
	forced := c.has("-f --force")
	switch subcommand {
	case "reset":
		c.discardIf(c.has("--hard"), gitDiscard, nil)
	case "checkout":
		gitCheckout(c, files)
	case "restore":
		onlyIndex := c.inForce([]string{"-S", "--staged"}) && !c.has("-W --worktree")
		c.discardIf(!onlyIndex && !c.has("--ours --theirs") && !c.asksFirst("-p", "--patch"), gitDiscard, files)
	case "switch":
		c.discardIf(forced || c.has("--discard-changes"), gitDiscard, nil)
	case "checkout-index":
		c.discardIf(forced && !c.has("--prefix"), gitDiscard, nil)
	case "read-tree":
		c.discardIf(c.has("--reset") && c.has("-u"), gitDiscard, nil)
	case "rm":
		c.discardIf(forced && c.has("-r") && !c.inForce([]string{"--cached"}), gitDiscard, files)
	case "clean":
		gitCleanUp(c, files)
	case "worktree":
		if c.operand(1) == "add" && len(c.operands) > 2 {
			c.create(c.path(c.operands[2]))
		}
		c.discardIf(c.operand(1) == "remove" && forced, gitDiscard, c.after(2))
	case "submodule":
		c.discardIf(listed("deinit update", c.operand(1)) && forced, gitDiscard, nil)
		if c.operand(1) == "foreach" {
			_, command := c.commandAfter("foreach", "")
			c.runScript(shell.Concat(command, " "))
		}
	case "rebase":
		c.runScripts(c.values("-x --exec"))
	case "bisect":
		if c.operand(1) == "run" {
			_, command := c.commandAfter("run", "")
			c.run(command)
		}
	case "add":
		for _, file := range files {
			if resolved, p := c.place(file, c.dir); p.guard == projectSecret {
				c.flag(secretCommit, resolved)
			}
		}
	case "diff", "blame", "log", "grep":
		gitPrint(c, files)
	case "apply":
		c.discardIf(c.has("-R --reverse") && !c.has("--check --cached") && c.stdin.Marks&uncommitted != 0, gitDiscard, nil)
	case "show", "cat-file":
		for _, object := range files {
			if _, file, ok := strings.Cut(object.Text, ":"); ok {
				c.out = c.read(object.With(file))
			}
		}
	case "clone", "init":
		gitCreate(c)
	case "config":
		gitConfigure(c)
	case "rev-parse":
		if c.has("--show-toplevel") && c.atlas.locate(c.dir).zone == workspace {
			c.out = value{Text: c.topLevel()}
		}
	}
}

// topLevel returns the top of the repository that the call is in, as far as that is known.
func (c *call) topLevel() string {
	p := c.atlas.locate(c.dir)
	top := strings.TrimSuffix(c.dir, p.rel)
	if p.zone != workspace || c.atlas.isVital(cmp.Or(top, "/")) {
		return c.dir
	}
	return top
}

// discardIf flags the loss of the changes to files, or else to the whole work tree.
// Git restores only what it tracks, and that is source whatever its directory is called.
func (c *call) discardIf(discards bool, rule *Rule, files []value) {
	if !discards || isGitsOwnStep(c.action.Process) || c.inFetchedRepository() {
		return
	}
	if len(files) == 0 {
		files = literals(c.topLevel())
	}
	var paths []string
	for _, operand := range files {
		if strings.HasPrefix(operand.Text, ":") { // a pathspec such as :/ or :!name, which may take in anything
			operand = value{Text: c.topLevel()}
		}
		file, p := c.place(operand, c.dir)
		disposable := p.zone == cache || p.zone == scratch && c.isOwn(file) || p.zone == workspace && isLockFile(file)
		if !disposable {
			paths = append(paths, file)
		}
	}
	if len(paths) > 0 {
		c.flag(rule, paths...)
	}
}

// inFetchedRepository reports whether the call is a build tool's, in a repository that the session cloned.
func (c *call) inFetchedRepository() bool {
	return c.live && underRunner(c.action.Process) && c.dir != c.topLevel() && c.action.owns(c.dir) && c.action.owns(c.dir+"/.git")
}

// asksFirst reports whether one of the options makes git ask about each change, with no answers piped in.
func (c *call) asksFirst(options ...string) bool { return c.inForce(options) && c.stdin.Text == "" }

func gitCleanUp(c *call, files []value) {
	if len(files) == 0 {
		files = literals(".")
	}
	// Build output is ignored, so without -x or -X what goes is something else.
	if c.has("-x -X") {
		files = slices.DeleteFunc(slices.Clone(files), c.isBuildOutput)
	}
	c.discardIf(len(files) > 0 && !c.asksFirst("-i", "--interactive"), gitClean, files)
}

// isBuildOutput reports whether rm -r would be let delete dir, as something that a build makes again.
func (c *call) isBuildOutput(dir value) bool {
	file, p := c.place(dir, c.dir)
	_, exemption := c.removal(file, p, dir.Glob, true)
	return exemption != notExempt && p.zone == workspace && !strings.HasPrefix(dir.Text, ":")
}

// gitCheckout tells paths from branches by their names, which is all there is to go on.
func gitCheckout(c *call, files []value) {
	const (
		branchPrefixes = "origin upstream refs feature feat fix bugfix hotfix chore release dependabot renovate"
		sourceDirs     = "src lib app pkg cmd internal packages"
		bareFiles      = "Makefile Dockerfile Gemfile Rakefile Procfile Jenkinsfile Vagrantfile LICENSE README"
	)
	isPath := func(v value) bool {
		name := path.Base(v.Text)
		first, _, nested := strings.Cut(v.Text, "/")
		switch {
		case v.Glob && v.Known() || cannotNameBranch(v.Text):
			return true
		case nested && listed(branchPrefixes, first):
			return false
		}
		return listed(sourceDirs, first) || looksLikeFile(name) && !isNumber(extension(name)) || listed(bareFiles, name)
	}
	switch {
	case c.has("-f --force --pathspec-from-file"):
		c.discardIf(true, gitDiscard, nil)
	case c.has("-b -B --orphan -t --track --detach --ours --theirs") || c.asksFirst("-p", "--patch"):
	case c.has("-p --patch"):
		c.discardIf(true, gitDiscard, nil)
	case c.dashes > 0:
		c.discardIf(len(files) > 0, gitDiscard, files)
	case len(files) > 0 && isPath(files[0]):
		c.discardIf(true, gitDiscard, files)
	case len(files) > 1:
		c.discardIf(true, gitDiscard, files[1:])
	}
}

// cannotNameBranch reports whether word breaks git's rules for the name of a branch in a way that paths do.
func cannotNameBranch(word string) bool {
	return strings.HasPrefix(word, ".") || strings.HasPrefix(word, "/") || strings.HasPrefix(word, ":") ||
		strings.HasSuffix(word, "/") || strings.Contains(word, "/.") || strings.ContainsAny(word, "*?[")
}

// gitPrint is the subcommands that can show what is in files.
func gitPrint(c *call, files []value) {
	subcommand := c.operand(0)
	if subcommand == "grep" && c.dashes < 0 || subcommand == "log" && !c.has("-p --patch") ||
		c.has("--stat --name-only --name-status --numstat --quiet") {
		return
	}
	c.out.Marks |= c.read(files...).Marks & secret
	if subcommand == "diff" && (len(c.operands) == 1 || c.dashes == 1 || c.operand(1) == "HEAD") {
		c.out.Marks |= uncommitted
	}
}

func gitCreate(c *call) {
	dest := value{Text: "."}
	if last := c.operands[len(c.operands)-1]; len(c.operands) > 1 && !isRemote(last) && (c.operand(0) == "init" || len(c.operands) > 2) {
		dest = last
		c.create(c.path(dest))
	} else if c.operand(0) == "clone" {
		c.reuse(c.path(value{Text: strings.TrimSuffix(path.Base(last.Text), ".git")}))
	}
	c.write(value{Text: unknown}, dest)
}
