package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/urfave/cli/v2"

	"agentwatch/internal/account"
	"agentwatch/internal/agent"
)

func rootFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "pid", Usage: "watch `PID` and all that it starts; takes several"},
		&cli.StringFlag{Name: "agent", Usage: "find and watch your running `AGENT`: " + strings.Join(agent.Names(), ", ")},
		&cli.BoolFlag{Name: "all", Usage: "watch the whole machine, in audit mode", DisableDefaultText: true},
	}
}

// chooseRoots returns the processes that rootFlags name, which for --all is none.
func chooseRoots(c *cli.Context) ([]int, error) {
	given := slices.DeleteFunc([]string{"pid", "agent", "all"}, func(name string) bool { return !c.IsSet(name) })
	switch {
	case c.NArg() > 0 && !c.IsSet("pid"):
		return nil, cli.Exit(fmt.Sprintf("there is no command %q; see agentwatch --help", c.Args().First()), 2)
	case len(given) != 1:
		return nil, cli.Exit("say what to watch with one of --pid, --agent and --all, "+
			"or start it with: agentwatch run -- COMMAND", 2)
	case c.IsSet("agent"):
		return findAgent(c.String("agent"))
	case c.IsSet("pid"):
		return parsePIDs(append(c.StringSlice("pid"), c.Args().Slice()...))
	default:
		return nil, nil
	}
}

// parsePIDs takes what $(pgrep NAME) gives, quoted or not.
func parsePIDs(args []string) (pids []int, err error) {
	separator := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
	for _, word := range strings.FieldsFunc(strings.Join(args, " "), separator) {
		pid, err := strconv.Atoi(word)
		if err != nil || pid <= 0 {
			return nil, cli.Exit(fmt.Sprintf("--pid: %q is not a process ID; to go by name, use --agent", word), 2)
		}
		pids = append(pids, pid)
	}
	if len(pids) == 0 {
		return nil, cli.Exit("--pid was given no process ID, as when pgrep finds nothing; "+likelyAgents(), 2)
	}
	return pids, nil
}

func findAgent(name string) (pids []int, err error) {
	if agent.Named(name) == nil {
		known := strings.Join(agent.Names(), ", ")
		return nil, cli.Exit(fmt.Sprintf("--agent knows %s, not %q; for any other, use --pid", known, name), 2)
	}
	found, err := agent.Find(account.InvokerUID())
	for _, running := range found {
		if running.Name == name {
			pids = append(pids, running.PID)
		}
	}
	if err == nil && len(pids) == 0 {
		err = fmt.Errorf("you are running no %s; %s", name, likelyAgents())
	}
	return pids, err
}

func likelyAgents() string {
	found, _ := agent.Find(account.InvokerUID()) // the hint does without
	if len(found) == 0 {
		return "no agent of yours is running, so start one first, or use: sudo agentwatch run -- claude"
	}
	var hints []string
	for _, running := range found {
		hints = append(hints, fmt.Sprintf("--pid %d (%s in %s)", running.PID, running.Name, running.Cwd))
	}
	return "likely agents: " + strings.Join(hints, ", ")
}
