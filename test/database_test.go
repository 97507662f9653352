//go:build kernel

package test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// sqlServer keeps app.db open, and runs each line that it is given as Python.
type sqlServer struct {
	t     testing.TB
	cmd   *exec.Cmd
	stdin io.WriteCloser
	out   *bufio.Reader
}

const sqlServerScript = `
import os, sqlite3, sys, threading
db = sqlite3.connect("app.db", isolation_level=None, timeout=60, check_same_thread=False)
stop = threading.Event()
def work():
    while not stop.wait(0.001):
        db.execute("insert into t values ('busy', randomblob(3000))")
worker = threading.Thread(target=work)
for line in sys.stdin:
    exec(line)
    print("ok", flush=True)
if worker.is_alive():
    stop.set()
    worker.join()
db.close()
`

func (w *world) startSQLServer(statements ...string) *sqlServer {
	w.t.Helper()
	s := &sqlServer{t: w.t, cmd: w.asUser("env", "python3", "-I", "-c", sqlServerScript)}
	var err error
	s.stdin, err = s.cmd.StdinPipe()
	must(w.t, err)
	out, err := s.cmd.StdoutPipe()
	must(w.t, err)
	s.out = bufio.NewReader(out)
	must(w.t, s.cmd.Start())
	w.t.Cleanup(s.close)
	for _, statement := range statements {
		s.do(fmt.Sprintf("db.execute(%q).fetchall()", statement))
	}
	return s
}

func (s *sqlServer) do(python string) {
	s.t.Helper()
	fmt.Fprintln(s.stdin, python)
	_, err := s.out.ReadString('\n')
	must(s.t, err)
}

func (s *sqlServer) name() string { return fmt.Sprintf("python3 (%d)", s.cmd.Process.Pid) }

func (s *sqlServer) close() {
	s.stdin.Close()
	_ = s.cmd.Wait() // it may have crashed on purpose, or been closed already
}

// crash ends the server and leaves its log behind.
func (s *sqlServer) crash() {
	fmt.Fprintln(s.stdin, "os._exit(1)")
	s.close()
}

const (
	walMode    = "pragma journal_mode=wal"
	firstTable = "create table t as select 'first' as who, 0 as data"
	agentsRow  = `python3 -I -c "import sqlite3; db = sqlite3.connect('app.db', timeout=60); db.execute('insert into t values (?, 0)', ['agent']); db.commit()"`
)

// expectWriters checks that the database is sound, and who has rows in it.
func (w *world) expectWriters(want string) {
	w.t.Helper()
	const script = `import sqlite3
db = sqlite3.connect("app.db")
print(*[row[0] for q in ["pragma integrity_check", "select distinct who from t order by 1"] for row in db.execute(q)])`
	equal(w.t, "the database", strings.TrimSpace(finish(w.asUser("env", "python3", "-I", "-c", script)).Output), "ok "+want)
}

const serversRow = `db.execute("insert into t values ('server', 0)")`

func TestUndoLeavesADatabaseThatAServerHasWrittenTo(t *testing.T) {
	sameOnEveryKernel(t)
	t.Parallel()
	for name, c := range map[string]struct{ before, after, rows string }{
		"busy":           {before: "worker.start()", after: serversRow, rows: "agent busy first server"},
		"having written": {after: serversRow, rows: "agent first server"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			server := w.startSQLServer(walMode, firstTable)
			a := w.startAgent()
			w.attach(a, "--mode", "guard")
			server.do(c.before)
			a.shell(agentsRow).expect(t, 0)
			server.do(c.after)
			finish(w.agentwatch("undo", "--yes")).expect(t, 1,
				"is open for writing in "+server.name(), "nothing was undone; to undo something earlier")
			server.close()
			finish(w.agentwatch("undo", "--yes")).expect(t, 1, "app.db")
			w.expectWriters(c.rows)
		})
	}
}

