package database_test

import (
	"bytes"
	"crypto/sha256"
	"io"
	"os"
	"os/exec"
	"testing"

	"agentwatch/internal/snapshot/database"
)

// crashAfter runs statements on a database in WAL mode, and leaves its log behind.
const crashAfter = `
import os, sqlite3, sys
db = sqlite3.connect("db", isolation_level=None)
db.executescript("pragma page_size=%s; pragma journal_mode=wal; create table t (data); %s" % tuple(sys.argv[1:]))
os._exit(0)
`

const checkpoint = `
import sqlite3
db = sqlite3.connect("db")
db.execute("select count(*) from sqlite_master").fetchall()
db.close()
`

func python(t *testing.T, args ...string) {
	t.Helper()
	if out, err := exec.Command("python3", append([]string{"-I", "-c"}, args...)...).CombinedOutput(); err != nil {
		t.Fatalf("python3: %v\n%s", err, out)
	}
}

func read(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func TestCheckpointedAgreesWithSQLite(t *testing.T) {
	const big, small = "insert into t values (randomblob(300000));", "insert into t values (1);"
	whole := func(log []byte) []byte { return log }
	for name, c := range map[string]struct {
		pageSize, statements string
		damage               func(log []byte) []byte
	}{
		"grown":            {"4096", big + small, whole},
		"small pages":      {"512", big, whole},
		"large pages":      {"65536", big, whole},
		"shrunk":           {"4096", big + "pragma wal_checkpoint; delete from t; vacuum;", whole},
		"started over":     {"4096", big + "pragma wal_checkpoint(restart);" + small, whole},
		"emptied":          {"4096", big + "pragma wal_checkpoint(truncate);", whole},
		"not committed":    {"4096", small + "pragma cache_size=2; begin;" + big, whole},
		"torn":             {"4096", small + big, func(log []byte) []byte { return log[:len(log)-100] }},
		"a damaged frame":  {"4096", small + big + small, func(log []byte) []byte { log[len(log)/2]++; return log }},
		"a damaged header": {"4096", big, func(log []byte) []byte { log[13]++; return log }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			python(t, crashAfter, c.pageSize, c.statements)
			log := c.damage(read(t, "db-wal"))
			if err := os.WriteFile("db-wal", log, 0o600); err != nil {
				t.Fatal(err)
			}
			if !database.IsLogIndex("db-shm", section(read(t, "db-shm"))) {
				t.Error("db-shm is not taken for the log's index")
			}
			got, err := database.Checkpointed(section(read(t, "db")), section(log))
			python(t, checkpoint)
			if want := sha256.Sum256(read(t, "db")); got != want || err != nil {
				t.Errorf("got %x, %v; SQLite's checkpoint gave %x", got, err, want)
			}
		})
	}
}
