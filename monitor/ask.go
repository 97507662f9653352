package monitor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentwatch/audit"
	"agentwatch/internal/prompt"
	"agentwatch/internal/redact"
	"agentwatch/internal/stake"
	"agentwatch/internal/term"
	"agentwatch/rules"
)

// await keeps a process where it is until a person has made the ruling.
func (m *Monitor) await(verdict *ruling, reused *incident) {
	in := new(*reused)
	m.catch(in)
	in.process.waiting++
	verdict.waiting = append(verdict.waiting, in)
	if verdict.withdraw != nil {
		return
	}

	ctx, cancel := context.WithCancel(context.Background())
	verdict.withdraw, m.questions[verdict] = cancel, struct{}{}
	if m.ending {
		m.settle(verdict, prompt.Answer{Choice: prompt.Deny, By: prompt.ByShutdown})
		return
	}
	question := m.question(in)
	var paths []string
	if in.action.Kind == rules.Exec {
		paths = in.finding.Changes()
	}
	scope := scopeOf(in.finding)
	if m.Terminal == nil {
		m.console.Say(fmt.Sprintf("asking whether to %s %s; answer with: sudo agentwatch prompt", question.Kind, term.Shorten(question.Target, 200)))
	}
	go func() {
		question.Stake = m.describeStake(ctx, paths, scope)
		answer := m.desk.Ask(ctx, question)
		m.post(func() { m.settle(verdict, answer) })
	}()
}

func (m *Monitor) question(in *incident) prompt.Question {
	f := in.finding
	reasons := []string{f.Reason}
	for _, other := range f.Others {
		if other.Flagged() && !slices.Contains(reasons, other.Reason) {
			reasons = append(reasons, other.Reason)
		}
	}
	target := in.subject()
	if in.record.Operation == audit.Rename {
		target = in.record.From + " to " + target
	} else if in.action.Kind == rules.Write {
		target = rules.FinalName(target)
	}
	return prompt.Question{
		PID: in.process.pid, Kind: verb(in), Target: redact.Text(target),
		Level: f.Level, Rule: f.Rule, Reason: redact.Text(strings.Join(reasons, "; ")), Safer: f.Safer,
		Cwd: in.process.cwd, Chain: in.process.chain(), Late: in.late(),
		Always: redact.Text(rules.Narrowest(&in.action, f).String()),
	}
}

// scopeOf knows that git discards only some of the files at the paths that it is given.
func scopeOf(f rules.Finding) (scope stake.Scope) {
	for _, each := range f.Flatten() {
		switch {
		case each.Rule == "git.discard":
			scope |= stake.Changed
		case each.Rule == "git.clean":
			scope |= stake.Untracked
		case len(each.Changes()) > 0:
			scope |= stake.All
		}
	}
	return scope
}

// describeStake reads the disk, so it runs beside the loop.
func (m *Monitor) describeStake(ctx context.Context, paths []string, scope stake.Scope) string {
	parts := []string{stake.Describe(ctx, paths, scope)}
	if m.recorder != nil && len(paths) > 0 {
		parts = append(parts, m.recorder.Uncovered(paths))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

// settle carries out an answer for everything that waited on it.
func (m *Monitor) settle(verdict *ruling, answer prompt.Answer) {
	if _, open := m.questions[verdict]; !open {
		return
	}
	delete(m.questions, verdict)
	verdict.withdraw()
	waiting := verdict.waiting
	verdict.waiting, verdict.status, verdict.by, verdict.used = nil, audit.Blocked, answer.By, now()
	if answer.Choice.Allows() {
		verdict.status = audit.Confirmed
	}
	if answer.By == prompt.ByWithdrawal {
		// Nobody ruled, so the next time is a new question.
		verdict.finding = rules.Finding{}
	}

	remembered := answer.Choice == prompt.Session || answer.Choice == prompt.Always
	if remembered {
		m.remember(waiting[0], answer.Choice == prompt.Always)
	}
	for _, in := range waiting {
		in.process.waiting--
		m.carryOut(in, verdict.status, verdict.by)
	}
	if remembered {
		m.settleAllowed(answer.By)
	}
	if answer.Choice == prompt.Kill {
		m.console.Warn(errors.New("killing the whole tree, as " + answer.By + " asked"))
		m.killTree()
	}
}

func (m *Monitor) remember(in *incident, save bool) {
	entry := rules.Narrowest(&in.action, in.finding)
	if err := m.policy.Allow(entry, save); err != nil {
		m.console.Trouble(err)
	} else if save {
		m.console.Say(fmt.Sprintf("saved in %s: %s", m.policy.Files()[0], entry))
	}
	m.applyPolicy()
}

// settleAllowed answers the open questions that the policy now allows.
func (m *Monitor) settleAllowed(by string) {
	judge := m.judge.Load()
	for verdict := range m.questions {
		in := verdict.waiting[0]
		allowed := !judge.Judge(&in.action).Flagged()
		if in.finding.Rule == rules.NewProgramRule {
			allowed = judge.KnownCommand(in.action.Process.Argv)
		}
		if allowed {
			m.settle(verdict, prompt.Answer{Choice: prompt.Once, By: by})
		}
	}
}

// withdraw drops the questions whose processes have all exited.
func (m *Monitor) withdraw() {
	for verdict := range m.questions {
		if !slices.ContainsFunc(verdict.waiting, func(in *incident) bool { return !m.gone(in.process) }) {
			m.settle(verdict, prompt.Answer{Choice: prompt.Deny, By: prompt.ByWithdrawal})
		}
	}
}

func (m *Monitor) denyQuestions(by string) {
	for verdict := range m.questions {
		m.settle(verdict, prompt.Answer{Choice: prompt.Deny, By: by})
	}
}
