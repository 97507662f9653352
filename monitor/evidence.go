package monitor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"agentwatch/internal/evidence"
	"agentwatch/internal/snapshot/userfs"
	"agentwatch/internal/workspace"
	"agentwatch/rules"
)

// indexInterval is how often git's index is looked at for a change.
const indexInterval = 500 * time.Millisecond

// followEvidence learns which of a project's directories are source though named
// as output, and learns it again whenever git comes to track other files.
func (m *Monitor) followEvidence(p *project) {
	user := userfs.User{UID: m.user.UID, GID: m.user.GID, Groups: m.user.Groups}
	places := rules.Places{Home: m.places.Home, Workspaces: p.dirs}
	seen := indexTimes(places)
	known, err := evidence.Gather(user, places)
	if err != nil {
		m.console.Warn(fmt.Errorf("%w; build output is told from source by its name alone", err))
	}
	p.evidence = known

	go func() {
		for ticks := time.Tick(indexInterval); ; {
			select {
			case <-m.stopped:
				return
			case <-ticks:
			}
			times := indexTimes(places)
			if slices.Equal(times, seen) {
				continue
			}
			seen = times
			found, err := evidence.Gather(user, places)
			if err != nil || slices.Equal(found.SourceDirs, known.SourceDirs) {
				continue
			}
			known = found
			m.post(func() {
				p.evidence = found
				m.applyPolicy()
			})
		}
	}()
}

// indexTimes returns when the workspaces' indexes were last written.
func indexTimes(places rules.Places) (times []int64) {
	for _, dir := range places.Workspaces {
		gitDir := workspace.Find(dir, places.Home).GitDir
		if info, err := os.Lstat(filepath.Join(gitDir, "index")); err == nil && gitDir != "" {
			times = append(times, info.ModTime().UnixNano())
		}
	}
	return times
}
