package main

import (
	"github.com/urfave/cli/v2"

	"agentwatch/internal/doctor"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:  "doctor",
		Usage: "try each thing that watching needs of this machine",
		Flags: []cli.Flag{policyFileFlag()},
		After: alsoExpire,
		Action: func(c *cli.Context) error {
			if !doctor.Run(c.App.Writer, doctor.Options{LogDir: logDir(), PolicyFile: c.String("policy")}) {
				return cli.Exit("", 1)
			}
			return nil
		},
	}
}
