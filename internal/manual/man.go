// Package manual derives the man page and shell completions from the
// definitions of the commands, so that neither can fall behind them.
package manual

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

// An Entry is a term and what it means.
type Entry struct{ Term, Text string }

// A Section is a list for the end of the man page, such as FILES.
type Section struct {
	Title   string
	Entries []Entry
}

// Page returns app's man page, in roff.
func Page(app *cli.App, closing ...Section) string {
	var p page
	fmt.Fprintf(&p, ".TH %s 1 \"\" \"%s %s\"\n.nh\n.ad l\n", strings.ToUpper(app.Name), app.Name, roff(app.Version))
	fmt.Fprintf(&p, ".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n", app.Name, roff(app.Usage))
	p.verbatim(cmp.Or(app.UsageText, app.Name+" [OPTION]... [COMMAND]"))
	if app.Description != "" {
		p.WriteString(".SH DESCRIPTION\n")
		p.prose(app.Description)
	}
	p.WriteString(".SH OPTIONS\n")
	p.flags(app.VisibleFlags())
	p.WriteString(".SH COMMANDS\n")
	p.commands(app.Name, app.VisibleCommands())
	for _, section := range closing {
		fmt.Fprintf(&p, ".SH %s\n", section.Title)
		for _, e := range section.Entries {
			p.entry(e)
		}
	}
	return p.String()
}

type page struct{ strings.Builder }

func (p *page) commands(parent string, commands []*cli.Command) {
	for _, command := range commands {
		if command.Name == "help" {
			continue
		}
		name := parent + " " + command.Name
		fmt.Fprintf(p, ".SS %s\n", roff(strings.TrimSpace(name+" "+command.ArgsUsage)))
		p.prose(command.Usage)
		if command.UsageText != "" {
			p.verbatim(command.UsageText)
		}
		p.prose(command.Description)
		p.flags(command.VisibleFlags())
		p.commands(name, command.VisibleCommands())
	}
}

// prose fills paragraphs, except those with indented lines, which are tables or examples.
func (p *page) prose(text string) {
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		switch {
		case strings.Contains("\n"+paragraph, "\n "):
			p.verbatim(paragraph)
		case paragraph != "":
			fmt.Fprintf(p, ".PP\n%s\n", roff(paragraph))
		}
	}
}

func (p *page) verbatim(text string) { fmt.Fprintf(p, ".PP\n.nf\n%s\n.fi\n", roff(text)) }

func (p *page) entry(e Entry) { fmt.Fprintf(p, ".TP\n\\fB%s\\fR\n%s\n", roff(e.Term), roff(e.Text)) }

func (p *page) flags(flags []cli.Flag) {
	for _, flag := range flags {
		p.entry(flagEntry(flag))
	}
}

// flagEntry splits a flag's line of --help, which has its placeholder and default.
func flagEntry(flag cli.Flag) Entry {
	term, text, _ := strings.Cut(flag.String(), "\t")
	return Entry{term, strings.TrimSuffix(text, " (default: false)")}
}

// These keep their ASCII shapes, so that an example can be pasted into a shell.
var roffEscapes = strings.NewReplacer(
	`\`, `\e`,
	"-", `\-`,
	"'", `\(aq`,
	`"`, `\(dq`,
	"`", `\(ga`,
	"~", `\(ti`,
	"\n.", "\n\\&.",
)

// roff makes text literal. A line that starts with a dot would be a request.
func roff(text string) string { return roffEscapes.Replace("\n" + strings.TrimRight(text, "\n"))[1:] }
