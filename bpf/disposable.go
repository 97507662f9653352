package bpf

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// maxExceptions bounds the memory, and leaves room in the map for Arm.
const maxExceptions = 1 << 14

// Disposable is where the kernel lets a deletion pass without a stop: the
// directories given to Arm, and the exceptions made here. An inclusion only
// saves a short stop, so it gives way when room is short. An exclusion never
// does: it is widened instead.
//
// Paths are clean and absolute. It is safe for concurrent use.
type Disposable struct {
	mu         sync.Mutex
	trie       trie
	limit      int
	listed     map[prefix]bool
	exceptions []exception // sorted, so that those beneath a path are together
}

type exception struct {
	prefix
	included bool
}

// Include makes a file or directory disposable for the workspace that created it.
func (d *Disposable) Include(workspace int, path string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.include(beneath(workspace, path))
	d.include(exactly(workspace, path))
}

// Exclude stops a workspace's deletions beneath path. It is for a symlink that
// leads out of what is disposable: the kernel sees a deletion's names, not its links.
func (d *Disposable) Exclude(workspace int, path string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.exclude(workspace, path)
}

// Removed drops every workspace's exceptions at and beneath a deleted path.
func (d *Disposable) Removed(path string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.take(path)
}

// Disown drops every inclusion that covers path or lies beneath it, for when
// what is there counts as older than the session.
func (d *Disposable) Disown(path string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, e := range slices.Concat(d.above(path), d.within(path)) {
		if e.included {
			d.drop(e.prefix)
		}
	}
}

// Renamed has the exceptions follow a rename, or with exchanged a swap. An
// included directory that receives what was not included ceases to be.
func (d *Disposable) Renamed(from, to string, exchanged bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if from == to {
		return
	}
	moved, displaced := d.take(from), d.take(to)
	d.arrive(moved, from, to)
	if exchanged {
		d.arrive(displaced, to, from)
	}
}

// arrive puts at to the exceptions that were taken from from.
func (d *Disposable) arrive(moved []exception, from, to string) {
	origin := d.above(from)
	for _, e := range d.above(to) {
		ownsSource := func(source exception) bool {
			return source.included && source.workspace == e.workspace && strings.HasPrefix(from+"/", source.text)
		}
		if e.included && !slices.ContainsFunc(origin, ownsSource) && !slices.ContainsFunc(moved, ownsSource) {
			d.drop(e.prefix)
		}
	}
	for _, e := range moved {
		e.text = to + strings.TrimPrefix(e.text, from)
		if e.included {
			d.include(e.prefix)
		} else {
			d.exclude(e.workspace, e.path())
		}
	}
	// A widened exclusion does not say where its symlinks are.
	for _, e := range origin {
		if !e.included && !strings.HasPrefix(to, e.text) {
			d.exclude(e.workspace, to)
		}
	}
}

// list replaces the directories.
func (d *Disposable) list(workspaces []Workspace) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	before := d.listed
	d.listed = map[prefix]bool{}
	for workspace, w := range workspaces {
		d.listed[beneath(workspace, fitting(w.Home))] = false
		for _, dir := range w.Disposable {
			d.listed[beneath(workspace, dir)] = true
		}
	}
	maps.DeleteFunc(d.listed, func(p prefix, _ bool) bool { return !p.fits() })
	for _, p := range slices.AppendSeq(slices.Collect(maps.Keys(d.listed)), maps.Keys(before)) {
		if err := d.publish(p); err != nil {
			return err
		}
	}
	return nil
}

func (d *Disposable) include(p prefix) {
	_, taken := d.find(p)
	if !taken && p.fits() && len(d.exceptions) < d.limit {
		d.add(exception{p, true})
	}
}

func (d *Disposable) exclude(workspace int, path string) {
	p := beneath(workspace, fitting(path))
	for _, e := range d.within(path) {
		if e.included && e.workspace == workspace {
			d.drop(e.prefix)
		}
	}
	_, taken := d.find(p)
	if (taken || d.makeRoom()) && d.add(exception{p, false}) {
		return
	}
	// The listed directories have their entries already.
	for dir := range d.listed {
		if dir.workspace == workspace && strings.HasPrefix(p.text, dir.text) {
			d.add(exception{dir, false})
		}
	}
}

// fitting returns path, or else the longest directory above it that the kernel can match.
func fitting(path string) string {
	for len(path) >= maxPrefix {
		path = filepath.Dir(path)
	}
	return path
}

// makeRoom reports whether there is room for an exception, once inclusions have given way.
func (d *Disposable) makeRoom() bool {
	for len(d.exceptions) >= d.limit {
		i := slices.IndexFunc(d.exceptions, func(e exception) bool { return e.included })
		if i < 0 {
			return false
		}
		d.drop(d.exceptions[i].prefix)
	}
	return true
}

// add reports whether the kernel took the exception.
func (d *Disposable) add(e exception) bool {
	i, found := d.find(e.prefix)
	if found {
		d.exceptions[i] = e
	} else {
		d.exceptions = slices.Insert(d.exceptions, i, e)
	}
	return d.publish(e.prefix) == nil
}

func (d *Disposable) drop(p prefix) {
	i, _ := d.find(p)
	d.exceptions = slices.Delete(d.exceptions, i, i+1)
	_ = d.publish(p) // at worst a listed directory stays excluded
}

// take drops the exceptions at and beneath path, and returns them.
func (d *Disposable) take(path string) []exception {
	taken := d.within(path)
	for _, e := range slices.Backward(taken) {
		d.drop(e.prefix)
	}
	return taken
}

// publish brings one entry of the trie up to date.
func (d *Disposable) publish(p prefix) error {
	if i, found := d.find(p); found {
		return d.trie.put(p, d.exceptions[i].included)
	}
	if disposable, found := d.listed[p]; found {
		return d.trie.put(p, disposable)
	}
	d.trie.remove(p)
	return nil
}

func (d *Disposable) find(p prefix) (int, bool) {
	return slices.BinarySearchFunc(d.exceptions, p, exception.compare)
}

// within returns every workspace's exceptions at and beneath path.
func (d *Disposable) within(path string) []exception {
	return slices.Concat(d.between(path+"\x00", path+"\x01"), d.between(path+"/", path+"0")) // '0' follows '/'
}

// above returns every workspace's exceptions for the directories above path.
func (d *Disposable) above(path string) (found []exception) {
	for i := range len(path) {
		if path[i] == '/' {
			dir := path[:i+1]
			found = append(found, d.between(dir, dir+"\x00")...)
		}
	}
	return found
}

// between returns the exceptions whose text is at least low, and less than high.
func (d *Disposable) between(low, high string) []exception {
	start, _ := d.find(prefix{text: low})
	end, _ := d.find(prefix{text: high})
	return d.exceptions[start:end]
}
