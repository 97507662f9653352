package store

import "time"

// A Database says what the copies of a database's files were when a step first changed one of them.
type Database struct {
	Step int       `json:"step"`
	Time time.Time `json:"time"`
	Path Text      `json:"path"`
	// Files includes those that were absent. It is empty for a database that is a whole directory.
	Files map[Text]State `json:"files,omitzero"`
	// Mixed means that it was being written, so its copies may be from different moments.
	Mixed bool `json:"mixed,omitzero"`
}

// A Source is a file with no snapshot that a command may have copied, and that
// was then deleted. That is how a file moves from one file system to another.
type Source struct {
	Path    Text      `json:"path"`
	Action  uint64    `json:"action,omitzero"` // of the steps that may have copied it
	Read    time.Time `json:"read,omitzero"`   // zero if that was not seen
	Deleted time.Time `json:"deleted"`
}

// Database records the state of a database's copies.
func (j *Journal) Database(database Database) { j.write(record{Database: &database}) }

// Source records the deletion of a file that may have been copied.
func (j *Journal) Source(source Source) { j.write(record{Source: &source}) }
