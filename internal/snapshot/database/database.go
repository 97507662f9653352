// Package database recognises files that are of use only together: restoring
// one of them without the others corrupts what they hold.
package database

import (
	"path/filepath"
	"slices"
	"strings"
)

// families are the endings of the files that make up a database, after a common stem.
var families = [][]string{
	{"", writeAheadLog, "-journal", sharedMemory}, // SQLite
	{"", ".wal"},             // DuckDB
	{".dir", ".pag", ".dat"}, // ndbm, and Python's shelve
	{".MYD", ".MYI"},         // MyISAM
}

const (
	writeAheadLog = "-wal"
	sharedMemory  = "-shm"
)

// markers are the files by which a directory is known to be a database.
var markers = [][]string{
	{"CURRENT", "LOCK"},                    // LevelDB, RocksDB and Pebble
	{"KEYREGISTRY", "MANIFEST"},            // Badger
	{"PG_VERSION", "postgresql.auto.conf"}, // PostgreSQL
	{"ibdata1"},                            // MySQL and MariaDB
	{"WiredTiger.turtle"},                  // MongoDB
	{"appendonly.aof.manifest"},            // Redis
}

// A Database is a few files side by side, or a whole directory.
type Database struct {
	// Path is the directory, or the stem of the files' names.
	Path string
	// Files are all that it could have, or nil for a directory.
	Files []string
}

// Of returns the database that the file at path is part of. A file that is alone is part of none.
func Of(path string, exists func(dir, name string) bool) (Database, bool) {
	dir, name := filepath.Dir(path), filepath.Base(path)
	for top := dir; top != filepath.Dir(top) && !exists(top, ".git"); top = filepath.Dir(top) {
		if isDatabase(top, exists) {
			return Database{Path: top}, true
		}
	}
	for _, endings := range families {
		stem, found := stemOf(name, endings)
		isCompanion := func(ending string) bool { return stem+ending != name && exists(dir, stem+ending) }
		if !found || !slices.ContainsFunc(endings, isCompanion) {
			continue
		}
		db := Database{Path: filepath.Join(dir, stem)}
		for _, ending := range endings {
			db.Files = append(db.Files, db.Path+ending)
		}
		return db, true
	}
	return Database{}, false
}

func isDatabase(dir string, exists func(dir, name string) bool) bool {
	lacks := func(name string) bool { return !exists(dir, name) }
	return slices.ContainsFunc(markers, func(names []string) bool { return !slices.ContainsFunc(names, lacks) })
}

// stemOf tries the empty ending, which comes first, last.
func stemOf(name string, endings []string) (string, bool) {
	for _, ending := range slices.Backward(endings) {
		if stem, found := strings.CutSuffix(name, ending); found && stem != "" {
			return stem, true
		}
	}
	return "", false
}

// HoldsData is false for the one file that a database rebuilds whenever it is first opened.
func (d Database) HoldsData(file string) bool { return file != d.Path+sharedMemory }
