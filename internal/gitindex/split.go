package gitindex

import (
	"cmp"
	"crypto"
	"encoding/hex"
	"io"
	"strings"

	"agentwatch/internal/snapshot/userfs"
)

// A link makes an index a list of changes to a shared one. The first of its own
// entries, which have no paths, replace shared ones. The rest are additions.
type link struct {
	shared            string // a file beside the index
	deleted, replaced bitmap // by position in the shared index
}

// parseLink returns a nil link for an index that says it needs no shared one.
func parseLink(data []byte, hash crypto.Hash) (l *link, ok bool) {
	if len(data) < hash.Size() {
		return nil, false
	}
	id, bitmaps := data[:hash.Size()], data[hash.Size():]
	if isZero(id) {
		return nil, true
	}
	l = &link{shared: "sharedindex." + hex.EncodeToString(id)}
	if len(bitmaps) == 0 {
		return l, true
	}
	l.deleted, bitmaps, ok = parseBitmap(bitmaps)
	if !ok {
		return nil, false
	}
	l.replaced, bitmaps, ok = parseBitmap(bitmaps)
	return l, ok && len(bitmaps) == 0
}

// join passes visit the entries of the shared index, as changed by index.
func (l *link) join(index io.ReaderAt, gitDir *userfs.Dir, hash crypto.Hash, visit func(Entry)) error {
	var replacements, additions []Entry
	_, err := decode(index, hash, func(e Entry) {
		if e.Path == "" {
			replacements = append(replacements, e)
		} else {
			additions = append(additions, e)
		}
	})
	if err != nil {
		return err
	}
	if len(replacements) != l.replaced.count() {
		return errFormat
	}
	shared, _, err := gitDir.Open(l.shared)
	if err != nil {
		return err
	}
	defer shared.Close()

	position := 0
	further, err := decode(shared, hash, func(e Entry) {
		if l.replaced.has(position) {
			replacements[0].Path = e.Path
			e, replacements = replacements[0], replacements[1:]
		}
		for len(additions) > 0 && compare(additions[0], e) < 0 {
			visit(additions[0])
			additions = additions[1:]
		}
		if !l.deleted.has(position) {
			visit(e)
		}
		position++
	})
	if err != nil {
		return err
	}
	if further != nil || len(replacements) > 0 {
		return errFormat
	}
	for _, e := range additions {
		visit(e)
	}
	return nil
}

func compare(a, b Entry) int {
	return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.flags&stageMask, b.flags&stageMask))
}
