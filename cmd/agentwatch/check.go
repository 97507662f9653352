package main

import (
	"cmp"
	"errors"
	"os"
	"slices"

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
		ArgsUsage:   "'COMMAND'",
		Description: "Exits 0 on allow, 1 on ask, 2 on block and 3 on an error.",
		// "help" is a command like any other to judge.
		HideHelpCommand: true,
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "read", Usage: "judge reading `PATH`", KeepSpace: true},
			&cli.StringSliceFlag{Name: "write", Usage: "judge writing `PATH`", KeepSpace: true},
			&cli.StringSliceFlag{Name: "delete", Usage: "judge deleting `PATH`", KeepSpace: true},
			&cli.BoolFlag{Name: "batch", Usage: `answer each input line of {"kind":"command|read|write|delete","input":"..."}`},
			&cli.BoolFlag{Name: "json", Usage: "answer in JSON"},
			&cli.StringFlag{Name: "cwd", Usage: "judge as if in `DIR`", DefaultText: "the current one"},
			&cli.StringFlag{Name: "home", Usage: "take ~ to be `DIR`", DefaultText: "$HOME"},
			&cli.StringFlag{Name: "workspace", Usage: "the project's `DIR`", DefaultText: "--cwd"},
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
	asked := slices.DeleteFunc([]string{"read", "write", "delete", "batch"}, func(name string) bool { return !c.IsSet(name) })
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
		input = shell.Join(c.Args().Slice())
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

func newChecker(c *cli.Context) (*check.Checker, error) {
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	home := c.String("home")
	if home == "" {
		if home, err = ownHome(); err != nil {
			return nil, err
		}
	}
	home = check.Absolute(home, here, os.Getenv("HOME"))
	cwd := check.Absolute(cmp.Or(c.String("cwd"), here), here, home)
	workspace := check.Absolute(cmp.Or(inheritedString(c, "workspace"), cwd), here, home)
	judge, notices, err := policy.Judge(inheritedString(c, "policy"), rules.Places{Home: home, Workspaces: []string{workspace}})
	printNotices(c, notices)
	return &check.Checker{Judge: judge, Cwd: cwd, Home: home}, err
}
