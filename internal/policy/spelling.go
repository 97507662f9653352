package policy

import (
	"fmt"
	"strings"

	"github.com/xrash/smetrics"

	"agentwatch/internal/jsondoc"
	"agentwatch/internal/term"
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
