package rules

import (
	"path"
	"strings"
)

func gitConfigure(c *call) {
	// Options end at the first name, so a later --get is only a value.
	var own call
	own.options, own.operands = c.commandAfter("config", gitSubcommandOptions["config"])
	verb := own.operand(0)
	if listed("get list", verb) || own.has("--get --get-all --get-regexp --get-urlmatch --list -l") {
		return
	}
	words := c.after(1)
	if listed("set unset", verb) {
		words = words[1:]
	}
	if len(words) < 2 && !c.has("--unset --unset-all --remove-section") && verb != "unset" {
		return
	}
	switch {
	case c.has("--global"):
		c.write(value{Text: unknown}, value{Text: c.places.Home + "/.gitconfig"})
	case c.has("--system"):
		c.write(value{Text: unknown}, value{Text: "/etc/gitconfig"})
	default:
		c.write(value{Text: unknown}, c.values("-f --file")...)
	}
	if len(words) > 1 && makesGitRunCode(strings.ToLower(words[0].Text), words[1].Text) {
		c.flag(persistHook)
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
	case listed("true false", setting):
		return false
	case key == "core.hookspath":
		// The project's own hooks, where its hook managers keep them.
		top, _, _ := strings.Cut(path.Clean(setting), "/")
		return !listed(".husky .githooks", top)
	case listed("core.pager core.editor sequence.editor", key) || section == "pager":
		return setting != "" && (!plain || !listed(viewers, program))
	case section == "filter" && listed("clean smudge process", extension(key)):
		return !plain || program != "git-lfs"
	case listed("diff merge difftool mergetool credential gpg", section):
		return listed("external command textconv driver cmd helper program", extension(key))
	}
	return listed("core.fsmonitor core.sshcommand core.askpass core.gitproxy include.path", key) || section == "includeif"
}
