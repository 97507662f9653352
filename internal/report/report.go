// Package report makes one self-contained page, or JSON document, of a log.
package report

import (
	"slices"
	"time"

	"agentwatch/audit"
	"agentwatch/internal/review"
)

// A page holds a bounded part of a log, so that it opens at once however long
// the session was. These are the bytes for each part; counts cover everything.
const (
	storyBudget   = 2 << 20
	treeBudget    = 1 << 20
	recordsBudget = 2 << 20 // for each class of record
	rankingLength = 1000
)

// A Report is what a page shows.
type Report struct {
	V         int             `json:"v"`
	Log       string          `json:"log"`
	Integrity audit.Integrity `json:"integrity"`
	// Filtered says that the rest covers only the records that met a filter.
	Filtered bool          `json:"filtered"`
	Summary  *review.Stats `json:"summary"`
	Activity Activity      `json:"activity"`

	Timeline  Excerpt[review.Row]    `json:"timeline"`
	Processes Excerpt[review.Branch] `json:"processes"`
	Records   Excerpt[review.Row]    `json:"records"`
}

// An Excerpt is a list that may have been cut to fit.
type Excerpt[T any] struct {
	Rows    []T `json:"rows"`
	Omitted int `json:"omitted"`
}

// The classes of record, each with its own budget so that a flood of one
// cannot crowd out another.
const (
	severe = iota
	flagged
	commands
	effects
	reads
	classes
)

// A Builder gathers a Report from records.
type Builder struct {
	filter   *audit.Filter
	counter  review.Counter
	story    review.Story
	tree     review.Tree
	activity Activity

	timeline  [2]ends[review.Row] // what was flagged, and the rest
	processes Excerpt[review.Branch]
	treeBytes int
	records   [classes]ends[review.Row]
	sequence  int
}

// NewBuilder returns a Builder for the records that match filter.
func NewBuilder(filter *audit.Filter) *Builder {
	b := &Builder{filter: filter, processes: Excerpt[review.Branch]{Rows: []review.Branch{}}}
	b.story.Tell = func(row review.Row) {
		b.sequence++
		if row.Flagged || row.Type == audit.Gap || row.Type == audit.Session {
			b.timeline[0].add(b.sequence, row, sizeOf(&row), storyBudget)
		} else {
			b.timeline[1].add(b.sequence, row, sizeOf(&row), storyBudget)
		}
	}
	b.tree.Tell = func(branch review.Branch) {
		if b.treeBytes += sizeOf(&branch.Row); b.treeBytes > treeBudget {
			b.processes.Omitted++
		} else {
			b.processes.Rows = append(b.processes.Rows, branch)
		}
	}
	return b
}

// sizeOf estimates the bytes that a row takes in a page.
func sizeOf(row *review.Row) int { return 220 + len(row.Text) + len(row.Reason) }

// Add takes the next record.
func (b *Builder) Add(r *audit.Record) {
	matches := b.filter.Match(r)
	if wanted := matches && review.InTree(r); b.treeBytes <= treeBudget {
		b.tree.Add(r, wanted)
	} else if wanted {
		b.processes.Omitted++
	}
	if !matches {
		b.counter.Skip(r)
		return
	}
	b.counter.Add(r)
	b.story.Add(r)
	b.activity.add(r)
	b.sequence++
	row := review.RowOf(r)
	b.records[classOf(r)].add(b.sequence, row, sizeOf(&row), recordsBudget)
}

func classOf(r *audit.Record) int {
	switch {
	case r.Flagged() && r.Level.Rank() > audit.Warning.Rank(), r.Type == audit.Session, r.Type == audit.Gap:
		return severe
	case r.Flagged():
		return flagged
	case r.Operation == audit.Exec:
		return commands
	case r.Changes() || r.Type == audit.Network:
		return effects
	}
	return reads
}

// Report returns the result for the log at path.
func (b *Builder) Report(path string, integrity audit.Integrity) *Report {
	b.story.Close()
	b.tree.Close()
	return &Report{
		V: 1, Log: path, Integrity: integrity,
		Filtered: b.filter.Searches() || !b.filter.Since.IsZero() || !b.filter.Until.IsZero(),
		Summary:  b.counter.Stats(rankingLength), Activity: b.activity,
		Timeline: merge(b.timeline[:]), Processes: b.processes, Records: merge(b.records[:]),
	}
}

// ends keeps the first and the last items of a list, half a budget of each.
type ends[T any] struct {
	first, last           []numbered[T]
	firstBytes, lastBytes int
	omitted               int
}

type numbered[T any] struct {
	number, size int
	item         T
}

func (e *ends[T]) add(number int, item T, size, budget int) {
	if e.firstBytes < budget/2 {
		e.first, e.firstBytes = append(e.first, numbered[T]{number, size, item}), e.firstBytes+size
		return
	}
	e.last, e.lastBytes = append(e.last, numbered[T]{number, size, item}), e.lastBytes+size
	for e.lastBytes > budget/2 {
		e.lastBytes -= e.last[0].size
		e.last, e.omitted = e.last[1:], e.omitted+1
	}
}

func merge[T any](lists []ends[T]) Excerpt[T] {
	var all []numbered[T]
	excerpt := Excerpt[T]{Rows: []T{}}
	for _, list := range lists {
		all, excerpt.Omitted = slices.Concat(all, list.first, list.last), excerpt.Omitted+list.omitted
	}
	slices.SortFunc(all, func(a, b numbered[T]) int { return a.number - b.number })
	for _, n := range all {
		excerpt.Rows = append(excerpt.Rows, n.item)
	}
	return excerpt
}

const mostBuckets = 160

// Activity counts records in equal stretches of time, which lengthen as the session does.
type Activity struct {
	Start   time.Time     `json:"start,omitzero"`
	Step    time.Duration `json:"step_ns"`
	Buckets []Bucket      `json:"buckets"`
}

// A Bucket is one stretch of time.
type Bucket struct {
	Records int `json:"records"`
	// Worst is the highest level that was flagged.
	Worst audit.Level `json:"worst,omitempty"`
}

func (b *Bucket) absorb(other Bucket) {
	b.Records += other.Records
	if other.Worst.Rank() > b.Worst.Rank() {
		b.Worst = other.Worst
	}
}

func (a *Activity) add(r *audit.Record) {
	if a.Step == 0 {
		a.Start, a.Step = r.Timestamp, 10*time.Millisecond
	}
	offset := max(r.Timestamp.Sub(a.Start), 0)
	for offset/a.Step >= mostBuckets {
		halved := make([]Bucket, (len(a.Buckets)+1)/2)
		for i, bucket := range a.Buckets {
			halved[i/2].absorb(bucket)
		}
		a.Buckets, a.Step = halved, 2*a.Step
	}
	i := int(offset / a.Step)
	a.Buckets = append(a.Buckets, make([]Bucket, max(i+1-len(a.Buckets), 0))...)
	one := Bucket{Records: 1}
	if r.Flagged() {
		one.Worst = r.Level
	}
	a.Buckets[i].absorb(one)
}
