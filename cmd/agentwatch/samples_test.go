package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"agentwatch/audit"
)

// The tests in this file check that the samples in docs/ are what the program prints.

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readManual(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile("../../docs/" + page)
	must(t, err)
	return string(text)
}

// wantSample fails unless manual has output as an indented block, with nothing cut from either end.
func wantSample(t *testing.T, manual, output string) {
	t.Helper()
	block := strings.ReplaceAll("\n"+strings.TrimSpace(output), "\n", "\n    ")
	if !strings.Contains(manual, "\n"+block+"\n\n") {
		t.Errorf("the manual should show:%s", block)
	}
}

// printed returns the standard output of the program, whatever its exit status.
func printed(t *testing.T, input []byte, args ...string) string {
	t.Helper()
	program := exec.Command("agentwatch", args...) // which TestMain has put on the PATH
	program.Env = append(os.Environ(), "TZ=UTC")
	program.Stdin = bytes.NewReader(input)
	output, err := program.Output()
	if len(output) == 0 {
		t.Fatalf("agentwatch %q printed nothing: %v", args, err)
	}
	return string(output)
}

// TestTheStoryInTheManual tells the start of a stored log, with the verdict that today's rules give.
func TestTheStoryInTheManual(t *testing.T) {
	var verdict struct {
		Level        audit.Level
		Rule, Reason string
	}
	checked := printed(t, nil, "check", "--json", "--policy", os.DevNull,
		"--home", "/home/dev", "--cwd", "/home/dev/proj", "--read", "/home/dev/proj/.env")
	must(t, json.Unmarshal([]byte(checked), &verdict))

	reader, err := audit.Open("../../audit/testdata/v1/session.jsonl")
	must(t, err)
	defer reader.Close()
	var encoder audit.Encoder
	var log []byte
	for {
		r, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		must(t, err)
		if r.Status == audit.Confirmed {
			r.Level = verdict.Level
			r.Rule, r.Reason = verdict.Rule, verdict.Reason
			r.DecidedBy = "dev (terminal)"
		}
		log = append(encoder.Append(log, r), '\n')
	}
	story := printed(t, log, "log", "--since", "2026-01-01T10:00:04Z", "--until", "2026-01-01T10:00:23Z", "-")
	wantSample(t, readManual(t, "reviewing.md"), story)
}
