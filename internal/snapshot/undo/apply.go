package undo

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"agentwatch/internal/snapshot/store"
	"agentwatch/internal/snapshot/userfs"
)

// ownerRights are what it takes to work in a directory.
const ownerRights = 0o700

var errChanged = errors.New("changed since")

// Apply carries out the plan, and returns the ID that undoes it in turn. An item
// that cannot be carried out gets the action Leave or Fail, and the rest go on.
//
// Nothing is touched until everything to be replaced is safely in the store.
// Each file then changes in one step, so a run that is killed can be repeated.
func (p *Plan) Apply() (id string, err error) {
	defer p.store.Hold()()
	header := p.session().Header
	header.Started, header.Reverts = time.Now(), nil
	step := store.Step{Number: 1, Time: header.Started}
	for _, entry := range p.Entries {
		header.Reverts = append(header.Reverts, entry.ID)
	}
	session := "u" + strings.ToLower(rand.Text()[:7])
	journal, err := p.store.NewJournal(session, header)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, journal.Close()) }()
	journal.Step(step)

	items := p.sorted()
	each(items, p.save)
	each(items, func(it *Item) error {
		it.span = journal.Span(store.Span{
			Step: step.Number, Time: header.Started, Path: store.Text(it.Path), Before: it.now.State, After: &it.want,
		})
		return nil
	})
	if err := journal.Sync(); err != nil {
		return "", errors.Join(err, journal.Abandon())
	}

	deepestFirst := slices.Clone(items)
	slices.Reverse(deepestFirst)
	each(items, p.in(openUp))
	each(deepestFirst, p.in(clearAway))
	each(items, p.in(p.put))
	each(deepestFirst, p.in(p.finishDir))

	for _, it := range items {
		if it.span != 0 && !it.active() {
			now, _ := p.observe(it.Path, it.now, store.Digest)
			journal.Result(it.span, now.State, "")
		}
	}
	if p.Count(Fail) == 0 {
		journal.End()
	}
	return entryID(session, step.Number), nil
}

// each applies a phase to the items that are still active.
func each(items []*Item, phase func(*Item) error) {
	for _, it := range items {
		if !it.active() {
			continue
		}
		switch err := phase(it); {
		case errors.Is(err, errChanged):
			it.stop(Leave, err.Error())
		case errors.Is(err, unix.ENOTEMPTY):
			it.stop(Leave, "it is not empty")
		case err != nil:
			it.stop(Fail, err.Error())
		}
	}
}

// place opens an item's directory only if a phase turns out to need it.
type place func(work func(dir *userfs.Dir, name string) error) error

func (p *Plan) in(phase func(*Item, place) error) func(*Item) error {
	return func(it *Item) error {
		return phase(it, func(work func(*userfs.Dir, string) error) error {
			dir, err := p.user.OpenDir(filepath.Dir(it.Path))
			if err != nil {
				return err
			}
			defer dir.Close()
			return work(dir, filepath.Base(it.Path))
		})
	}
}

// save stores what an item will replace.
func (p *Plan) save(it *Item) error {
	uncopied := it.now.Omitted != 0 && !it.now.IsDir()
	if p.inPlace(it) || !uncopied && p.secure(it.now.State) == nil {
		return nil
	}
	saved, err := p.observe(it.Path, store.Entry{}, p.store.Put)
	switch {
	case err != nil:
		return err
	case !saved.Like(it.now.State):
		return errChanged
	case saved.Omitted != 0:
		return fmt.Errorf("cannot keep a copy of what is there: %s", saved.Omitted)
	}
	it.now = saved
	return p.secure(saved.State)
}

// secure makes sure of a state's objects, and discards those that are damaged.
func (p *Plan) secure(state store.State) (err error) {
	for _, hash := range state.Objects() {
		if damage := p.store.Secure(hash); damage != nil {
			p.store.Discard(hash)
			err = damage
		}
	}
	return err
}

