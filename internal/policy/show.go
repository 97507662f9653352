package policy

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"agentwatch/internal/jsondoc"
	"agentwatch/internal/term"
	"agentwatch/internal/units"
	"agentwatch/rules"
)

// Show lists the entries in force, under the files that they come from.
func (l *Live) Show(w io.Writer) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var out strings.Builder
	for i, s := range l.sources {
		if i > 0 && s.data == nil {
			continue
		}
		fmt.Fprintln(&out, term.Escape(s.path))
		if len(s.entries) == 0 {
			fmt.Fprintln(&out, "  no entries")
		}
		byEffect := func(a, b rules.Entry) int { return cmp.Compare(a.Effect, b.Effect) }
		for _, e := range slices.SortedStableFunc(slices.Values(s.entries), byEffect) {
			fmt.Fprintln(&out, " ", term.Escape(e.String()))
		}
		if s.logCap > 0 {
			fmt.Fprintln(&out, "  a log keeps at most", units.Count(s.logCap, "record"))
		}
	}
	_, err := fmt.Fprintf(w, "%s\nThe built-in rules are always on; agentwatch rules lists them.\n", &out)
	return err
}

// ShowJSON writes the entries in force as one policy file.
func (l *Live) ShowJSON(w io.Writer) error {
	p := l.Policy()
	d := &document{root: &jsondoc.Value{Kind: jsondoc.Object}}
	for _, e := range p.Entries {
		if e.Effect == rules.SetLevel || e.Effect == rules.RaiseLevel {
			e.Level = p.Level(e.Text)
		}
		d.add(e)
	}
	if records := l.MaxLogEntries(); records > 0 {
		d.root.Set(logCapKey, jsondoc.Number, strconv.FormatInt(records, 10))
	}
	data, err := d.format()
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}
