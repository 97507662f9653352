package main

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"agentwatch/internal/check"
	"agentwatch/internal/policy"
	"agentwatch/internal/term"
)

func policyFileFlag() cli.Flag {
	return &cli.StringFlag{Name: "policy", Usage: "use the policy in `FILE`", DefaultText: policy.SystemFile}
}

// inheritedString returns a flag that may be given before a subcommand or after it.
func inheritedString(c *cli.Context, name string) string {
	for _, level := range c.Lineage() {
		if level.Command == nil || !slices.Contains(level.LocalFlagNames(), name) {
			continue
		}
		if list := level.StringSlice(name); len(list) > 0 {
			return list[0]
		}
		return level.String(name)
	}
	return ""
}

// chosenProject returns --workspace as it was typed in the directory here, or
// else the project around dir.
func chosenProject(c *cli.Context, dir, here, home string) policy.Project {
	if given := inheritedString(c, "workspace"); given != "" {
		return policy.ProjectAt(check.Absolute(given, here, home))
	}
	return policy.ProjectAround(dir, home)
}

// projectHere is chosenProject for the current directory.
func projectHere(c *cli.Context) (policy.Project, error) {
	here, err := os.Getwd()
	if err != nil {
		return policy.Project{}, err
	}
	home, err := ownHome()
	return chosenProject(c, here, here, home), err
}

func loadPolicyHere(c *cli.Context) (*policy.Live, error) {
	project, err := projectHere(c)
	if err != nil {
		return nil, err
	}
	live, err := policy.Load(project.Sources(inheritedString(c, "policy"), os.Getuid()))
	if err != nil {
		return nil, err
	}
	printNotices(c, live.Notices())
	return live, nil
}

func printNotices(c *cli.Context, notices []error) {
	for _, notice := range notices {
		fmt.Fprintln(c.App.ErrWriter, "agentwatch:", term.Escape(notice.Error()))
	}
}

// ownHome returns what ~ means to a shell started by the calling user.
func ownHome() (string, error) {
	if home := os.Getenv("HOME"); home != "" {
		return filepath.Abs(home)
	}
	me, err := user.Current()
	if err != nil {
		return "", fmt.Errorf("set HOME: %w", err)
	}
	return me.HomeDir, nil
}