// confirm checks, at the last moment, that a path holds what was saved.
func confirm(dir *userfs.Dir, name string, saved store.Entry) error {
	now, err := store.Observe(dir, name, saved, store.Digest)
	if err == nil && !fits(now.State, saved.State) {
		return errChanged
	}
	return err
}

func attributes(s store.State) userfs.Attributes {
	return userfs.Attributes{Mode: s.Mode, UID: s.UID, GID: s.GID, ModTime: s.ModTime}
}

// openUp lets the user work in a read-only directory, until finishDir.
func openUp(it *Item, at place) error {
	if !it.now.IsDir() || it.now.Mode&ownerRights == ownerRights {
		return nil
	}
	open := attributes(it.now.State)
	open.Mode |= ownerRights
	return at(func(dir *userfs.Dir, name string) error { return dir.SetAttributes(name, open) })
}

// clearAway removes what is to go, and what a rename could not replace.
func clearAway(it *Item, at place) error {
	if !it.now.Exists() || it.want.Exists() && it.now.IsDir() == it.want.IsDir() {
		return nil
	}
	return at(func(dir *userfs.Dir, name string) error {
		if err := confirm(dir, name, it.now); err != nil {
			return err
		}
		it.now = store.Entry{}
		return dir.Remove(name)
	})
}

func (p *Plan) put(it *Item, at place) error {
	if !it.want.Exists() || it.now.IsDir() {
		return nil
	}
	return at(func(dir *userfs.Dir, name string) error {
		if it.want.IsDir() {
			return dir.Mkdir(name, ownerRights)
		}
		if p.inPlace(it) {
			err := confirm(dir, name, it.now)
			if err != nil && it.now.Linked { // restoring another of its names may have restored this one
				err = confirm(dir, name, store.Entry{State: it.want})
			}
			if err != nil {
				return err
			}
			return dir.SetAttributes(name, attributes(it.want))
		}
		// The name is the same on every run, so the next one clears up after a kill.
		temp := fmt.Sprintf(".agentwatch-undo-%.8x", sha256.Sum256([]byte(name)))
		_ = dir.Remove(temp)
		err := p.create(dir, temp, it.want)
		if err == nil {
			err = confirm(dir, name, it.now)
		}
		if err == nil {
			return dir.Rename(temp, name)
		}
		_ = dir.Remove(temp)
		return err
	})
}

func (p *Plan) create(dir *userfs.Dir, name string, want store.State) (err error) {
	switch want.Kind() {
	case unix.S_IFIFO:
		err = dir.Mkfifo(name)
	case unix.S_IFLNK:
		var target []byte
		if target, err = p.store.Read(want.Hash); err == nil {
			err = dir.Symlink(string(target), name)
		}
	default:
		err = p.createFile(dir, name, want.Hash)
	}
	if err == nil && want.Kind() != unix.S_IFLNK {
		err = p.setXattrs(dir, name, want)
	}
	if err != nil {
		return err
	}
	return dir.SetAttributes(name, attributes(want))
}

func (p *Plan) createFile(dir *userfs.Dir, name string, hash store.Hash) error {
	file, err := dir.Create(name)
	if err != nil {
		return err
	}
	return errors.Join(p.store.Copy(file, hash), file.Close())
}

func (p *Plan) setXattrs(dir *userfs.Dir, name string, want store.State) error {
	attrs, err := p.store.Xattrs(want)
	if err != nil {
		return err
	}
	return dir.SetXattrs(name, attrs)
}

// finishDir sets a directory's attributes, now that nothing more changes in it.
func (p *Plan) finishDir(it *Item, at place) error {
	if !it.want.IsDir() {
		return nil
	}
	return at(func(dir *userfs.Dir, name string) error {
		// One with none may be from a run that was killed, and has none to lose.
		if !it.now.IsDir() || it.Action == Restore && it.now.Xattrs == (store.Hash{}) && it.want.Xattrs != it.now.Xattrs {
			if err := p.setXattrs(dir, name, it.want); err != nil {
				return err
			}
		}
		return dir.SetAttributes(name, attributes(it.want))
	})
}
