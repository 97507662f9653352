// Package recent has a map that stays small by forgetting what has not been used lately.
package recent

import "cmp"

const defaultSize = 10_000

// A Map keeps two generations of keys, and drops the older when the younger is
// full. Its zero value is ready for use. It is not safe for concurrent use.
type Map[K comparable, V any] struct {
	// Size is how many of the latest keys are sure to be kept, or zero for 10,000.
	// The map never holds more than twice as many.
	Size int

	young, old map[K]V
}

// Get returns the value of key, and counts that as a use of it.
func (m *Map[K, V]) Get(key K) (value V, found bool) {
	value, found = m.young[key]
	if found {
		return value, true
	}
	value, found = m.old[key]
	if found {
		m.Put(key, value)
	}
	return value, found
}

// Put sets the value of key.
func (m *Map[K, V]) Put(key K, value V) {
	if m.young == nil || len(m.young) >= cmp.Or(m.Size, defaultSize) {
		m.young, m.old = map[K]V{}, m.young
	}
	m.young[key] = value
}

// Take removes key, and returns the value that it had.
func (m *Map[K, V]) Take(key K) (value V, found bool) {
	value, found = m.young[key]
	if !found {
		value, found = m.old[key]
	}
	m.Delete(key)
	return value, found
}

// Delete removes key, if it is there.
func (m *Map[K, V]) Delete(key K) {
	delete(m.young, key)
	delete(m.old, key)
}
