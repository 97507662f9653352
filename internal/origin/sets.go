package origin

import (
	"hash/maphash"
	"strings"
)

// maxPaths bounds the memory of a pathSet, which starts afresh when it is full.
const maxPaths = 1 << 16

var seed = maphash.MakeSeed()

// A pathSet holds paths by their hashes. A directory stands for all in it.
type pathSet struct {
	hashes map[uint64]struct{}
}

func (s *pathSet) contains(path string) bool { return s.member(path) != "" }

// member returns path, or the directory above it that is in the set, or "".
func (s *pathSet) member(path string) string {
	for len(s.hashes) > 0 && path != "" {
		if _, ok := s.hashes[maphash.String(seed, path)]; ok {
			return path
		}
		path = path[:max(strings.LastIndexByte(path, '/'), 0)]
	}
	return ""
}

// add reports whether path was not covered yet.
func (s *pathSet) add(path string) bool {
	if s.contains(path) {
		return false
	}
	if s.hashes == nil || len(s.hashes) >= maxPaths {
		s.hashes = map[uint64]struct{}{}
	}
	s.hashes[maphash.String(seed, path)] = struct{}{}
	return true
}

func (s *pathSet) remove(path string) {
	delete(s.hashes, maphash.String(seed, path))
}

// move follows a rename to a path where nothing was.
func (s *pathSet) move(from, to string) {
	if s.moveOver(from, to) {
		s.add(to)
	}
}

// moveOver follows a rename over an older file, which does not join the set by
// that, and reports whether from was in it. A directory that receives what was
// not in the set leaves it.
func (s *pathSet) moveOver(from, to string) bool {
	if s.contains(from) {
		s.remove(from)
		return true
	}
	for s.contains(to) {
		s.remove(s.member(to))
	}
	return false
}

// A bloomFilter's mistakes only make the rules stricter.
type bloomFilter [1 << 15]uint64

func (f *bloomFilter) slot(path string) (word *uint64, bits uint64) {
	hash := maphash.String(seed, path)
	return &f[hash%uint64(len(f))], 1<<(hash>>58) | 1<<(hash>>52&63) | 1<<(hash>>46&63)
}

func (f *bloomFilter) add(path string) {
	word, bits := f.slot(path)
	*word |= bits
}

func (f *bloomFilter) mayContain(path string) bool {
	word, bits := f.slot(path)
	return *word&bits == bits
}
