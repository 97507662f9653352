package snapshot_test

import (
	"fmt"
	"testing"

	"agentwatch/internal/snapshot"
	"agentwatch/internal/snapshot/undo"
)

const megabyte = 1 << 20

// randomFile is a script that gives a file new contents, like none before.
func randomFile(name string, size int) string {
	return fmt.Sprintf("head -c %d /dev/urandom > %s\n", size, name)
}

func (w *world) rewrite(name string, size, times int) {
	w.t.Helper()
	for range times {
		w.run(randomFile(name, size), change(snapshot.Write, name))
	}
}

func (w *world) expectWithinLimit() {
	w.t.Helper()
	if size := w.storeSize(); size > w.options.Limit {
		w.t.Errorf("the store takes %d bytes of %d", size, w.options.Limit)
	}
}

// neighbour begins a session in another project, with the same store.
func (w *world) neighbour(setup string) *world {
	other := newWorld(w.t, setup)
	other.options.Dir, other.options.Limit = w.options.Dir, w.options.Limit
	return other.begin()
}

func (w *world) ownSession(history *undo.History) ([]*undo.Entry, error) {
	return history.Find(w.options.Session)
}

func (w *world) ownLatest(history *undo.History) ([]*undo.Entry, error) {
	entries, err := w.ownSession(history)
	return entries[max(len(entries)-1, 0):], err
}

func (w *world) expectCovered() {
	w.t.Helper()
	if phrase := w.recorder.Uncovered([]string{w.ws}); phrase != "" {
		w.t.Errorf("%s", phrase)
	}
}

func TestASmallChangeToALargeFileCostsLittle(t *testing.T) {
	const size, commands = 2 * megabyte, 6
	for name, script := range map[string]string{
		"append":    "echo x >> big",
		"overwrite": "head -c 9 /dev/urandom | dd of=big bs=1 seek=900001 conv=notrunc status=none",
		"insert":    "(echo x; head -c 700000 big; echo y; tail -c +700001 big) > ../new; cat ../new > big; rm ../new",
		"trim":      "tail -c +1001 big > ../new; cat ../new > big; rm ../new",
		"truncate":  "truncate -s -1000 big",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, randomFile("big", size)).begin()
			var versions []map[string]file
			for range commands {
				versions = append(versions, w.tree())
				w.run(script, change(snapshot.Write, "big"))
			}
			if grown := w.storeSize() - size; grown > size/4 {
				t.Errorf("the store grew by %d bytes", grown)
			}
			for i := range commands {
				w.undo(latest)
				w.expect(versions[commands-1-i])
			}
		})
	}
}

func TestAFileSavedByRenameCostsWhatChanged(t *testing.T) {
	const size = 2 * megabyte
	w := newWorld(t, randomFile("big", size)+randomFile("other", size))
	first := w.begin().tree()
	for _, edit := range []string{"echo x; cat big", "cat big; echo x"} {
		w.run("head -c 100000 big > temp", change(snapshot.Create, "temp"))
		w.run("("+edit+") > temp", change(snapshot.Write, "temp"))
		w.run("mv temp big", rename("temp", "big"))
	}
	if grown := w.storeSize() - 2*size; grown > size/4 {
		t.Errorf("the store grew by %d bytes", grown)
	}
	w.undo(all)
	w.expect(first)
}

func TestAGrowingLogCostsWhatItGrowsBy(t *testing.T) {
	const size = 2 * megabyte
	w := newWorld(t, randomFile("log", size))
	for range 3 {
		w.begin()
		for range 5 {
			w.sh("echo line >> log")
			w.checkpoint()
		}
		w.end()
		w.sh("echo between sessions >> log")
	}
	if grown := w.storeSize() - size; grown > size/50 {
		t.Errorf("the store grew by %d bytes", grown)
	}
	before := w.begin().tree()
	w.run("rm log")
	w.undo(latest)
	w.expect(before)
}

