package report

import (
	"slices"

	"agentwatch/internal/review"
)

// An Excerpt is a list that may have been cut to fit.
type Excerpt[T any] struct {
	Rows    []T `json:"rows"`
	Omitted int `json:"omitted"`
}

// sizeOf estimates the bytes that a row takes in a page.
func sizeOf(row *review.Row) int { return 220 + len(row.Text) + len(row.Reason) }

// ends keeps the first and the last rows of a list, half a budget of each.
type ends struct {
	first, last           []*numbered
	firstBytes, lastBytes int
	omitted               int
}

type numbered struct {
	number int
	review.Row
}

func (e *ends) add(number int, row review.Row, budget int) {
	if e.firstBytes < budget/2 {
		e.first = append(e.first, &numbered{number, row})
		e.firstBytes += sizeOf(&row)
		return
	}
	e.last = append(e.last, &numbered{number, row})
	e.lastBytes += sizeOf(&row)
	for e.lastBytes > budget/2 {
		e.lastBytes -= sizeOf(&e.last[0].Row)
		e.last = e.last[1:]
		e.omitted++
	}
}

// merge puts what lists have kept back in one order.
func merge(lists []ends) Excerpt[review.Row] {
	var all []*numbered
	excerpt := Excerpt[review.Row]{Rows: []review.Row{}}
	for _, list := range lists {
		all = slices.Concat(all, list.first, list.last)
		excerpt.Omitted += list.omitted
	}
	slices.SortFunc(all, func(a, b *numbered) int { return a.number - b.number })
	for _, n := range all {
		excerpt.Rows = append(excerpt.Rows, n.Row)
	}
	return excerpt
}
