package monitor

import (
	"context"
	"slices"
	"strings"
	"time"

	"agentwatch/internal/prompt"
	"agentwatch/internal/redact"
	"agentwatch/internal/stake"
	"agentwatch/rules"
)

const (
	// stakeDelay is the longest that a question waits to hear what has no snapshot.
	stakeDelay = 500 * time.Millisecond
	// maxAskings lets a person approve a command although new files never stop arriving.
	maxAskings = 3
)

// atStake is the files that a held command would destroy.
type atStake struct {
	paths []string
	scope stake.Scope
}

// stakeOf knows that git discards only some of the files at the paths that it is given.
func stakeOf(in *incident) (s atStake) {
	if in.action.Kind != rules.Exec {
		return s
	}
	s.paths = in.finding.Changes()
	for _, each := range in.finding.Flatten() {
		switch {
		case each.Rule == "git.discard":
			s.scope |= stake.Changed
		case each.Rule == "git.clean":
			s.scope |= stake.Untracked
		case len(each.Changes()) > 0:
			s.scope |= stake.All
		}
	}
	return s
}

// askPerson asks again if more has come to be at stake than the person was told
// of. It waits, and reads the disk, so it runs beside the loop.
func (m *Monitor) askPerson(ctx context.Context, question prompt.Question, s atStake) prompt.Answer {
	if len(s.paths) == 0 {
		return m.desk.Ask(ctx, question)
	}
	survey := stake.Begin(ctx, s.paths, s.scope)
	news := ""
	for asked := 1; ; asked++ {
		question.Stake = redact.Text(joinPhrases(news, m.describeStake(ctx, s, question.Held)))
		answer := m.desk.Ask(ctx, question)
		if !answer.Choice.Allows() || asked == maxAskings {
			return answer
		}
		news = survey.News(ctx)
		if news == "" {
			return answer
		}
		question.Held = now()
	}
}

func (m *Monitor) describeStake(ctx context.Context, s atStake, held time.Time) string {
	// A disk that has stalled must leave the person time to answer.
	if m.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, held.Add(m.Timeout/2))
		defer cancel()
	}
	if m.recorder == nil {
		return stake.Describe(ctx, s.paths, s.scope)
	}
	uncovered := make(chan string, 1)
	go func() { uncovered <- m.recorder.Uncovered(s.paths) }()
	files := stake.Describe(ctx, s.paths, s.scope)
	select {
	case phrase := <-uncovered:
		return joinPhrases(files, phrase)
	case <-time.After(stakeDelay):
		return joinPhrases(files, "some may have no snapshot")
	}
}

func joinPhrases(phrases ...string) string {
	return strings.Join(slices.DeleteFunc(phrases, func(phrase string) bool { return phrase == "" }), "; ")
}