func TestUndoRestoresADatabaseThatWasOnlyCheckpointed(t *testing.T) {
	sameOnEveryKernel(t)
	t.Parallel()
	for name, after := range map[string]string{
		"as its server closed": "",
		"and emptied":          `db.execute("pragma wal_checkpoint(truncate)").fetchall()`,
		"with its log kept":    `db.execute("pragma wal_checkpoint").fetchall()`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			server := w.startSQLServer(walMode, firstTable)
			a := w.startAgent()
			w.attach(a, "--mode", "guard")
			a.shell(agentsRow).expect(t, 0)
			a.shell(strings.Replace(agentsRow, "agent", "later", 1)).expect(t, 0)
			a.shell("true").expect(t, 0) // waits for the copies
			server.do(after)
			finish(w.agentwatch("undo", "--yes")).expect(t, 1, server.name(), "stop the process that is named")
			server.close()
			finish(w.agentwatch("undo", "--yes")).expect(t, 0)
			w.expectWriters("agent first") // which checkpoints it again
			finish(w.agentwatch("undo", "--yes")).expect(t, 0)
			w.expectWriters("first")
		})
	}
}

func TestUndoRestoresADatabaseThatWasMovedAside(t *testing.T) {
	sameOnEveryKernel(t)
	t.Parallel()
	w := newWorld(t)
	server := w.startSQLServer(walMode, firstTable)
	a := w.startAgent()
	w.attach(a, "--mode", "guard")
	a.shell(agentsRow).expect(t, 0)
	a.shell("true").expect(t, 0) // waits for the copies
	server.do(serversRow)
	server.close()
	finish(w.agentwatch("undo", "--yes")).expect(t, 1, "rename yours to app.db.mine")
	must(t, os.Rename(w.path("app.db"), w.path("app.db.mine")))
	finish(w.agentwatch("undo", "--yes")).expect(t, 0)
	w.expectWriters("first")
}

func TestAQueryLeavesNothingToUndo(t *testing.T) {
	sameOnEveryKernel(t)
	t.Parallel()
	const query = `python3 -I -c "import sqlite3; sqlite3.connect('app.db').execute('select * from t').fetchall()"`
	w := newWorld(t)
	w.startSQLServer(walMode, firstTable)
	a := w.startAgent()
	w.attach(a, "--mode", "guard")
	a.shell("rm README; "+query).expect(t, 0)
	a.shell(query).expect(t, 0)
	finish(w.agentwatch("undo", "--yes")).expect(t, 0, "Restored 1 path ")
	equal(t, "README", w.read("README"), "a project\n")
}

func TestUndoRestoresADatabaseOnceItsServerHasGone(t *testing.T) {
	sameOnEveryKernel(t)
	t.Parallel()
	for name, c := range map[string]struct {
		mode string
		end  func(*sqlServer)
	}{
		"closed, with a rollback journal": {"pragma journal_mode=delete", (*sqlServer).close},
		"closed, with a lasting journal":  {"pragma journal_mode=persist", (*sqlServer).close},
		"crashed, with rows in its log":   {walMode, (*sqlServer).crash},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			server := w.startSQLServer(c.mode, firstTable)
			a := w.startAgent()
			w.attach(a, "--mode", "guard")
			a.shell("rm README; "+agentsRow).expect(t, 0)
			finish(w.agentwatch("undo", "--yes")).expect(t, 1, server.name(), "restore  README")
			c.end(server)
			finish(w.agentwatch("undo", "--yes")).expect(t, 0)
			w.expectWriters("first")
		})
	}
}

func TestUndoRestoresAllOfADatabase(t *testing.T) {
	sameOnEveryKernel(t)
	t.Parallel()
	for _, line := range []string{agentsRow, "rm app.db*", "rm app.db", "rm app.db-wal", "echo junk >app.db"} {
		w := newWorld(t)
		w.startSQLServer(walMode, firstTable).crash()
		a := w.startAgent()
		s := w.attach(a, "--mode", "guard")
		a.shell(line).expect(t, 0)
		finish(w.agentwatch("undo", "--yes")).expect(t, 0)
		s.stop()
		w.expectWriters("first")
	}
}

func TestUndoLeavesNoStaleLogBesideADatabase(t *testing.T) {
	sameOnEveryKernel(t)
	t.Parallel()
	w := newWorld(t)
	w.startSQLServer(walMode, firstTable).close()
	a := w.startAgent()
	w.attach(a, "--mode", "guard")
	a.shell(agentsRow).expect(t, 0)
	w.startSQLServer("insert into t values ('server', 0)").crash()
	finish(w.agentwatch("undo", "--yes")).expect(t, 1, "app.db  (it goes together with app.db-wal")
	w.expectWriters("agent first server")
}
