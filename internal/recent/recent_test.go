package recent

import "testing"

func TestAKeyInUseOutlivesAFlood(t *testing.T) {
	const used, unused = -1, -2
	m := Map[int, bool]{Size: 4}
	m.Put(used, true)
	m.Put(unused, true)
	for key := range 100 {
		m.Put(key, true)
		if _, found := m.Get(used); !found {
			t.Fatalf("the key in use was lost after %d others", key+1)
		}
		if held := len(m.young) + len(m.old); held > 2*m.Size {
			t.Fatalf("it holds %d keys", held)
		}
	}
	if _, found := m.Get(unused); found {
		t.Error("the unused key is still there")
	}
}

func TestTakeLeavesNoOlderValue(t *testing.T) {
	m := Map[string, int]{Size: 1}
	m.Put("key", 1)
	m.Put("key", 2) // into a new generation
	if value, _ := m.Take("key"); value != 2 {
		t.Errorf("took %d, want 2", value)
	}
	if value, found := m.Get("key"); found {
		t.Errorf("%d is still there", value)
	}
}
