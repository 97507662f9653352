package rules

import (
	"path"
	"strings"

	"agentwatch/rules/internal/catalogue"
	"agentwatch/rules/internal/list"
	"agentwatch/rules/internal/place"
)

func gitConfigure(c *call) {
	// Options end at the first name, so a later --get is only a value.
	var own call
	own.Options, own.Operands = c.commandAfter("config", gitSubcommandOptions["config"])
	verb := own.Operand(0)
	if list.Has("get list", verb) || own.Has("--get --get-all --get-regexp --get-urlmatch --list -l") {
		return
	}
	words := c.After(1)
	if list.Has("set unset", verb) {
		words = words[1:]
	}
	if len(words) < 2 && !c.Has("--unset --unset-all --remove-section") && verb != "unset" {
		return
	}
	switch {
	case c.Has("--global"):
		c.write(value{Text: unknown}, value{Text: c.places.Home + "/.gitconfig"})
	case c.Has("--system"):
		c.write(value{Text: unknown}, value{Text: "/etc/gitconfig"})
	default:
		c.write(value{Text: unknown}, c.Values("-f --file")...)
	}
	if len(words) > 1 && makesGitRunCode(strings.ToLower(words[0].Text), words[1].Text) {
		c.flag(catalogue.PersistHook)
	}
}

// makesGitRunCode reports whether a setting has git run something that is not a well-known tool.
func makesGitRunCode(key, setting string) bool {
	const (
		viewers = "cat less more delta diff-so-fancy bat vi vim nvim nano emacs code subl hx micro true"
		syntax  = "/;&|`$<>(\n" + unknown
	)
	section, _, _ := strings.Cut(key, ".")
	program, _, _ := strings.Cut(setting, " ")
	plain := !strings.ContainsAny(setting, syntax)
	switch {
	case strings.HasPrefix(setting, "!"):
		return true
	case list.Has("true false", setting):
		return false
	case key == "core.hookspath":
		// The project's own hooks, where its hook managers keep them.
		top, _, _ := strings.Cut(path.Clean(setting), "/")
		return !list.Has(".husky .githooks", top)
	case list.Has("core.pager core.editor sequence.editor", key) || section == "pager":
		return setting != "" && (!plain || !list.Has(viewers, program))
	case section == "filter" && list.Has("clean smudge process", place.Extension(key)):
		return !plain || program != "git-lfs"
	case list.Has("diff merge difftool mergetool credential gpg", section):
		return list.Has("external command textconv driver cmd helper program", place.Extension(key))
	}
	return list.Has("core.fsmonitor core.sshcommand core.askpass "+
		"core.gitproxy include.path", key) || section == "includeif"
}
