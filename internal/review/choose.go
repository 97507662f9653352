package review

import (
	"slices"

	"agentwatch/audit"
	"agentwatch/internal/workspace"
)

// Nearest returns the newest of the logs that fit dir best. If no session's
// workspace holds dir, that is the newest of all. Logs are oldest first.
func Nearest(logs []audit.Log, dir string) (nearest Listing, best workspace.Fit) {
	for i, log := range slices.Backward(logs) {
		listing := listingOf(log)
		fit := workspace.FitOf(dir, listing.Setup.Workspaces, listing.Setup.Home)
		if fit > best || i == len(logs)-1 {
			nearest, best = listing, fit
		}
		if best == workspace.Own {
			break
		}
	}
	return nearest, best
}
