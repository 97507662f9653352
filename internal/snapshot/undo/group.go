package undo

import (
	"fmt"
	"path/filepath"
	"slices"
)

// A group is items that are carried out together or not at all.
type group struct {
	items []*Item
	// files must have no writer. They include a database's files that stay as they are.
	files []string
}

// regroup forms the groups from what is on the disk now.
func (p *Plan) regroup() {
	p.groups, p.writers = nil, findWriters()
	clear(p.listings)
	for _, item := range p.items {
		item.group = nil
	}
	p.groupDatabases()
	for _, item := range p.sorted() {
		for _, aside := range item.asides {
			if item.group == nil {
				p.newGroup().add(item)
			}
			if aside.group != item.group {
				item.group.add(aside)
			}
		}
	}
}

func (p *Plan) newGroup() *group {
	g := &group{}
	p.groups = append(p.groups, g)
	return g
}

func (g *group) add(item *Item) {
	item.group = g
	g.items = append(g.items, item)
}

// stop leaves every item that is still active.
func (g *group) stop(why error) {
	for _, it := range g.items {
		if it.active() {
			it.fail(why)
		}
	}
}

// keepWhole stops all the items if a file among them has stopped, and reports whether the group goes ahead.
func (g *group) keepWhole() bool {
	i := slices.IndexFunc(g.items, func(it *Item) bool { return !it.active() && !it.IsDir() })
	if i < 0 {
		return true
	}
	g.stop(goesWith(g.items[i].Path))
	return false
}

func goesWith(path string) error {
	return obstruction(fmt.Sprintf("it goes together with %s, which cannot be put back", filepath.Base(path)))
}

func (p *Plan) keepGroupsWhole() {
	for _, g := range p.groups {
		g.keepWhole()
	}
}

// swap carries out a group. All that may fail comes first, so that the
// files change one right after another.
func (p *Plan) swap(g *group) {
	files := slices.DeleteFunc(slices.Clone(g.items), func(it *Item) bool { return it.now.IsDir() || it.want.IsDir() })
	if len(files) == 0 || !g.keepWhole() {
		return
	}
	defer p.unstage(files)
	each(files, p.in(p.stage))
	each(files, p.in(p.confirm))
	if err := p.checkUnused(g.files); err != nil {
		g.stop(err)
	}
	if !g.keepWhole() {
		return
	}
	// Removals go first, so that a log is never left beside a file that it was not written for.
	each(files, p.in(removeUnwanted))
	if g.keepWhole() {
		each(files, p.in(p.install))
	}
	for _, it := range files {
		it.done = true
	}
}
