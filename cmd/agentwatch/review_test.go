package main

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"agentwatch/audit"
)

// TestReviewStories runs stories that begin with the first-format log in logs/,
// as the only session.
func TestReviewStories(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/review",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			logs := filepath.Join(env.WorkDir, "logs")
			env.Setenv("TZ", "UTC")
			env.Setenv("HOME", env.WorkDir)
			env.Setenv(logDirVariable, logs)
			if err := os.CopyFS(logs, os.DirFS("../../audit/testdata/v1")); err != nil {
				return err
			}
			for _, name := range []string{"session.jsonl", "session.jsonl.000001.gz"} {
				if err := os.Chmod(filepath.Join(logs, name), 0o600); err != nil {
					return err
				}
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"session": playSession},
	})
}

// playSession is the monitor's part in a story: session start FILE, session run COMMAND, session stop.
func playSession(ts *testscript.TestScript, _ bool, args []string) {
	if args[0] == "start" {
		w, err := audit.Create(audit.Options{Path: ts.MkAbs(args[1]), Dir: ts.MkAbs("logs"), KeepSecrets: true})
		ts.Check(err)
		w.Write(&audit.Record{Type: audit.Session, Operation: audit.Start})
		storySessions.Store(ts, w)
		return
	}
	stored, _ := storySessions.Load(ts)
	w := stored.(*audit.Writer)
	if args[0] == "run" {
		w.Write(&audit.Record{Type: audit.Command, Operation: audit.Exec, Target: args[1]})
		w.Flush()
		return
	}
	w.Write(&audit.Record{Type: audit.Session, Operation: audit.Stop})
	ts.Setenv("HEAD", w.Head().String())
	ts.Check(w.Close())
}

var storySessions sync.Map
