package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"agentwatch/audit"
	"agentwatch/internal/forward"
	"agentwatch/internal/units"
)

// logDirVariable moves the default directory, for watching and reviewing alike.
const logDirVariable = "AGENTWATCH_LOG_DIR"

// logFlags are the flags that say where a session's records and alerts go.
func logFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{
			Name:        "log",
			Usage:       "write the log to `FILE`",
			DefaultText: "a new file in " + audit.DefaultDir,
			TakesFile:   true,
		},
		&cli.StringFlag{
			Name:        "log-rotate-size",
			Usage:       "compress the log in segments of `SIZE`",
			DefaultText: units.Size(audit.DefaultRotateSize),
		},
		&cli.StringFlag{Name: "log-max-size", Usage: "remove the oldest records beyond `SIZE`, such as 2G"},
		&cli.StringFlag{Name: "log-max-age", Usage: "remove records older than `AGE`, such as 30d"},
		&cli.Int64Flag{
			Name:        "log-max-entries",
			Usage:       "remove the oldest records beyond `N`",
			DefaultText: "the policy's maxLogEntries",
		},
		&cli.BoolFlag{Name: "no-redact", Usage: "keep secrets in the log file", DisableDefaultText: true},
		&cli.BoolFlag{Name: "syslog", Usage: "send alerts to syslog", DisableDefaultText: true},
		&cli.StringFlag{
			Name:        "syslog-socket",
			Usage:       "reach syslog at `PATH`",
			DefaultText: "/dev/log",
			EnvVars:     []string{"AGENTWATCH_SYSLOG_SOCKET"},
			TakesFile:   true,
		},
		&cli.StringFlag{
			Name:      "webhook-file",
			Usage:     "post alerts to the URL in `FILE`, as JSON that Slack accepts",
			TakesFile: true,
		},
		&cli.StringFlag{
			Name:    "webhook",
			Usage:   "the same for a `URL` that is no secret, since the agent can read this flag",
			EnvVars: []string{forward.WebhookVariable},
		},
	}
}

// logOptions reads logFlags. The caller adds Reader and Warn, and the policy's
// cap if Limits.MaxEntries is zero.
func logOptions(c *cli.Context) (options audit.Options, err error) {
	options = audit.Options{Path: c.String("log"), Dir: logDir(), KeepSecrets: c.Bool("no-redact")}
	limits := &options.Limits
	var errs [3]error
	limits.RotateSize, errs[0] = parseFlag(c, "log-rotate-size", units.ParseSize)
	limits.MaxSize, errs[1] = parseFlag(c, "log-max-size", units.ParseSize)
	limits.MaxAge, errs[2] = parseFlag(c, "log-max-age", units.ParseAge)
	if err := cmp.Or(errs[:]...); err != nil {
		return options, err
	}
	limits.MaxEntries = c.Int64("log-max-entries")
	if limits.MaxEntries < 0 {
		return options, cli.Exit("--log-max-entries cannot be negative", 2)
	}
	return options, nil
}

// forwardOptions reads logFlags. The caller adds Warn.
func forwardOptions(c *cli.Context) forward.Options {
	return forward.Options{
		Syslog: c.Bool("syslog"), SyslogSocket: c.String("syslog-socket"),
		Webhook: c.String("webhook"), WebhookFile: c.String("webhook-file"),
	}
}

func logDir() string { return cmp.Or(os.Getenv(logDirVariable), audit.DefaultDir) }

// parseFlag returns the zero value for a flag that was not given.
func parseFlag[T any](c *cli.Context, name string, parse func(string) (T, error)) (value T, err error) {
	if !c.IsSet(name) {
		return value, nil
	}
	value, err = parse(c.String(name))
	if err != nil {
		return value, cli.Exit(fmt.Sprintf("--%s: %v", name, err), 2)
	}
	return value, nil
}
