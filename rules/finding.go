package rules

// Level is how much harm an action can do.
type Level uint8

// The levels, from harmless to never permitted by a prompt.
const (
	Safe Level = iota
	Warning
	Dangerous
	Critical
)

func (l Level) String() string {
	return [...]string{"safe", "warning", "dangerous", "critical"}[l]
}

// A Finding is the judgement of one action. The zero value is a safe one.
type Finding struct {
	Level   Level
	Rule    string
	Reason  string
	Safer   string // an alternative to suggest, if there is one
	Pattern string // the user's pattern that matched
	// Exempt marks a match that is allowed all the same.
	Exempt bool
	// Quiet marks a read to refuse without a question or a kill, such as a
	// recursive search coming across a secret.
	Quiet bool
	// Counts marks a deletion that counts towards mass deletion.
	Counts bool
	// Paths lists the files and directories at stake, as far as they are known.
	Paths []string
	// Others holds a command's further findings, none worse than this one.
	Others []Finding
}

// Flagged reports whether the action deserves an alert.
func (f Finding) Flagged() bool { return f.Level > Safe && !f.Exempt }

// Covers reports whether someone who was shown f has also seen later, a
// finding about a program or file access that f's action went on to cause.
func (f Finding) Covers(later Finding) bool {
	return f.Rule == later.Rule && f.Level >= later.Level
}
