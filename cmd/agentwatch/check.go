package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"agentwatch/internal/check"
	"agentwatch/internal/policy"
	"agentwatch/internal/shell"
	"agentwatch/rules"
)

// checkFailed is check's status for an error, since 1 and 2 are verdicts.
const checkFailed = 3

var verdictStatus = map[rules.Verdict]int{rules.Allow: 0, rules.Ask: 1, rules.Block: 2}

func checkCommand() *cli.Command {
	return &cli.Command{
		Name:        "check",
		Usage:       "judge a command or a path, without running or opening it",
		ArgsUsage:   "'COMMAND' | PROGRAM [ARGUMENT]...",
		Description: "Exits 0 on allow, 1 on ask, 2 on block and 3 on an error.",
		// "help" is a command like any other to judge.
		HideHelpCommand: true,
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "read", Usage: "judge reading `PATH`", KeepSpace: true},
			&cli.StringSliceFlag{Name: "write", Usage: "judge writing `PATH`", KeepSpace: true},
			&cli.StringSliceFlag{Name: "delete", Usage: "judge deleting `PATH`", KeepSpace: true},
			&cli.BoolFlag{
				Name: "batch", Usage: `answer each input line of {"kind":"command|read|write|delete","input":"..."}`,
			},
			&cli.BoolFlag{Name: "json", Usage: "answer in JSON"},
			&cli.StringFlag{Name: "cwd", Usage: "judge as if in `DIR`", DefaultText: "the current one"},
			&cli.StringFlag{Name: "home", Usage: "take ~ to be `DIR`", DefaultText: "$HOME"},
			&cli.StringFlag{Name: "workspace", Usage: "the project's `DIR`", DefaultText: "the repository around --cwd"},
			policyFileFlag(),
		},
		OnUsageError: func(c *cli.Context, err error, sub bool) error {
			return cli.Exit(usageError(c, err, sub).Error(), checkFailed)
		},
		Action: func(c *cli.Context) error {
			verdict, err := runCheck(c)
			if err != nil {
				return cli.Exit(err.Error(), checkFailed)
			}
			if verdict == rules.Allow {
				return nil
			}
			return cli.Exit("", verdictStatus[verdict])
		},
	}
}

func runCheck(c *cli.Context) (rules.Verdict, error) {
	asked := slices.DeleteFunc([]string{
		"read", "write", "delete", "batch",
	}, func(name string) bool { return !c.IsSet(name) })
	if c.Args().Present() {
		asked = append(asked, "command")
	}
	if len(asked) != 1 || len(c.StringSlice(asked[0])) > 1 {
		return "", errors.New("check takes one 'COMMAND' in quotes, or one of --read, --write, --delete and --batch")
	}
	checker, err := newChecker(c)
	if err != nil {
		return "", err
	}
	kind, input := asked[0], c.Args().First()
	switch {
	case kind == "batch":
		return rules.Allow, checker.Batch(c.App.Reader, c.App.Writer)
	case kind != "command":
		input = c.StringSlice(kind)[0]
	case c.NArg() > 1:
		input, err = lineOf(c.Args().Slice())
		if err != nil {
			return "", err
		}
	}
	answer, err := checker.Check(kind, input)
	if err != nil {
		return "", err
	}
	if c.Bool("json") {
		return answer.Verdict, answer.WriteJSON(c.App.Writer)
	}
	return answer.Verdict, answer.Explain(c.App.Writer)
}

// isLine reports whether check's first operand is a whole line, and not the first word of a command.
func isLine(operand string) bool { return strings.ContainsAny(operand, " \t\n;&|<>()`") }

// lineOf returns the line for a command that was given word by word.
func lineOf(words []string) (string, error) {
	if isLine(words[0]) {
		return "", fmt.Errorf("%q follows a command in quotes; put all of the command in one pair of quotes", words[1])
	}
	if strings.Contains(words[0], "=") {
		words = slices.Insert(words, 0, "env") // or else Join would make a program of the assignment
	}
	return shell.Join(words), nil
}

// ownsRest reports whether the words after check's first operand belong to the
// command that it starts, as in: check git reset --hard. They are check's own
// after a whole line, or if all of them are flags that say how to judge.
func ownsRest(check *cli.Command, operand string, rest []string) bool {
	if isLine(operand) {
		return false
	}
	for len(rest) > 0 {
		name, _, _ := strings.Cut(rest[0], "=")
		if !slices.Contains([]string{"--json", "--cwd", "--home", "--workspace", "--policy"}, name) {
			return true
		}
		if takesValue(check, rest[0]) && len(rest) > 1 {
			rest = rest[1:]
		}
		rest = rest[1:]
	}
	return false
}

func newChecker(c *cli.Context) (*check.Checker, error) {
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	home := c.String("home")
	if home == "" {
		home, err = ownHome()
		if err != nil {
			return nil, err
		}
	}
	home = check.Absolute(home, here, os.Getenv("HOME"))
	cwd := check.Absolute(cmp.Or(c.String("cwd"), here), here, home)
	judge, notices, err := policy.Judge(inheritedString(c, "policy"), chosenProject(c, cwd, here, home), home)
	printNotices(c, notices)
	return &check.Checker{Judge: judge, Cwd: cwd, Home: home}, err
}
