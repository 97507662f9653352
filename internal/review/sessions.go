package review

import (
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"agentwatch/audit"
	"agentwatch/internal/term"
	"agentwatch/internal/units"
)

// A Listing describes a log by its first record, which takes no time however long the log is.
type Listing struct {
	SessionInfo
	Started time.Time `json:"started"`
	Changed time.Time `json:"changed"`
	Running bool      `json:"running"`
	Cleared bool      `json:"cleared"`
	Size    int64     `json:"size"`
	Path    string    `json:"path"`
}

// List describes logs. One whose first record cannot be read has no ID.
func List(logs []audit.Log) []Listing {
	listings := make([]Listing, len(logs))
	for i, log := range logs {
		listings[i] = Listing{Started: log.Changed, Changed: log.Changed, Running: log.Running, Size: log.Size, Path: log.Path}
		if r, alone, err := firstRecord(log.Path); err == nil {
			var counter Counter
			counter.Add(&r)
			listings[i].SessionInfo, listings[i].Started = counter.stats.Sessions[0], r.Timestamp
			listings[i].Cleared = alone && r.Operation == audit.Removed
		}
	}
	return listings
}

func firstRecord(path string) (first audit.Record, alone bool, err error) {
	reader, err := audit.Open(path)
	if err != nil {
		return first, false, err
	}
	defer reader.Close()
	r, err := reader.Next()
	if err != nil {
		return first, false, err
	}
	first = *r
	_, err = reader.Next()
	return first, errors.Is(err, io.EOF), nil
}

// Listings writes a table of logs.
func (p *Printer) Listings(listings []Listing) {
	table := tabwriter.NewWriter(p.Out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SESSION\tSTARTED\tLENGTH\tMODE\tSIZE\tWORKSPACE\tLOG")
	for _, l := range listings {
		length := max(l.Changed.Sub(l.Started), 0).Round(time.Second).String()
		if l.Running {
			length = "running"
		} else if l.Cleared {
			length = "cleared"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", oneLine(l.ID), l.Started.Local().Format(time.DateTime), length,
			oneLine(l.Mode), units.Size(l.Size), oneLine(l.Workspaces), term.Escape(l.Path))
	}
	table.Flush()
}
