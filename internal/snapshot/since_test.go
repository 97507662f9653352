package snapshot_test

import (
	"os"
	"testing"
	"time"

	"agentwatch/internal/snapshot"
)

func TestAnEarlierVersionComesBackOnceYoursIsMovedAside(t *testing.T) {
	w := newWorld(t, "echo first | tee f README").begin()
	w.run("echo agent | tee f README")
	w.sh("echo mine > f; mv README README.md")
	w.undoPartly(latest, "f  (changed since)", "rename yours to f.mine")

	w.sh("mv f f.mine")
	w.undoPartly(latest, "restore  f\n", "README  (changed since)")
	w.holds(map[string]string{"f": "first\n", "f.mine": "mine\n", "README": "", "README.md": "agent\n"})
}

func TestAWriteRightAfterACommandIsNotTheCommands(t *testing.T) {
	w := newWorld(t, "echo first > log").begin()
	server := w.open("log", os.O_WRONLY|os.O_APPEND)
	command := w.start("echo agent >> log")
	resume, opened := w.stall(), time.Now()
	w.sh("echo agent >> log")
	w.report(command, opened, change(snapshot.Write, "log"))
	w.recorder.Finished(command)
	_, err := server.WriteString("server\n")
	must(t, err)
	resume()
	w.end()

	must(t, server.Close())
	w.undoPartly(latest, "log  (changed since)")
	w.holds(map[string]string{"log": "first\nagent\nserver\n"})
}

func TestAWriteRightBeforeACommandIsKeptOrOwnedUpTo(t *testing.T) {
	for name, c := range map[string]struct{ setup, says, begins string }{
		"the file was quiet": {"touch -d yesterday big", "restore  big\n", "server"},
		"the file is busy":   {"", "big  (may be stale", "\x00\x00\x00\x00\x00\x00"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "truncate -s 60M big; "+c.setup).begin()
			server := w.open("big", os.O_RDWR)
			_, err := server.WriteString("server")
			must(t, err)
			command := w.start("rm big")
			resume := w.stall()
			must(t, os.Remove(w.path("big")))
			w.report(command, time.Now(), change(snapshot.Delete, "big"))
			resume()
			w.end()

			contains(t, w.undo(latest), c.says)
			if got := w.sh("head -c 6 big"); got != c.begins {
				t.Errorf("big begins with %q, want %q", got, c.begins)
			}
		})
	}
}

func TestWhatWentFromALogIntoItsDatabaseIsNotCalledUndone(t *testing.T) {
	w := newWorld(t, "echo first > db").begin()
	w.run("echo agent > db-wal")
	w.sh("cat db-wal >> db; rm db-wal; echo mine >> db")
	w.undoPartly(latest, "db  (changed since)", "rename yours to db.mine")
}
