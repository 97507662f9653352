package rules

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// The rules under which a policy's own patterns are reported.
var (
	policyCommand = &Rule{ID: "policy.command", Level: Dangerous, Reason: "matches the policy's pattern "}
	policyRead    = &Rule{ID: "policy.read", Level: Warning, Reason: "reads a path that the policy protects"}
	policyWrite   = &Rule{ID: "policy.write", Level: Warning, Reason: "changes a path that the policy protects"}
)

func builtInLevel(id string) (level Level, ok bool) {
	for _, rule := range append([]*Rule{policyCommand, policyRead, policyWrite}, catalogue...) {
		if rule.ID == id {
			return rule.Level, true
		}
	}
	return Safe, false
}

// policy is a Policy made ready to apply. Its methods may change the findings
// that they are given, and applying one twice does no more than once.
type policy struct {
	programs                           []string
	commands                           []allowedCommand
	flagged                            []*regexp.Regexp
	allowRead, allowWrite, allowDelete policyPaths
	protectRead, protectWrite          policyPaths
	levels                             map[string]levelChange
}

// A levelChange is all that a policy says about one rule's level.
type levelChange struct {
	set       bool
	to, floor Level
}

func compilePolicy(places Places, source Policy) (*policy, error) {
	p := new(policy)
	for _, e := range source.Entries {
		if err := p.add(places, e); err != nil {
			return nil, fmt.Errorf("%s: %w", e, err)
		}
	}
	return p, nil
}

func (p *policy) add(places Places, e Entry) error {
	if err := e.checkText(); err != nil {
		return err
	}
	switch e.Effect {
	case AllowCommand, AllowCritical:
		return p.addCommand(places.Home, e)
	case AllowRead:
		return p.allowRead.add(places, e)
	case AllowWrite:
		return p.allowWrite.add(places, e)
	case AllowDelete:
		return p.allowDelete.add(places, e)
	case FlagCommand:
		return p.addFlagged(e)
	case ProtectRead:
		return p.protectRead.add(places, e)
	case ProtectWrite:
		return p.protectWrite.add(places, e)
	default:
		return p.addLevel(e)
	}
}

func (p *policy) addCommand(home string, e Entry) error {
	if name := e.program(); name != "" {
		p.programs = append(p.programs, name)
		return nil
	}
	command, err := compileAllowedCommand(home, e)
	p.commands = append(p.commands, command)
	return err
}

func (p *policy) addFlagged(e Entry) error {
	if e.Exact {
		e.Text = "^" + regexp.QuoteMeta(e.Text) + "$"
	}
	parsed, err := syntax.Parse(e.Text, syntax.Perl)
	if err != nil {
		return fmt.Errorf("%w (the syntax is RE2, which has no look-around or back-references)", err)
	}
	// Counted repeats let a few bytes cost megabytes, and the agent can write them.
	if program, err := syntax.Compile(parsed.Simplify()); err != nil || len(program.Inst) > maxPatternBytes {
		return errors.New("it repeats too much; use * or + in place of a large count")
	}
	expression, err := regexp.Compile(e.Text)
	p.flagged = append(p.flagged, expression)
	return err
}

func (p *policy) addLevel(e Entry) error {
	switch level, ok := builtInLevel(e.Text); {
	case !ok:
		return errors.New("there is no such rule; agentwatch rules lists them")
	case level == Critical && e.Loosens():
		return errors.New("a critical rule cannot be lowered; root can permit one command with policy allow-command --critical")
	}
	if p.levels == nil {
		p.levels = map[string]levelChange{}
	}
	change := p.levels[e.Text]
	if e.Effect == SetLevel {
		change.set, change.to = true, e.Level
	} else {
		change.floor = max(change.floor, e.Level)
	}
	p.levels[e.Text] = change
	return nil
}

// namesAnyProgram reports whether a program that no built-in rule knows can be flagged.
func (p *policy) namesAnyProgram() bool { return len(p.flagged) > 0 }

// onCommand amends the findings about one simple command, whose text is line.
func (p *policy) onCommand(argv []string, line string, found []Finding) []Finding {
	return p.amend(line, found, func(c *allowedCommand) bool { return c.matches(argv) })
}

// onLine amends the findings about a whole line.
func (p *policy) onLine(line string, found []Finding) []Finding {
	line = strings.TrimSpace(line)
	return p.amend(line, found, func(c *allowedCommand) bool { return c.text == line })
}

func (p *policy) amend(text string, found []Finding, matches func(*allowedCommand) bool) []Finding {
	for _, expression := range p.flagged {
		if !expression.MatchString(text) {
			continue
		}
		pattern := expression.String()
		reason := policyCommand.Reason + pattern
		if !slices.ContainsFunc(found, func(f Finding) bool { return f.Reason == reason }) {
			// First, so that it is the one shown among findings of its level.
			found = slices.Insert(found, 0, Finding{Level: policyCommand.Level, Rule: policyCommand.ID, Reason: reason, Pattern: pattern})
		}
	}
	for i := range found {
		f := &found[i]
		p.relevel(f)
		for k := 0; k < len(p.commands) && f.Flagged(); k++ {
			if c := &p.commands[k]; (f.Level < Critical || c.critical) && matches(c) {
				f.allowBy(c.text)
			}
		}
	}
	return found
}

// onFile amends the finding about one access to a path.
func (p *policy) onFile(kind Kind, path string, found Finding) Finding {
	rule, protected, allowed := policyWrite, p.protectWrite, p.allowWrite
	switch kind {
	case Read:
		rule, protected, allowed = policyRead, p.protectRead, p.allowRead
	case Delete:
		allowed = p.allowDelete
	default:
	}
	p.relevel(&found)
	if pattern, ok := protected.match(path); ok {
		guarded := Finding{Level: rule.Level, Rule: rule.ID, Reason: rule.Reason, Counts: found.Counts, Paths: []string{path}}
		p.relevel(&guarded)
		if !found.Flagged() || guarded.Level > found.Level {
			found = guarded
		}
		found.Pattern = pattern
	}
	if found.Level < Critical && (found.Flagged() || found.Counts) {
		if pattern, ok := allowed.match(path); ok {
			found.allowBy(pattern)
		}
	}
	return found
}

// relevel gives f the level that the policy wants for its rule. A rule that is
// turned off stays in the log, as exempt.
func (p *policy) relevel(f *Finding) {
	change, ok := p.levels[f.Rule]
	if !ok || f.Level == Critical {
		return
	}
	level := f.Level
	if change.set {
		level = change.to
	}
	if level = max(level, change.floor); level == Safe {
		f.Exempt = true
	} else {
		f.Level = level
	}
}

func (f *Finding) allowBy(pattern string) {
	f.Quiet, f.Counts = false, false
	if f.Level > Safe {
		f.Exempt, f.Pattern = true, pattern
	}
}
