package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// flagsFirst moves each command's flags in front of its positional arguments,
// because the flag parser stops at the first of those.
func flagsFirst(app *cli.App, args []string) []string {
	root := &cli.Command{Flags: app.Flags, Subcommands: app.Commands}
	return append(args[:1:1], reorder(root, args[1:])...)
}

func reorder(command *cli.Command, args []string) []string {
	var flags, positional []string
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		switch sub := command.Command(arg); {
		case arg == "--":
			positional, args = append(positional, args...), nil
		case isFlag(arg):
			flags = append(flags, arg)
			if strings.TrimLeft(arg, "-") == "pid" && (len(args) == 0 || isFlag(args[0])) {
				flags = append(flags, "") // $(pgrep NAME) found nothing
			} else if takesValue(command, arg) {
				if len(args) == 0 {
					return flags // the parser names the flag that lacks its value
				}
				flags, args = append(flags, args[0]), args[1:]
			}
		case sub != nil && len(positional) == 0 && command.Name == "":
			// Flags in front of a command's name are that command's.
			return append([]string{arg}, reorder(sub, append(flags, args...))...)
		case sub != nil && len(positional) == 0:
			return slices.Concat(flags, []string{arg}, reorder(sub, args))
		case command.Name == "check" && len(positional) == 0 && ownsRest(command, arg, args):
			return slices.Concat(flags, []string{"--", arg}, args)
		default:
			positional = append(positional, arg)
		}
	}
	if len(positional) == 0 {
		return flags
	}
	return slices.Concat(flags, []string{"--"}, positional)
}

func isFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

func takesValue(command *cli.Command, arg string) bool {
	return slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool {
		documented, ok := flag.(cli.DocGenerationFlag)
		return ok && documented.TakesValue() && slices.Contains(flag.Names(), strings.TrimLeft(arg, "-"))
	})
}
