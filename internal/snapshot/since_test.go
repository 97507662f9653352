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
