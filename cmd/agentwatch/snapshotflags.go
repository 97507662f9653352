package main

import (
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"agentwatch/internal/snapshot"
)

func storeFlag() cli.Flag {
	return &cli.StringFlag{
		Name:    "store",
		Usage:   "keep snapshots in `DIR`",
		Value:   snapshot.DefaultDir,
		EnvVars: []string{"AGENTWATCH_STORE"},
	}
}

func snapshotFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "no-snapshots", Usage: "keep no copies of files, so that nothing can be undone"},
		&cli.StringFlag{
			Name:  "snapshot-limit",
			Usage: "let snapshots take up to `SIZE`, such as 500M",
			Value: fmt.Sprintf("%dG", snapshot.DefaultLimit>>30),
		},
		storeFlag(),
	}
}

// snapshotOptions returns the options that flags set, and whether snapshots are wanted.
func snapshotOptions(c *cli.Context) (options snapshot.Options, wanted bool, err error) {
	limit, err := parseSize(c.String("snapshot-limit"))
	if err != nil {
		return options, false, cli.Exit("--snapshot-limit: "+err.Error(), 2)
	}
	return snapshot.Options{Dir: storeDir(c), Limit: limit, Invoker: os.Getenv("SUDO_UID")}, !c.Bool("no-snapshots"), nil
}

// storeDir treats an empty AGENTWATCH_STORE as unset.
func storeDir(c *cli.Context) string {
	if dir := c.String("store"); dir != "" {
		return dir
	}
	return snapshot.DefaultDir
}

// parseSize reads a number of bytes. K, M, G and T are powers of 1024.
func parseSize(text string) (int64, error) {
	number := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(text), "B"), "I")
	unit := 1.0
	for i, suffix := range []string{"K", "M", "G", "T"} {
		if rest, ok := strings.CutSuffix(number, suffix); ok {
			number, unit = rest, math.Pow(1024, float64(i+1))
			break
		}
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if size := n * unit; err == nil && size >= 1 && size < math.MaxInt64 {
		return int64(size), nil
	}
	return 0, fmt.Errorf("%q is not a size such as 500M or 2G", text)
}
