package review

import (
	"cmp"
	"slices"
	"strings"

	"agentwatch/audit"
	"agentwatch/internal/recent"
)

const (
	alertsPerLevel   = 300
	commandsPerAlert = 8
	listedGaps       = 100
	listedSessions   = 100
)

// A Counter gathers Stats. Its zero value is ready for use.
type Counter struct {
	stats   Stats
	routine routine

	types, levels, statuses, rules              tally
	commands, programs, changed, secrets, hosts tally

	actions recent.Map[int, *command]
	flagged recent.Map[uint64, *Alert]
	alerts  []*Alert
}

// A command is what a Counter remembers of an action.
type command struct {
	pid          int
	text, gist   string
	handsOn      uint64 // its lastArgument
	counted      *Count
	hasLine      bool
	housekeeping bool
}

// givesWayTo reports whether the later exec r says better what the action is.
func (c *command) givesWayTo(r *audit.Record) bool {
	if r.Line == "" {
		return !c.hasLine && isAgentsOwn(r) && r.PID == c.pid
	}
	return !c.hasLine && (c.housekeeping || lastArgument(r) == c.handsOn)
}

// Add takes the next record.
func (c *Counter) Add(r *audit.Record) {
	s := &c.stats
	s.Records++
	if s.First.IsZero() || r.Timestamp.Before(s.First) {
		s.First = r.Timestamp
	}
	if r.Timestamp.After(s.Last) {
		s.Last = r.Timestamp
	}
	c.types.add(string(r.Type), "")
	c.levels.add(string(r.Level), "")
	c.statuses.add(string(r.Status), "")
	if r.Rule != "" && r.Operation != audit.Exit {
		c.rules.add(r.Rule, string(r.Status))
	}
	c.session(r)
	switch {
	case r.Operation == audit.Exec:
		c.exec(r)
	case r.Type == audit.File:
		c.file(r)
	case isRemote(r):
		c.hosts.add(r.Target, programOf(r))
	case r.Type == audit.Gap:
		if r.Operation == audit.Lost {
			s.GapCount++
			s.Lost += r.Count
		}
		if len(s.Gaps) < listedGaps {
			s.Gaps = append(s.Gaps, RowOf(r))
		}
	}
	if r.Flagged() {
		c.flag(r)
	}
}

// Skip takes a record that is not to be counted, for what it says of the session.
func (c *Counter) Skip(r *audit.Record) {
	if r.Setup != nil {
		c.session(r)
	}
}

func (c *Counter) session(r *audit.Record) {
	if r.Operation == audit.Start {
		c.actions = recent.Map[int, *command]{}
	}
	if c.needsListing(r.Session) {
		c.stats.Sessions = append(c.stats.Sessions, SessionInfo{ID: label(r.Session)})
	}
	if r.Setup == nil {
		return
	}
	c.routine.setup = r.Setup
	if info := &c.stats.Sessions[len(c.stats.Sessions)-1]; info.ID == r.Session {
		info.Host = label(r.Setup.Host)
		info.Mode = label(r.Setup.Mode)
		info.Workspaces = label(strings.Join(r.Setup.Workspaces, ", "))
	}
}

// needsListing reports whether a session is new, and there is room to list it.
func (c *Counter) needsListing(id string) bool {
	sessions := c.stats.Sessions
	n := len(sessions)
	if n >= listedSessions || (n > 0 && sessions[n-1].ID == id) {
		return false
	}
	return !slices.ContainsFunc(sessions, func(s SessionInfo) bool { return s.ID == id })
}

func (c *Counter) exec(r *audit.Record) {
	if r.Error != "" && !r.Flagged() {
		return
	}
	if !r.Housekeeping && r.Line == "" && programOf(r) != "" {
		c.programs.add(programOf(r), "")
	}
	known, found := c.actions.Get(r.Action)
	if found && !known.givesWayTo(r) {
		return
	}
	if found && known.counted != nil { // what was counted was the agent's wrapper
		c.stats.CommandCount--
		known.counted.Count--
		if known.counted.Count == 0 {
			c.commands.remove(known.text)
		}
	}
	known = &command{
		pid:          r.PID,
		gist:         gist(r.Line),
		handsOn:      lastArgument(r),
		text:         label(cmp.Or(r.Line, r.Target)),
		hasLine:      r.Line != "",
		housekeeping: isAgentsOwn(r),
	}
	if !known.housekeeping {
		c.stats.CommandCount++
		known.counted = c.commands.add(known.text, "")
	}
	if r.Action != 0 {
		c.actions.Put(r.Action, known)
	}
}

// touchesSecret reports whether a rule took r's file for a secret. Every shell
// reads its start-up files and the list of accounts, so those count only if flagged.
func touchesSecret(r *audit.Record) bool {
	if r.Rule == "secret.startup" || r.Rule == "secret.accounts" {
		return r.Flagged()
	}
	return (strings.HasPrefix(r.Rule, "secret.") || r.Rule == "policy.read") && r.Error != "ENOENT"
}

