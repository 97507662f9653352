package store

import (
	"bytes"
	"encoding/json"

	"agentwatch/internal/snapshot/userfs"
)

// takeXattrs passes a file's extended attributes to sink as one object, and
// returns its hash. That is zero if there are none, or no room for them.
func takeXattrs(dir *userfs.Dir, name string, sink Sink) Hash {
	attrs := dir.Xattrs(name)
	if len(attrs) == 0 {
		return Hash{}
	}
	data, _ := json.Marshal(attrs) // bytes always encode
	hash, _, err := sink(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return Hash{}
	}
	return hash
}

// Xattrs returns the extended attributes that a state refers to.
func (s *Store) Xattrs(state State) (attrs []userfs.Xattr, err error) {
	if state.Xattrs == (Hash{}) {
		return nil, nil
	}
	data, err := s.Read(state.Xattrs)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &attrs)
	return attrs, err
}
