package review

import (
	"fmt"

	"agentwatch/audit"
)

// treeBudget bounds the bytes that a Tree holds. A larger tree is told in parts,
// and a process from an earlier part appears by its number.
const (
	treeBudget   = 16 << 20
	nodeOverhead = 400
)

// A Branch is one row of a process tree, in the order of a walk from the top.
type Branch struct {
	Row
	Depth int `json:"depth"`
	// Last marks the last child of its parent.
	Last bool `json:"-"`
}

// A Tree arranges commands under the processes that started them.
type Tree struct {
	// Tell is given each branch, in order.
	Tell func(Branch)

	top     node
	byPID   map[int]*node
	actions map[int]*node
	bytes   int
}

type node struct {
	row      Row
	parent   *node
	children []*node
	shown    bool
}

// Add takes the next record. The tree shows those that are wanted, under the
// processes that lead to them.
func (t *Tree) Add(r *audit.Record, wanted bool) {
	if t.bytes > treeBudget || r.Operation == audit.Start {
		t.Close()
	}
	if t.byPID == nil {
		t.byPID, t.actions = map[int]*node{}, map[int]*node{}
	}
	var added *node
	switch {
	case r.Operation == audit.Exit:
		if n := t.byPID[r.PID]; n != nil && r.ExitCode != nil && *r.ExitCode != 0 {
			n.row.Note = label(noteOf(r))
		}
		delete(t.byPID, r.PID) // the number may be used again
	case r.Operation == audit.Exec && r.Error == "":
		added = t.attach(t.ownerOf(r), RowOf(r))
		t.byPID[r.PID] = added
		if r.Action != 0 && (t.actions[r.Action] == nil || r.Line != "") {
			t.actions[r.Action] = added
		}
	case !wanted || r.Type == audit.Session:
	case r.Type == audit.Gap:
		added = t.attach(&t.top, RowOf(r))
	default:
		added = t.attach(t.ownerOf(r), RowOf(r))
	}
	for ; wanted && added != nil && !added.shown; added = added.parent {
		added.shown = true
	}
}

// ownerOf finds the program that r's process was running. One that has only
// forked runs its parent's, and one from before the session has no exec record.
func (t *Tree) ownerOf(r *audit.Record) *node {
	for _, n := range []*node{t.byPID[r.PID], t.byPID[r.PPID], t.actions[r.Action]} {
		if n != nil {
			return n
		}
	}
	row := Row{Time: r.Timestamp, Type: audit.Command, Verb: "process", PID: r.PPID}
	if r.Type != audit.Command {
		row.PID, row.Note = r.PID, label(programOf(r))
	}
	if row.PID == 0 {
		return &t.top
	}
	row.Text = fmt.Sprint(row.PID)
	t.byPID[row.PID] = t.attach(&t.top, row)
	return t.byPID[row.PID]
}

func (t *Tree) attach(parent *node, row Row) *node {
	n := &node{row: row, parent: parent}
	parent.children = append(parent.children, n)
	t.bytes += len(row.Text) + len(row.Reason) + nodeOverhead
	return n
}

// Close tells what has been added so far.
func (t *Tree) Close() {
	t.tell(&t.top, 0)
	*t = Tree{Tell: t.Tell}
}

func (t *Tree) tell(parent *node, depth int) {
	last := len(parent.children) - 1
	for last >= 0 && !parent.children[last].shown {
		last--
	}
	for i, child := range parent.children {
		if child.shown {
			t.Tell(Branch{child.row, depth, i == last})
			t.tell(child, depth+1)
		}
	}
}
