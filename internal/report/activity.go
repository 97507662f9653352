package report

import (
	"time"

	"agentwatch/audit"
)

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
