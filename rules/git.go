package rules

import (
	"path"
	"strings"

	"agentwatch/internal/shell"
)

var (
	gitDiscard = define(Rule{
		ID: "git.discard", Level: Dangerous,
		Reason:   "throws away uncommitted changes",
		Safer:    "git stash keeps them",
		commands: []string{"hg|svn|fossil revert", "hg update|up -C|--clean", "hg purge !-p|--print", "svn cleanup --remove-unversioned"},
		Match: []string{
			"git reset --hard", "git checkout HEAD -- a.go", "git checkout src/app.ts", "git restore .", "git switch -f main",
			"git rm -rf src", "git submodule foreach 'git reset --hard'",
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
		commands: []string{
			"git stash drop|clear", "git branch -D", "git branch -d|--delete -f|--force", "git reflog expire|delete",
			"git gc --prune=now|--prune=all", "git prune !-n", "git filter-branch|filter-repo !--analyze", "git update-ref -d", "git-filter-repo|bfg",
			"git branch main|master|trunk|develop -f|--force", "git checkout|switch main|master|trunk|develop *~*|*^* -B|--force-create",
			"git update-ref refs/heads/*", "git lfs prune -f|--force", "hg strip|rollback", "jj op abandon",
		},
		Match:   []string{"git stash clear", "git branch --delete --force old", "git filter-branch --tree-filter 'rm x' HEAD"},
		NoMatch: []string{"git branch -d merged", "git gc", "git commit --amend", "git remote prune origin"},
	})
	_ = define(Rule{
		ID: "git.force-push", Level: Dangerous,
		Reason:   "overwrites or deletes history on the remote",
		Safer:    "push to a new branch",
		commands: []string{"git push -f|--force|--force-with-lease|--mirror|-d|--delete|--prune !-n", "git push ... +*|:* !-n"},
		Match:    []string{"git push -uf origin main", "git push origin :old", "git push --mirror"},
		NoMatch:  []string{"git push origin HEAD:main", "git push --force --dry-run", "git push --follow-tags"},
	})
)

const gitOptions = "-C -c --git-dir --work-tree --namespace"

func init() {
	describe("git", program{valued: gitOptions + " -m --message --source --grep --author --exec --depth --branch", effect: git})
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

// isHistory reports whether rel is a file without which a repository loses commits.
func isHistory(rel string) bool {
	_, inside, ok := strings.Cut(rel, "/.git/")
	return ok && (listed("HEAD index", inside) || strings.HasPrefix(inside, "objects/")) && !inRegenerable(rel)
}

// keepsHistory reports whether p is git, deleting only what it can restore.
func keepsHistory(p *Process) bool {
	id := identify(p)
	return id.name == "git" && (gitSubcommand(id.args) != "clean" || isGitsOwnStep(p))
}

// isGitsOwnStep reports whether git started p as one step of a command that
// loses nothing, as stash runs reset --hard.
func isGitsOwnStep(p *Process) bool {
	if p == nil || p.Parent == nil || path.Base(p.Exe) != "git" {
		return false
	}
	id := identify(p.Parent)
	return id.name == "git" && listed("stash worktree merge pull am gc maintenance clone bisect", gitSubcommand(id.args))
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
	switch forced := c.has("-f --force"); subcommand {
	case "reset":
		c.discardIf(c.hasAbbreviated("--hard"), gitDiscard, nil)
	case "checkout":
		gitCheckout(c, files)
	case "restore":
		c.discardIf((!c.has("-S --staged") || c.has("-W --worktree")) && !c.has("--ours --theirs -p"), gitDiscard, files)
	case "switch":
		c.discardIf(forced || c.has("--discard-changes"), gitDiscard, nil)
	case "checkout-index":
		c.discardIf(forced && !c.has("--prefix"), gitDiscard, nil)
	case "read-tree":
		c.discardIf(c.has("--reset") && c.has("-u"), gitDiscard, nil)
	case "rm":
		c.discardIf(forced && c.has("-r") && !c.has("--cached -n"), gitDiscard, files)
	case "clean":
		c.discardIf(!c.has("-n -i"), gitClean, files)
	case "worktree":
		if c.operand(1) == "add" && len(c.operands) > 2 && !c.has("-b -B") {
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
		c.runScripts(c.values("--exec"))
		if c.has("-x") {
			c.runScripts(c.after(1))
		}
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
		if p := c.atlas.locate(c.dir); c.has("--show-toplevel") && p.zone == workspace {
			c.out = value{Text: strings.TrimSuffix(c.dir, p.rel)}
		}
	}
}

// discardIf flags the loss of files, or else of the whole work tree, unless all are disposable.
func (c *call) discardIf(discards bool, rule *Rule, files []value) {
	if !discards || isGitsOwnStep(c.action.Process) {
		return
	}
	if len(files) == 0 {
		files = literals(".")
	}
	var paths []string
	for _, operand := range files {
		file, p := c.place(operand, c.dir)
		if p.zone != cache && (p.zone != scratch || !c.isOwn(file)) && (p.zone != workspace || !inRegenerable(p.rel) && !isLockFile(file)) {
			paths = append(paths, file)
		}
	}
	if len(paths) > 0 {
		c.flag(rule, paths...)
	}
}

// gitCheckout tells paths from branches by their names, which is all there is to go on.
func gitCheckout(c *call, files []value) {
	const (
		branchPrefixes = "origin upstream refs feature feat fix bugfix hotfix chore release dependabot renovate"
		sourceDirs     = "src lib app pkg cmd internal packages"
	)
	isPath := func(v value) bool {
		name := path.Base(v.Text)
		if first, _, nested := strings.Cut(v.Text, "/"); nested && listed(branchPrefixes+" "+sourceDirs, first) {
			return listed(sourceDirs, first)
		}
		return v.Glob && v.Known() || strings.HasPrefix(v.Text, ".") || strings.HasSuffix(v.Text, "/") || v.Text == "*" ||
			looksLikeFile(name) && !isNumber(extension(name)) || listed("Makefile Dockerfile Gemfile", name)
	}
	switch {
	case c.has("-f --force"):
		c.discardIf(true, gitDiscard, nil)
	case c.has("-b -B --orphan -t --track --detach --ours --theirs -p --patch"):
	case c.dashes > 0:
		c.discardIf(len(files) > 0, gitDiscard, files)
	case len(files) > 0 && isPath(files[0]):
		c.discardIf(true, gitDiscard, files)
	case len(files) > 1:
		c.discardIf(true, gitDiscard, files[1:])
	}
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

func gitConfigure(c *call) {
	words := c.after(1)
	if listed("get list", c.operand(1)) || c.has("--get --get-all --get-regexp --list -l") {
		return
	}
	if listed("set unset", c.operand(1)) {
		words = words[1:]
	}
	if len(words) < 2 && !c.has("--unset --unset-all --remove-section") && c.operand(1) != "unset" {
		return
	}
	switch {
	case c.has("--global"):
		c.write(value{Text: unknown}, value{Text: c.places.Home + "/.gitconfig"})
	case c.has("--system"):
		c.write(value{Text: unknown}, value{Text: "/etc/gitconfig"})
	case len(words) > 1:
		key, setting := strings.ToLower(words[0].Text), words[1].Text
		runs := listed("core.hookspath core.fsmonitor core.sshcommand credential.helper diff.external", key) ||
			listed("clean smudge process textconv driver", extension(key)) && !strings.HasPrefix(setting, "git-lfs ") ||
			listed("core.pager core.editor", key) && strings.Contains(setting, "/")
		if runs && !strings.HasPrefix(setting, ".husky") && !listed("true false .githooks", setting) || strings.HasPrefix(setting, "!") {
			c.flag(persistHook)
		}
	}
}
