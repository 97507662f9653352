// Package check judges commands and paths that are only written down, and
// explains each verdict.
package check

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"agentwatch/internal/term"
	"agentwatch/rules"
)

// A Checker judges for one user in one directory.
type Checker struct {
	Judge     *rules.Judge
	Cwd, Home string
}

var kinds = map[string]rules.Kind{"command": rules.Line, "read": rules.Read, "write": rules.Write, "delete": rules.Delete}

// Check judges input as a "command", or as a path to "read", "write" or "delete".
func (c *Checker) Check(kind, input string) (Answer, error) {
	actionKind, known := kinds[kind]
	action := rules.Action{Kind: actionKind, Cwd: c.Cwd}
	switch {
	case !known:
		return Answer{}, fmt.Errorf("unknown kind %q: want command, read, write or delete", term.Shorten(kind, 40))
	case action.Kind == rules.Line:
		action.Line = input
	case input == "":
		return Answer{}, errors.New("the path is empty")
	default:
		action.Path = Absolute(input, c.Cwd, c.Home)
	}
	return answer(c.Judge.Judge(&action)), nil
}

// Absolute returns the clean path that a person in cwd means by path.
func Absolute(path, cwd, home string) string {
	switch first, rest, _ := strings.Cut(path, "/"); first {
	case "":
		return filepath.Clean(path)
	case "~":
		return filepath.Join(home, rest)
	}
	return filepath.Join(cwd, path)
}

// An Answer is a verdict and its grounds.
type Answer struct {
	Verdict rules.Verdict `json:"verdict"`
	Level   rules.Level   `json:"level"`
	Rule    string        `json:"rule"`
	Reason  string        `json:"reason"`
	Safer   string        `json:"safer,omitempty"`
	Pattern string        `json:"pattern,omitempty"`
	Exempt  bool          `json:"exempt,omitempty"`
	Paths   []string      `json:"paths,omitempty"`
	Others  []Answer      `json:"others,omitempty"`
	// Error says why a line of a batch could not be judged.
	Error string `json:"error,omitempty"`
}

func answer(f rules.Finding) Answer {
	a := Answer{
		Verdict: f.Verdict(), Level: f.Level, Rule: f.Rule, Reason: f.Reason,
		Safer: f.Safer, Pattern: f.Pattern, Exempt: f.Exempt, Paths: f.Paths,
	}
	for _, other := range f.Others {
		a.Others = append(a.Others, answer(other))
	}
	return a
}

// WriteJSON writes the answer as one line.
func (a *Answer) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(a)
}

const (
	shownPaths  = 5
	shownOthers = 10
	shownRunes  = 300
)

// Explain writes the answer for a person.
func (a *Answer) Explain(w io.Writer) error {
	if a.Level == rules.Safe {
		_, err := fmt.Fprintf(w, "%s: safe, no rule matches\n", a.Verdict)
		return err
	}
	var out strings.Builder
	row := func(label, text string) {
		if text != "" {
			fmt.Fprintf(&out, "  %-8s %s\n", label, term.Escape(term.Shorten(text, shownRunes)))
		}
	}
	fmt.Fprintf(&out, "%s: %s\n", a.Verdict, a.heading())
	row("why", a.Reason)
	for _, path := range a.Paths[:min(len(a.Paths), shownPaths)] {
		row("touches", path)
	}
	if more := len(a.Paths) - shownPaths; more > 0 {
		row("touches", fmt.Sprintf("%d more", more))
	}
	row("policy", a.Pattern)
	if !a.Exempt {
		row("safer", a.Safer)
	}
	for _, other := range a.Others[:min(len(a.Others), shownOthers)] {
		row("also", other.heading()+": "+other.Reason)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func (a *Answer) heading() string {
	if a.Exempt {
		return fmt.Sprintf("%s (%s), but allowlisted", a.Level, a.Rule)
	}
	return fmt.Sprintf("%s (%s)", a.Level, a.Rule)
}
