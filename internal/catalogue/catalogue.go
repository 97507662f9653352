// Package catalogue shows the built-in rules to a person.
package catalogue

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"agentwatch/internal/term"
	"agentwatch/rules"
)

// An Item is a rule as a policy leaves it.
type Item struct {
	ID      string      `json:"id"`
	Level   rules.Level `json:"level"`
	BuiltIn rules.Level `json:"built_in_level"`
	Reason  string      `json:"reason"`
	Safer   string      `json:"safer,omitempty"`
	Match   []string    `json:"match,omitempty"`
	NoMatch []string    `json:"no_match,omitempty"`
}

// Select returns the rules that have one of names as their id or topic, or all
// of them if there are no names.
func Select(policy rules.Policy, names []string) ([]Item, error) {
	var items []Item
	unused := slices.Clone(names)
	for _, r := range rules.Catalogue() {
		topic, _, _ := strings.Cut(r.ID, ".")
		selects := func(name string) bool { return name == r.ID || name == topic }
		if len(names) == 0 || slices.ContainsFunc(names, selects) {
			unused = slices.DeleteFunc(unused, selects)
			items = append(items, Item{r.ID, policy.Level(r.ID), r.Level, r.Reason, r.Safer, r.Match, r.NoMatch})
		}
	}
	if len(unused) > 0 {
		return nil, fmt.Errorf("there is no rule or topic %q; agentwatch rules lists them", unused[0])
	}
	return items, nil
}

// List writes a line for each rule.
func List(w io.Writer, items []Item) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RULE\tLEVEL\tREASON")
	for _, item := range items {
		reason := item.Reason
		if item.Level != item.BuiltIn {
			reason += fmt.Sprintf(" (%s without the policy)", item.BuiltIn)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", item.ID, item.Level, reason)
	}
	return table.Flush()
}

// Describe writes all that is known about each rule.
func Describe(w io.Writer, items []Item) error {
	var out strings.Builder
	rows := func(label string, texts ...string) {
		for _, text := range texts {
			fmt.Fprintf(&out, "  %-8s %s\n", label, term.Escape(text))
			label = ""
		}
	}
	for i, item := range items {
		if i > 0 {
			out.WriteByte('\n')
		}
		fmt.Fprintf(&out, "%s: %s (%s)\n", item.ID, item.Level, item.Level.Verdict())
		if item.Level != item.BuiltIn {
			rows("policy", "changed the level from "+item.BuiltIn.String())
		}
		rows("why", item.Reason)
		if item.Safer != "" {
			rows("safer", item.Safer)
		}
		rows("flags", item.Match...)
		rows("not", item.NoMatch...)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// WriteJSON writes a line of JSON for each rule.
func WriteJSON(w io.Writer, items []Item) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, item := range items {
		if err := encoder.Encode(item); err != nil {
			return err
		}
	}
	return nil
}
