package main

import (
	"encoding/json"
	"io"
	"math"
	"slices"

	"github.com/urfave/cli/v2"

	"agentwatch/audit"
	"agentwatch/internal/review"
)

func statsCommand() *cli.Command {
	return &cli.Command{
		Name:      "stats",
		Usage:     "sum up a session",
		ArgsUsage: "[FILE]",
		Flags: slices.Concat(sourceFlags(), []cli.Flag{
			switchFlag("json", "print one JSON object"),
			&cli.UintFlag{Name: "top", Usage: "show `N` lines of each list", Value: 10},
		}, filterFlags()),
		HideHelpCommand: true,
		Action:          showStats,
	}
}

func showStats(c *cli.Context) error {
	filter, err := filterOf(c)
	if err != nil {
		return err
	}
	scanner, err := openLog(c)
	if err != nil {
		return err
	}
	defer scanner.Reader.Close()
	var counter review.Counter
	err = scanner.Scan(func(r *audit.Record, _ []byte) {
		if filter.Match(r) {
			counter.Add(r)
		} else {
			counter.Skip(r)
		}
	})
	if err != nil {
		return err
	}
	top := int(min(c.Uint("top"), math.MaxInt32))
	if c.Bool("json") {
		return printIndented(c.App.Writer, counter.Stats(top))
	}
	printer := newPrinter()
	printer.Stats(counter.Stats(top), top)
	return printer.Out.Flush()
}

func printIndented[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
