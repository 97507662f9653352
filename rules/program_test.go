package rules

import (
	"slices"
	"strings"
	"testing"

	"agentwatch/internal/agent"
)

func TestEachProgramIsDescribedOnce(t *testing.T) {
	seen := map[string]string{}
	for _, described := range describedPrograms() {
		for names := range described {
			for name := range strings.FieldsSeq(names) {
				if other, again := seen[name]; again {
					t.Errorf("%s is described under %q and under %q", name, other, names)
				}
				seen[name] = names
			}
		}
	}
}

func TestSharedLoginsAreKnownCredentials(t *testing.T) {
	j := devJudge(t)
	for _, profile := range agent.Profiles {
		for _, file := range profile.Files.SharedLogins {
			prot := j.tree.Locate(devPath(file)).Protection
			if prot == nil || !slices.Contains(strings.Fields(prot.Owners), profile.Name) {
				t.Errorf("%s: %s is not among the protected files", profile.Name, file)
			}
		}
	}
}
