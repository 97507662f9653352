package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"agentwatch/audit"
	"agentwatch/internal/account"
	"agentwatch/internal/review"
	"agentwatch/internal/term"
	"agentwatch/internal/units"
)

func clearCommand() *cli.Command {
	return &cli.Command{
		Name:      "clear",
		Usage:     "empty finished logs, leaving a trace",
		ArgsUsage: "[FILE]",
		Description: "Each log is left with one record that says who cleared it, when, and how much. " +
			"A session's log needs sudo.",
		Flags: append(sourceFlags(),
			switchFlag("all", "clear every finished session"),
			&cli.StringFlag{
				Name:  "older-than",
				Usage: "clear every session that ended more than `AGE` ago, such as 30d",
			},
			switchFlag("yes", "do not ask", "y"),
		),
		HideHelpCommand: true,
		Action:          clearLogs,
		After:           alsoExpire,
	}
}

func clearLogs(c *cli.Context) error {
	logs, err := logsToClear(c)
	if err != nil {
		return err
	}
	if len(logs) == 0 {
		fmt.Fprintln(c.App.Writer, "Nothing to clear.")
		return nil
	}
	if !c.Bool("yes") {
		printer := &review.Printer{Out: bufio.NewWriter(os.Stderr)}
		printer.Listings(logs)
		fmt.Fprintf(printer.Out, "Remove every record of %s, for good? [y/N] ", units.Count(len(logs), "log"))
		printer.Out.Flush()
		answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is a no
		if !isYes(answer) {
			return errors.New("nothing was cleared; answer y, or pass --yes")
		}
	}
	var failure error
	for _, log := range logs {
		if removed, err := audit.Clear(log.Path, account.InvokerUID()); err != nil {
			fmt.Fprintln(os.Stderr, "agentwatch:", term.Escape(err.Error()))
			failure = cli.Exit("", 1)
		} else {
			fmt.Fprintf(c.App.Writer, "Cleared %s from %s\n", units.Count(removed, "record"), term.Escape(log.Path))
		}
	}
	return failure
}

func logsToClear(c *cli.Context) ([]review.Listing, error) {
	age, err := parseFlag(c, "older-than", units.ParseAge)
	if err != nil {
		return nil, err
	}
	many, choose := c.Bool("all") || age > 0, chosenLog
	if many {
		choose = namedLog
	}
	named, err := choose(c)
	if err != nil {
		return nil, err
	}
	namesFile := c.IsSet("log") && !isDirectory(c.String("log"))
	choosesOtherwise := many || namesFile || c.Bool("hook") || c.NArg() > 0
	if c.IsSet("session") && choosesOtherwise {
		return nil, cli.Exit("clear empties whole logs, so give --session alone", 2)
	}
	logs, err := availableLogs(cmp.Or(named, logDir()))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(review.List(logs), func(l review.Listing) bool {
		spared := many && (l.Running || time.Since(l.Changed) < age)
		return l.Cleared || spared
	}), nil
}
