package monitor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"agentwatch/audit"
	"agentwatch/internal/prompt"
	"agentwatch/internal/redact"
	"agentwatch/internal/shell"
	"agentwatch/internal/term"
	"agentwatch/rules"
)

// await keeps a process where it is until a person has made the ruling.
func (m *Monitor) await(verdict *ruling, reused *incident) {
	in := new(*reused)
	m.catch(in)
	in.process.waiting++
	if in.head != nil {
		m.pauseCommand(in, verdict)
	}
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
	question, stake := m.question(in), stakeOf(in)
	if m.Terminal == nil {
		m.console.Say(fmt.Sprintf("asking whether to %s %s; answer with: sudo agentwatch prompt", question.Kind, term.Shorten(question.Target, 200)))
	}
	go func() {
		answer := m.askPerson(ctx, question, stake)
		m.post(func() { m.settle(verdict, answer) })
	}()
}

func (m *Monitor) question(in *incident) prompt.Question {
	f := in.finding
	target := in.subject()
	if in.record.Operation == audit.Rename {
		target = in.record.From + " to " + target
	} else if in.action.Kind == rules.Write {
		target = rules.FinalName(target)
	}
	question := prompt.Question{
		PID: in.process.pid, Kind: verb(in), Target: redact.Text(target),
		Level: f.Level, Rule: f.Rule, Reason: redact.Text(f.Reasons()), Safer: f.Safer,
		Cwd: redact.Text(in.process.cwd), Chain: in.process.chain(), Late: in.late(), Held: in.record.Timestamp,
	}
	if entry, ok := lastingEntry(in); ok {
		question.Always = redact.Text(entry.String())
	}
	return question
}

// lastingEntry returns the entry that would allow this incident from now on, and nothing worse.
func lastingEntry(in *incident) (rules.Entry, bool) {
	if p := in.action.Process; in.finding.Rule == rules.NewProgramRule && posesAsSystemProgram(p) {
		return rules.Entry{Effect: rules.AllowCommand, Text: shell.Join(byPath(p)), Exact: true}, true
	}
	return rules.Narrowest(&in.action, in.finding), in.process.judge().CanRemember(&in.action, in.finding)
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
	m.unpause(verdict)
	if !answer.Choice.Allows() {
		m.settleRefused(verdict)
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
	entry, _ := lastingEntry(in) // the answer was on offer
	if err := m.policy.Allow(entry, save); err != nil {
		m.console.Trouble(err)
	} else if save {
		m.console.Say(fmt.Sprintf("saved in %s: %s", m.policy.Files()[0], entry))
	}
	m.applyPolicy()
}

// settleAllowed answers the open questions that the policy now allows.
func (m *Monitor) settleAllowed(by string) {
	for verdict := range m.questions {
		in := verdict.waiting[0]
		allowed := !in.process.judge().Judge(&in.action).Flagged()
		if in.finding.Rule == rules.NewProgramRule {
			allowed = isKnownProgram(in)
		}
		if allowed {
			m.settle(verdict, prompt.Answer{Choice: prompt.Once, By: by})
		}
	}
}

// settleRefused answers the open questions that a refusal holds for too.
func (m *Monitor) settleRefused(refusal *ruling) {
	for verdict := range m.questions {
		if refusal.refusesKindOf(verdict.waiting[0]) {
			m.settle(verdict, prompt.Answer{Choice: prompt.Deny, By: refusal.by})
		}
	}
}

// withdraw drops the questions that no living process waits for.
func (m *Monitor) withdraw() {
	lives := func(p *process) bool { return !m.gone(p) }
	for verdict := range m.questions {
		awaited := slices.ContainsFunc(verdict.waiting, func(in *incident) bool { return lives(in.process) })
		if !awaited && !slices.ContainsFunc(verdict.paused, lives) {
			m.settle(verdict, prompt.Answer{Choice: prompt.Deny, By: prompt.ByWithdrawal})
		}
	}
}

func (m *Monitor) denyQuestions(by string) {
	for verdict := range m.questions {
		m.settle(verdict, prompt.Answer{Choice: prompt.Deny, By: by})
	}
}
