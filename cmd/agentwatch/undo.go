package main

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"agentwatch/internal/snapshot/store"
	"agentwatch/internal/snapshot/undo"
	"agentwatch/internal/term"
)

func undoCommand() *cli.Command {
	return &cli.Command{
		Name:      "undo",
		Usage:     "put back the files that the agent's latest command changed",
		ArgsUsage: "[ID]",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "list", Usage: "show what can be undone"},
			&cli.BoolFlag{Name: "all", Usage: "undo the whole of the latest session"},
			&cli.BoolFlag{Name: "dry-run", Usage: "show the plan and change nothing"},
			&cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "do not ask"},
			storeFlag(),
		},
		Action: runUndo,
	}
}

func runUndo(c *cli.Context) error {
	if c.NArg() > 1 || c.NArg() == 1 && c.Bool("all") {
		return cli.Exit("undo takes one ID, or --all", 2)
	}
	// What an undo replaces is saved whatever the size limit.
	snapshots, err := store.Open(storeDir(c), math.MaxInt64)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return noHistory(c)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w; try sudo agentwatch undo", err)
	case err != nil:
		return err
	}
	defer snapshots.Close()
	if !c.Bool("list") && !c.Bool("dry-run") {
		unlock, err := snapshots.LockUndo()
		if err != nil {
			return err
		}
		defer unlock()
	}

	history, err := undo.Load(snapshots, os.Getenv("SUDO_UID"))
	if err != nil {
		return err
	}
	for _, problem := range history.Problems {
		fmt.Fprintln(c.App.ErrWriter, "agentwatch:", term.Escape(problem.Error()))
	}
	if len(history.Entries) == 0 && c.NArg() == 0 {
		return noHistory(c)
	}
	entries, err := chooseEntries(c, history)
	switch {
	case err != nil:
		return err
	case c.Bool("list"):
		undo.List(c.App.Writer, entries, c.NArg() > 0)
		return nil
	case c.Bool("dry-run"):
		undo.NewPlan(snapshots, entries).Show(c.App.Writer, true)
		return nil
	}
	return undo.NewPlan(snapshots, entries).Run(c.App.Writer, func(question string) error { return confirmUndo(c, question) })
}

func noHistory(c *cli.Context) error {
	message := fmt.Sprintf("no changes are recorded in %s; snapshots are taken in every --mode but audit", storeDir(c))
	if c.Bool("list") {
		return cli.Exit(message, 0)
	}
	return errors.New(message)
}

func chooseEntries(c *cli.Context, history *undo.History) ([]*undo.Entry, error) {
	switch {
	case c.NArg() == 1:
		return history.Find(c.Args().First())
	case c.Bool("all"):
		return history.LatestSession()
	case c.Bool("list"):
		return history.Entries, nil
	}
	return history.Latest()
}

func confirmUndo(c *cli.Context, question string) error {
	if c.Bool("yes") {
		return nil
	}
	fmt.Fprintf(c.App.ErrWriter, "%s [y/N] ", question)
	answer, err := bufio.NewReader(c.App.Reader).ReadString('\n')
	if err != nil {
		fmt.Fprintln(c.App.ErrWriter)
	}
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errors.New("nothing was changed; answer y, or pass --yes")
	}
	return nil
}
