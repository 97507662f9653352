package manual

import (
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// Each script passes the words typed so far to "agentwatch complete", and
// offers file names if that prints nothing. The CLI library's own scripts are
// unsafe here: they rerun the line being typed, which after "run --" would start it.
//
//go:embed completion.*
var scripts embed.FS

// Script returns the completion script for bash, zsh or fish.
func Script(shell string) ([]byte, error) {
	script, err := scripts.ReadFile("completion." + shell)
	if err != nil {
		return nil, fmt.Errorf("name a shell: bash, zsh or fish, not %q", shell)
	}
	return script, nil
}

// Complete returns what the last of words, which follow the program's name,
// could become. Values lists what may follow a flag, by the flag's name.
func Complete(app *cli.App, values map[string][]string, words []string) []Entry {
	if len(words) == 0 || slices.Contains(words[:len(words)-1], "--") {
		return nil
	}
	command := &cli.Command{Flags: app.Flags, Subcommands: app.Commands}
	var awaiting cli.Flag // its value comes next
	for _, word := range words[:len(words)-1] {
		switch sub := command.Command(word); {
		case awaiting != nil:
			awaiting = nil
		case sub != nil:
			command = sub
		default:
			awaiting = flagTakingValue(command, word)
		}
	}

	var all []Entry
	partial := words[len(words)-1]
	switch {
	case awaiting != nil:
		for _, value := range values[awaiting.Names()[0]] {
			all = append(all, Entry{Term: value})
		}
	case strings.HasPrefix(partial, "-"):
		for _, flag := range command.VisibleFlags() {
			all = append(all, Entry{dashed(flag.Names()[0]), flagEntry(flag).Text})
		}
	default:
		for _, sub := range command.VisibleCommands() {
			all = append(all, Entry{sub.Name, sub.Usage})
		}
	}
	return slices.DeleteFunc(all, func(e Entry) bool { return !strings.HasPrefix(e.Term, partial) })
}

func flagTakingValue(command *cli.Command, word string) cli.Flag {
	for _, flag := range command.Flags {
		documented, ok := flag.(cli.DocGenerationFlag)
		named := slices.ContainsFunc(flag.Names(), func(name string) bool { return dashed(name) == word })
		if named && ok && documented.TakesValue() {
			return flag
		}
	}
	return nil
}

func dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}
