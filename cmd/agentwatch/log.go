package main

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"agentwatch/internal/review"
)

func logCommand() *cli.Command {
	return &cli.Command{
		Name:      "log",
		Usage:     "tell what the agent did",
		ArgsUsage: "[FILE]",
		Description: "Shows the commands as the model wrote them, the files changed, connections and alerts.\n" +
			"With --all, --json or any filter but time, it draws on every record, reads included.",
		Flags: slices.Concat(sourceFlags(), []cli.Flag{
			switchFlag("all", "show every record", "a"),
			switchFlag("tree", "arrange by process"),
			switchFlag("json", "print records as JSON Lines"),
			switchFlag("follow", "keep reading until the session ends", "f"),
			&cli.UintFlag{
				Name:        "last",
				Aliases:     []string{"n"},
				Usage:       "show only the last `N` lines",
				DefaultText: "all",
			},
			switchFlag("sessions", "list past sessions", "list"),
		}, filterFlags()),
		HideHelpCommand: true,
		Action:          showLog,
	}
}

func showLog(c *cli.Context) error {
	printer := newPrinter()
	if c.Bool("sessions") {
		return cmp.Or(listSessions(c, printer), printer.Out.Flush())
	}
	view, err := viewOf(c, printer)
	if err != nil {
		return err
	}
	scanner, err := openLog(c)
	if err != nil {
		return err
	}
	defer scanner.Reader.Close()
	if isTerminal(os.Stdout) && !c.IsSet("last") {
		scanner.Progress = nil // it would land in the middle of the output
	}
	if c.Bool("follow") {
		err = scanner.Follow(view.Add, func() error {
			view.CatchUp()
			return printer.Out.Flush()
		})
	} else {
		err = scanner.Scan(view.Add)
	}
	view.Close()
	return cmp.Or(err, printer.Out.Flush())
}

func viewOf(c *cli.Context, printer *review.Printer) (review.View, error) {
	filter, err := filterOf(c)
	if err != nil {
		return nil, err
	}
	last := -1
	if c.IsSet("last") {
		last = int(c.Uint("last"))
	}
	switch {
	case c.Bool("tree") && (c.Bool("json") || c.Bool("follow") || last >= 0):
		return nil, cli.Exit("--tree does not go with --json, --follow or --last; "+
			"narrow it with --since, or use report --format json", 2)
	case c.Bool("tree"):
		return review.TreeView(printer, filter, c.Bool("all")), nil
	case c.Bool("json"):
		return review.JSONView(printer.Out, filter, last), nil
	case c.Bool("all") || filter.Searches():
		printer.Detailed = true
		return review.ListView(printer, filter, last), nil
	}
	return review.StoryView(printer, filter, last), nil
}

func listSessions(c *cli.Context, printer *review.Printer) error {
	named, err := namedLog(c)
	if err != nil {
		return err
	}
	logs, err := availableLogs(named)
	if err != nil {
		return err
	}
	if c.IsSet("last") {
		logs = logs[len(logs)-int(min(c.Uint("last"), uint(len(logs)))):]
	}
	if !c.Bool("json") {
		printer.Listings(review.List(logs))
		return nil
	}
	for _, listing := range review.List(logs) {
		if err := json.NewEncoder(printer.Out).Encode(listing); err != nil {
			return err
		}
	}
	return nil
}
