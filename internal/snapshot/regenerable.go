package snapshot

import (
	"path/filepath"
	"strings"

	"agentwatch/internal/evidence"
	"agentwatch/internal/snapshot/userfs"
)

// regenerables decides which directories need no copy.
type regenerables struct {
	named  func(dirName string) bool
	prover *evidence.Prover
}

func newRegenerables(user userfs.User, options Options) regenerables {
	return regenerables{options.Regenerable, evidence.NewProver(user, user.Resolve(options.Home))}
}

// suspect reports whether dir has the name of something regenerable. In .git, such a name is a branch's.
func (r *regenerables) suspect(dir string) bool {
	return r.named(filepath.Base(dir)) && !strings.Contains(dir, "/.git/")
}

// is reports whether dir can be done without. In doubt, it cannot.
func (r *regenerables) is(dir string) bool { return r.suspect(dir) && r.prover.Regenerable(dir) }
