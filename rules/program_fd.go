package rules

import (
	"slices"
	"strings"

	"agentwatch/internal/shell"
	"agentwatch/rules/internal/list"
)

var fdSearch = &program{
	valued: "-e -t -d -E -S -o -c -j -C --extension --type --max-depth --min-depth --exact-depth --exclude --size " +
		"--owner --color --threads --and --base-directory --search-path --ignore-file --max-results " +
		"--changed-within --changed-before --newer --older --change-newer-than --change-older-than " +
		"--path-separator --batch-size --format",
}

func fdPrograms() descriptions {
	return descriptions{
		"fd fdfind": {effect: fd},
	}
}

func fd(c *call) {
	search, commands := splitFdCommands(c.args)
	c.parse(fdSearch, search)
	c.chdir("-C --base-directory")
	roots := slices.Concat(c.After(1), c.Values("--search-path"))
	if len(roots) == 0 {
		roots = literals(".")
	}
	matches := c.globs(fdFiles(c), roots, false)
	for _, command := range commands {
		c.runForEach(command, pathPlaceholders, matches)
	}
	shown := c.out.Marks & secret
	c.out = shell.Concat(matches, "\n")
	if c.Has("--format") {
		c.out = value{Text: unknown}
	}
	c.out.Marks |= shown
}

// splitFdCommands parts the commands that fd is to run from the rest of its arguments.
func splitFdCommands(args []value) (search []value, commands [][]value) {
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		before, first, ok := cutFdExec(arg.Text)
		if !ok {
			search = append(search, arg)
			continue
		}
		if before != "" {
			search = append(search, arg.With(before))
		}
		var command []value
		if first != "" {
			command = append(command, arg.With(first))
		}
		for ; len(args) > 0 && args[0].Text != ";"; args = args[1:] {
			command = append(command, args[0])
		}
		commands, args = append(commands, command), args[min(1, len(args)):]
	}
	return search, commands
}

// cutFdExec cuts an argument around the option that starts a command, as in -Hx or --exec=rm.
func cutFdExec(arg string) (before, after string, ok bool) {
	const switches = "HIusigFalLp0q1"
	if name, command, _ := strings.Cut(arg, "="); list.Has("--exec --exec-batch", name) {
		return "", command, true
	}
	letters, isOption := strings.CutPrefix(arg, "-")
	rest := strings.TrimLeft(letters, switches)
	if !isOption || rest == "" || (rest[0] != 'x' && rest[0] != 'X') {
		return "", "", false
	}
	return strings.TrimSuffix(strings.TrimSuffix(arg, rest), "-"), rest[1:], true
}

// fdFiles returns what fd's filters let through.
func fdFiles(c *call) fileSet {
	files := anyFile
	var byExtension []fileClass
	for _, ext := range c.Values("-e --extension") {
		byExtension = append(byExtension, fileClass{name: "*." + strings.TrimPrefix(ext.Text, ".")})
	}
	if len(byExtension) > 0 {
		files = files.narrowed(byExtension...)
	}
	if c.HasAny([]string{"-t=e", "-t=empty", "--type=e", "--type=empty"}) {
		files = files.narrowed(fileClass{empty: true})
	}
	for _, pattern := range append(c.Values("--and"), value{Text: c.Operand(0)}) {
		var classes []fileClass
		for _, glob := range fdGlobs(c, pattern.Text) {
			if c.Has("-p --full-path") {
				classes = append(classes, fileClass{path: glob})
			} else {
				classes = append(classes, fileClass{name: glob})
			}
		}
		files = files.narrowed(classes...)
	}
	return files
}

// fdGlobs returns globs for the names that one of fd's patterns finds. Unless it is
// a glob, it may match anywhere in a name: fd build finds builder.go.
func fdGlobs(c *call, pattern string) []string {
	name := strings.ReplaceAll(pattern, `\.`, ".")
	switch {
	case c.Has("-g --glob") && !c.Has("--regex"):
		return c.alternatives(pattern)
	case len(name) < 2 || strings.ContainsAny(name, `\^$*+?()[]{}|`):
		return regexpGlobs(pattern)
	case strings.Contains(name[1:len(name)-1], "_"):
		return []string{name} // a name such as node_modules is part of no other
	}
	return append(regexpGlobs(pattern), name)
}