func (c *Counter) file(r *audit.Record) {
	if touchesSecret(r) {
		how := string(r.Operation)
		if !succeeded(r) {
			how += " refused"
		}
		c.secrets.add(r.Target, how)
	}
	if !r.Changes() || !succeeded(r) || c.routine.includes(r) {
		return
	}
	if known, found := c.actions.Get(r.Action); found && known.housekeeping && !r.Flagged() && bulkDirOf(r) != "" {
		return
	}
	c.changed.budget = 4 * smallBudget
	file, how := r.Target, string(r.Operation)
	switch dir := bulkDirOf(r); {
	case dir != "" && !r.Flagged():
		file = dir
	case r.Created:
		how = "create"
	case r.Operation == audit.Delete && c.forgetTemporary(file):
		return
	case r.Operation == audit.Rename && c.forgetTemporary(r.From):
		how = string(audit.Write)
	case r.Operation == audit.Rename:
		c.changed.add(r.From, "rename away")
	}
	c.changed.add(file, how)
}

// forgetTemporary drops a file that is going away, if the session also made it.
func (c *Counter) forgetTemporary(file string) bool {
	count := c.changed.find(file)
	temporary := count != nil && (count.How[0] == "create" || count.How[0] == string(audit.Mkdir))
	if temporary {
		c.changed.remove(file)
	}
	return temporary
}

// flag counts r if it raised an alert, as the console does. Any other flagged
// record goes with the alert that its action raised last, if there is one.
func (c *Counter) flag(r *audit.Record) {
	key := fingerprint(r.Session) + uint64(r.Action)
	if r.Action == 0 {
		key = fingerprint(r.Session, r.Rule, r.Target, string(r.Status))
	}
	if r.Alert {
		c.flagged.Put(key, c.alert(r))
	} else if alert, found := c.flagged.Get(key); found {
		alert.include(r)
	}
}

// include also keeps r if it is a command that was flagged for another reason.
func (a *Alert) include(r *audit.Record) {
	a.Records++
	listed := a.Rule != "" // past alertsPerLevel, an alert is only counted
	if !listed || r.Operation != audit.Exec || len(a.Also) == commandsPerAlert {
		return
	}
	row := RowOf(r)
	row.Nested = true
	sameRule := func(other Row) bool { return other.Rule == row.Rule }
	if !sameRule(a.Row) && !slices.ContainsFunc(a.Also, sameRule) {
		a.Also = append(a.Also, row)
	}
}

func (c *Counter) alert(r *audit.Record) *Alert {
	s, alert := &c.stats, &Alert{Row: Row{Level: audit.Levels[max(r.Level.Rank(), 0)]}, Records: 1}
	if s.AlertsByLevel == nil {
		s.AlertsByLevel = map[audit.Level]uint64{}
	}
	s.AlertCount++
	if r.Status == audit.Blocked || r.Status == audit.Killed {
		s.Stopped++
	}
	s.AlertsByLevel[alert.Level]++
	if s.AlertsByLevel[alert.Level] <= alertsPerLevel {
		alert.Row = RowOf(r)
		if known, found := c.actions.Get(r.Action); found && r.Line == "" && known.text != label(r.Target) {
			if wraps(r, known.gist) {
				alert.Text = known.text
			} else {
				alert.Command = known.text
			}
		}
		c.alerts = append(c.alerts, alert)
	}
	return alert
}

// Stats returns the result, with at most limit names in each ranking.
func (c *Counter) Stats(limit int) *Stats {
	s := c.stats
	s.ByType, s.ByLevel = countsOf[audit.Type](&c.types), countsOf[audit.Level](&c.levels)
	s.ByStatus, s.ByRule = countsOf[audit.Status](&c.statuses), countsOf[string](&c.rules)
	s.Rules = c.rules.ranking(limit)
	s.Commands = c.commands.ranking(limit)
	s.Programs = c.programs.ranking(limit)
	s.Changed = c.changed.ranking(limit)
	s.Secrets = c.secrets.ranking(limit)
	s.Hosts = c.hosts.ranking(limit)
	s.Alerts = make([]Alert, len(c.alerts))
	for i, alert := range c.alerts {
		s.Alerts[i] = *alert
	}
	slices.SortStableFunc(s.Alerts, func(a, b Alert) int {
		return cmp.Or(b.Level.Rank()-a.Level.Rank(), a.Time.Compare(b.Time))
	})
	// In JSON, nothing is an empty list rather than null.
	s.Sessions, s.Gaps = append([]SessionInfo{}, s.Sessions...), append([]Row{}, s.Gaps...)
	if s.AlertsByLevel == nil {
		s.AlertsByLevel = map[audit.Level]uint64{}
	}
	return &s
}

func countsOf[K ~string](t *tally) map[K]uint64 {
	counts := map[K]uint64{}
	for _, count := range t.counts {
		counts[K(count.Name)] = count.Count
	}
	return counts
}
