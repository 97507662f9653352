package store

import (
	"bytes"
	"io"
)

const (
	probes    = 8
	probeSize = 512
)

// Closest returns the object among candidates that content seems to share most
// with, going by a few samples. It is zero if none shares anything.
func (s *Store) Closest(candidates []Hash, content io.ReaderAt, size int64) (closest Hash) {
	best := 0
	for _, hash := range candidates {
		o, err := s.open(hash)
		if err != nil {
			continue
		}
		score := likeness(o, content, size)
		o.Close()
		if score > best {
			closest, best = hash, score
		}
	}
	return closest
}

// likeness counts the samples of content that o has, as far from its start or from its end.
func likeness(o *object, content io.ReaderAt, size int64) (score int) {
	ours, theirs := make([]byte, probeSize), make([]byte, probeSize)
	matchesAt := func(offset int64) bool {
		_, err := o.ReadAt(theirs, offset)
		return err == nil && bytes.Equal(ours, theirs)
	}
	for i := range int64(probes) {
		offset := i * (size - probeSize) / (probes - 1)
		_, err := content.ReadAt(ours, offset)
		if err == nil && (matchesAt(offset) || matchesAt(offset+o.size-size)) {
			score++
		}
	}
	return score
}
