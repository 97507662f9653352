package policy

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/xrash/smetrics"

	"agentwatch/internal/jsondoc"
	"agentwatch/internal/term"
	"agentwatch/rules"
)

// quote shows a file's text in a message, at a length that a person can read.
func quote(text string) string { return `"` + term.Shorten(text, 80) + `"` }

func unknownKey(member *jsondoc.Value, known []string) error {
	if meant, ok := nearest(member.Key, known); ok {
		return member.Fault(fmt.Errorf("unknown key %s; did you mean %q?", quote(member.Key), meant))
	}
	return member.Fault(fmt.Errorf("unknown key %s; the keys are %s", quote(member.Key), strings.Join(known, ", ")))
}

// nearest returns the known key of which key is most likely a misspelling.
func nearest(key string, known []string) (meant string, ok bool) {
	fewest := 3
	for _, candidate := range known {
		if len(key) >= len(candidate)+fewest {
			continue
		}
		if edits := smetrics.WagnerFischer(strings.ToLower(key), strings.ToLower(candidate), 1, 1, 1); edits < fewest {
			meant, fewest = candidate, edits
		}
	}
	return meant, meant != ""
}

// doubtAbout says why an entry is unlikely to mean what its author did, or returns nil.
func doubtAbout(e rules.Entry) error {
	first, _, _ := strings.Cut(e.Text, "/")
	switch {
	case e.Effect == rules.FlagCommand && strings.Contains(e.Text, "\b"):
		return fmt.Errorf(`%q holds a backspace; in JSON, the edge of a word is written \\b`, term.Shorten(e.Text, 80))
	case !e.Effect.TakesPath() || first == "~" || first == "$HOME" || first == "${HOME}":
		return nil
	case unexpanded.MatchString(first):
		return fmt.Errorf("%s is taken as a plain name, since only ~ and $HOME are expanded; write the path in full", quote(first))
	}
	return nil
}

// unexpanded matches a variable, or another user's home directory.
var unexpanded = regexp.MustCompile(`^(\$\{?[A-Z_]+\}?|%[A-Za-z_]+%.*|~[a-z]\w*)$`)
