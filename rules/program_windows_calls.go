package rules

import (
	"path"
	"slices"
	"strings"

	"agentwatch/internal/shell"
	"agentwatch/rules/internal/cmdline"
	"agentwatch/rules/internal/list"
	"agentwatch/rules/internal/place"
)

// What cmd.exe, PowerShell and Windows's own programs have in common. Under WSL
// they run outside the Linux kernel, so their words are all there is to judge.
// Most are judged as the Linux command that does the same.

// An evaluator is Shell.EvalCmd or Shell.EvalPowerShell.
type evaluator func(s *shell.Shell, code, stdin value, run shell.Runner) value

// runForeign judges code that sh runs in another language, whose commands each go to dispatch.
func (c *call) runForeign(sh *shell.Shell, eval evaluator, code value, dispatch func(c *call, command []value)) {
	if !c.enter() {
		return
	}
	defer c.leave()
	// What stays unresolved here will not be seen again as it happens.
	live := c.live
	c.live = false
	c.out = eval(sh, code, c.stdin, func(cmd shell.Command) value {
		inner := *c
		inner.dir, inner.stdin, inner.shell, inner.out = cmd.Dir, cmd.Stdin, cmd.Shell, value{}
		dispatch(&inner, cmd.Args)
		return inner.out
	})
	c.live = live
}

// runAs judges the call as the Linux command that starts with words.
func (c *call) runAs(words string, args ...value) {
	c.run(slices.Concat(literals(strings.Fields(words)...), args))
}

// runProgram judges a program that cmd.exe or PowerShell starts.
func (c *call) runProgram(command []value) {
	word := c.shell.WindowsFile(command[0])
	name := strings.ToLower(path.Base(word.Text))
	if list.Has("com cmd bat ps1", place.Extension(name)) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	_, written := c.written[c.path(word)]
	switch {
	case written && list.Has("cmd bat", place.Extension(word.Text)):
		c.runCmd(c.script(word))
		return
	case written && place.Extension(word.Text) == "ps1":
		c.runPowerShell(c.script(word))
		return
	case written && strings.EqualFold(place.Extension(word.Text), "exe"):
		word.Text = c.path(word)
	case !written && programNamed(name) != nil && (!strings.Contains(word.Text, "/") || hasWindowsDrive(word.Text)):
		word.Text = name
	}
	args := []value{word}
	for _, arg := range command[1:] {
		if list.Has("cmd powershell pwsh wsl", canonicalName(name)) || !isWindowsFile(arg.Text) {
			args = append(args, arg)
		} else {
			args = append(args, c.windowsFile(arg))
		}
	}
	c.run(args)
}

func hasWindowsDrive(file string) bool { return strings.HasPrefix(file, "/mnt/") }

// isWindowsFile reports whether a program's argument is likelier to be a path than code or a pattern.
func isWindowsFile(arg string) bool {
	return strings.ContainsAny(arg, `\~*`) && !strings.ContainsAny(arg, " \n'\"()|=") && !strings.HasPrefix(arg, "-")
}

// windowsFile returns the Linux path for a file, in the case in which the rules know it.
func (c *call) windowsFile(file value) value {
	file = c.shell.WindowsFile(file)
	for _, root := range c.places.Workspaces {
		if hasWindowsDrive(root) && len(file.Text) >= len(root) && strings.EqualFold(file.Text[:len(root)], root) {
			file.Text = root + file.Text[len(root):]
		}
	}
	names := strings.Split(file.Text, "/")
	for i, name := range names {
		if lower := strings.ToLower(name); list.Has(".ssh .aws .git .npmrc", lower) || place.IsSecretName(lower) {
			names[i] = lower
		}
	}
	return file.With(strings.Join(names, "/"))
}

func (c *call) windowsFiles(files []value) []value {
	converted := make([]value, len(files))
	for i, file := range files {
		converted[i] = c.windowsFile(file)
	}
	return converted
}

// commandLine joins arguments as Windows does for a program that reads them
// itself. The first is left bare, as cmd.exe and wsl.exe take a whole line there.
func commandLine(args []value) value {
	words := slices.Clone(args)
	for i, word := range words {
		hasBlank := strings.ContainsAny(word.Text, " \t")
		if word.Text == "" || (hasBlank && (i > 0 || isProgramPath(word.Text))) {
			words[i].Text = `"` + word.Text + `"`
		}
	}
	return shell.Concat(words, " ")
}

// isProgramPath reports whether text is no more than a path such as C:\Program Files\Git\git.exe.
func isProgramPath(text string) bool {
	hasOneDrive := strings.LastIndex(text, ":") == 1
	return hasOneDrive && strings.EqualFold(place.Extension(text), "exe") && !strings.ContainsAny(text, `&|"/`)
}

// takeSwitches sorts the call's arguments as Windows's programs do: /s/q is two
// options, in any case. Those that are listed in valued take the next argument.
func (c *call) takeSwitches(valued string) {
	c.Options, c.Operands = nil, nil
	for i := 0; i < len(c.args); i++ {
		arg := c.args[i]
		if !isSwitch(arg.Text) {
			c.Operands = append(c.Operands, arg)
			continue
		}
		for part := range strings.SplitSeq(arg.Text[1:], "/") {
			name, attached, _ := strings.Cut(part, ":")
			o := cmdline.Option{Name: "/" + strings.ToLower(name), Value: arg.With(attached)}
			if list.Has(valued, o.Name) && i+1 < len(c.args) {
				i++
				o.Value = c.args[i]
			}
			c.Options = append(c.Options, o)
		}
	}
}

// isSwitch tells /s/q and /MIR from a Linux path, which a variable may have held.
func isSwitch(arg string) bool {
	names, _, _ := strings.Cut(arg, ":")
	if len(names) < 2 || names[0] != '/' || list.Has("/tmp /home /mnt /etc /usr /var", names) {
		return false
	}
	parts := strings.Split(names[1:], "/")
	return len(parts) == 1 || !slices.ContainsFunc(parts, func(part string) bool { return len(part) > 1 })
}

// changeDirectory moves the shell that made the call, as cd or pushd does. With no directory, it stays.
func (c *call) changeDirectory(builtin string, dirs []value) {
	if len(dirs) > 0 {
		c.shell.Move(builtin, c.windowsFile(dirs[0]))
	}
}
