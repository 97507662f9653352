package rules

import "testing"

func TestTheHookMeetsASecretAsASearchDoes(t *testing.T) {
	j := devJudge(t)
	search := j.Judge(claude.spawn("rg --hidden KEY").does(Read, ".env"))
	hook := j.Judge(claude.spawn("agentwatch hook").does(Read, ".env"))
	if !search.Quiet || !hook.Quiet {
		t.Errorf("the search got %+v, and the hook %+v", search, hook)
	}
}
