package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"agentwatch/audit"
	"agentwatch/internal/hook"
	"agentwatch/internal/policy"
	"agentwatch/internal/term"
)

// hookBlocks is the only status on which Claude Code does not run the tool.
const hookBlocks = 2

func hookCommand() *cli.Command {
	settingsFlag := func() cli.Flag {
		return &cli.StringFlag{
			Name: "settings", Usage: "Claude Code's settings `FILE`", DefaultText: "~/.claude/settings.json",
		}
	}
	logFlag := func() cli.Flag {
		return &cli.StringFlag{Name: "log", Usage: "log to `FILE`", DefaultText: "~/.local/state/agentwatch/hook.jsonl"}
	}
	return &cli.Command{
		Name:  "hook",
		Usage: "judge Claude Code's tool calls before they run, without root",
		Flags: []cli.Flag{policyFileFlag(), logFlag()},
		Action: func(c *cli.Context) error {
			if err := answerHook(c); err != nil {
				return cli.Exit(err.Error(), hookBlocks)
			}
			return nil
		},
		Subcommands: []*cli.Command{
			{
				Name: "install", Usage: "add the hook to Claude Code's settings",
				Flags: []cli.Flag{settingsFlag(), policyFileFlag(), logFlag()}, Action: installHook,
			},
			{Name: "uninstall", Usage: "take the hook out again", Flags: []cli.Flag{settingsFlag()}, Action: uninstallHook},
		},
	}
}

func answerHook(c *cli.Context) error {
	if c.Args().Present() {
		return fmt.Errorf("unknown command %q; see agentwatch hook --help", c.Args().First())
	}
	home, err := ownHome()
	if err != nil {
		return err
	}
	// Without a state directory the call is still answered, and the hook says that it could not log.
	log, _ := audit.HookLog()
	return hook.Hook{
		Home:       home,
		Dir:        os.Getenv("CLAUDE_PROJECT_DIR"),
		PolicyFile: inheritedString(c, "policy"),
		Log:        cmp.Or(inheritedString(c, "log"), log),
	}.Answer(c.App.Reader, c.App.Writer, c.App.ErrWriter)
}

func hookSettings(c *cli.Context) (hook.Settings, error) {
	home, err := ownHome()
	if err != nil {
		return hook.Settings{}, err
	}
	program, err := os.Executable()
	return hook.Settings{Path: cmp.Or(c.String("settings"), hook.UserSettings(home)), Program: program}, err
}

var installMessages = map[hook.Outcome]string{
	hook.Unchanged: "The hook is already in %s.\n",
	hook.Added:     "Added the hook to %s. It applies from Claude Code's next start.\n",
	hook.Updated:   "Updated the hook in %s. The change applies from Claude Code's next start.\n",
}

func installHook(c *cli.Context) error {
	settings, err := hookSettings(c)
	if err != nil {
		return err
	}
	// A hook whose policy cannot be read would block every call.
	if _, err := policy.Load(policy.Sources{File: inheritedString(c, "policy")}); err != nil {
		return err
	}
	var flags []string
	for _, name := range []string{"policy", "log"} {
		if path := inheritedString(c, name); path != "" {
			path, err = filepath.Abs(path)
			if err != nil {
				return err
			}
			flags = append(flags, "--"+name, path)
		}
	}
	outcome, command, err := settings.Install(flags...)
	if err != nil {
		return err
	}
	fmt.Fprintf(c.App.Writer, installMessages[outcome], term.Escape(settings.Path))
	fmt.Fprintln(c.App.Writer, "It runs:", term.Escape(command))
	fmt.Fprintln(c.App.Writer, "If that fails, Claude Code refuses the call, "+
		"so run hook uninstall before you remove agentwatch.")
	fmt.Fprintln(c.App.Writer, "Confirm mode would ask the same questions again, "+
		"so beside the hook use --mode audit or guard.")
	return nil
}

func uninstallHook(c *cli.Context) error {
	settings, err := hookSettings(c)
	if err != nil {
		return err
	}
	changed, err := settings.Uninstall()
	if err != nil {
		return err
	}
	outcome := "The hook is not in %s.\n"
	if changed {
		outcome = "Removed the hook from %s.\n"
	}
	fmt.Fprintf(c.App.Writer, outcome, term.Escape(settings.Path))
	return nil
}
