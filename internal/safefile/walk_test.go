package safefile

import (
	"slices"
	"testing"
)

func TestAWalkTakesATargetBeforeTheRest(t *testing.T) {
	links := map[string]string{"near": "../far", "far": "/srv/data"}
	walk := NewWalk("/home/near/../file")
	var names []string
	for name := range walk.Names() {
		names = append(names, name)
		if target, isLink := links[name]; isLink {
			walk.Follow(target)
		}
	}
	want := []string{"/", "home", "near", "..", "far", "/", "srv", "data", "..", "file"}
	if !slices.Equal(names, want) {
		t.Errorf("got %q, want %q", names, want)
	}
}

func TestAWalkRunsOutOfLinks(t *testing.T) {
	walk := NewWalk("loop")
	followed := 0
	for name := range walk.Names() {
		if walk.CanFollow() {
			walk.Follow(name)
			followed++
		}
	}
	if followed != maxLinks {
		t.Errorf("followed %d links, want %d", followed, maxLinks)
	}
}
