package main

import (
	"github.com/urfave/cli/v2"

	"agentwatch/internal/catalogue"
)

func rulesCommand() *cli.Command {
	return &cli.Command{
		Name:      "rules",
		Usage:     "list the built-in rules, or explain some with their examples",
		ArgsUsage: "[RULE | TOPIC]...",
		Flags:     []cli.Flag{&cli.BoolFlag{Name: "json", Usage: "print a line of JSON for each rule"}, policyFileFlag()},
		Action: func(c *cli.Context) error {
			live, err := loadPolicyHere(c)
			if err != nil {
				return err
			}
			items, err := catalogue.Select(live.Policy(), c.Args().Slice())
			switch {
			case err != nil:
				return err
			case c.Bool("json"):
				return catalogue.WriteJSON(c.App.Writer, items)
			case c.Args().Present():
				return catalogue.Describe(c.App.Writer, items)
			}
			return catalogue.List(c.App.Writer, items)
		},
	}
}