func TestAVersionThatGaveWayIsNotCalledDamaged(t *testing.T) {
	w := newWorld(t, randomFile("big", 1_200_000))
	w.options.Limit = 8 * megabyte
	w.begin().rewrite("big", 1_200_000, 8)
	snapshots, history := w.history()
	gone := 0
	for _, span := range history.Entries[0].Session.Spans {
		stored := snapshots.Has(span.Before.Hash, span.Before.Size)
		if stored != (span.Before.Omitted == 0) {
			t.Errorf("span %d: stored is %v, and omitted is %d", span.Number, stored, span.Before.Omitted)
		}
		if !stored {
			gone++
		}
	}
	if gone == 0 {
		t.Error("no version gave way")
	}
}

func TestANewSessionGetsItsFirstCopies(t *testing.T) {
	for _, earlier := range []string{"ended", "running"} {
		t.Run(earlier, func(t *testing.T) {
			t.Parallel()
			const size = 1_200_000
			w := newWorld(t, randomFile("big", size))
			w.options.Limit = 16 * megabyte
			first := w.begin().tree()
			w.rewrite("big", size, 9)
			if earlier == "ended" {
				w.end()
			}

			other := w.neighbour(randomFile("a", 3*megabyte) + randomFile("b", 4*megabyte))
			other.expectCovered()
			other.expectWithinLimit()
			before := other.tree()
			other.run("rm a b")
			other.undo(latest)
			other.expect(before)

			if earlier == "running" {
				last := w.tree()
				w.run("rm big")
				w.undo(w.ownLatest)
				w.expect(last)
			}
			w.undo(w.ownSession)
			w.expect(first)
		})
	}
}

func TestWhatTheAgentMadeGivesWayToAFirstCopy(t *testing.T) {
	w := newWorld(t, "mkdir ../data; "+randomFile("../data/only", 3*megabyte))
	w.options.Limit, w.options.Warn = 8*megabyte, nil
	w.begin().run(randomFile("output", 5*megabyte))
	w.keep(w.home + "/data")
	before := w.tree()
	w.run("rm ../data/only")
	w.undo(latest)
	w.expect(before)
	w.expectWithinLimit()
}

func TestWhatIsStoredAlreadyNeedsNoRoom(t *testing.T) {
	w := newWorld(t, randomFile("big", 4*megabyte))
	w.options.Limit = 8 * megabyte
	w.begin().run("mv big moved", rename("big", "moved"))
	w.expectCovered()
	w.run("rm moved")
	w.end()
	w.undo(all)
	w.begin().expectCovered()
}

func TestNothingGivesWayToAFileThatCannotFit(t *testing.T) {
	w := newWorld(t, randomFile("first", 3*megabyte)+"echo 0 > f")
	w.options.Limit, w.options.Warn = 8*megabyte, nil
	w.begin().run("echo 1 > f")
	w.run("echo 2 > f")
	w.sh(randomFile("large", 4*megabyte))
	w.run("echo 3 > f")
	for _, want := range []string{"2\n", "1\n", "0\n"} {
		w.undo(latest)
		w.holds(map[string]string{"f": want})
	}
}

func TestVersionsInBetweenGiveWay(t *testing.T) {
	for _, size := range []int{200_000, 1_200_000} {
		w := newWorld(t, randomFile("big", size))
		w.options.Limit = int64(8 * size)
		first := w.begin().tree()
		w.rewrite("big", size, 12)
		last := w.tree()
		w.run("rm big")
		w.expectWithinLimit()

		w.undo(latest)
		w.expect(last)
		w.undo(all)
		w.expect(first)
	}
}

func TestAPersonsEditDoesNotGiveWay(t *testing.T) {
	const size = 1_200_000
	w := newWorld(t, randomFile("big", size))
	w.options.Limit = 10 * megabyte
	w.begin().rewrite("big", size, 2)
	w.sh(randomFile("big", size))
	edited := w.tree()
	w.rewrite("big", size, 10)
	contains(t, w.undo(all), "someone else's edit")
	w.expect(edited)
}

func TestWhatWasMovedInDoesNotGiveWay(t *testing.T) {
	const size = 1_200_000
	w := newWorld(t, randomFile("../thesis", size))
	w.options.Limit = 8 * megabyte
	w.begin().run("mv ../thesis .", rename("../thesis", "thesis"))
	original := w.tree()["thesis"].Content
	w.rewrite("thesis", size, 10)
	w.undo(all)
	w.holds(map[string]string{"thesis": original})
}
