package review

import (
	"time"

	"agentwatch/audit"
)

// Stats sums up a log.
type Stats struct {
	Sessions []SessionInfo `json:"sessions"`
	First    time.Time     `json:"first,omitzero"`
	Last     time.Time     `json:"last,omitzero"`
	Records  uint64        `json:"records"`

	ByType   map[audit.Type]uint64   `json:"by_type"`
	ByLevel  map[audit.Level]uint64  `json:"by_level"`
	ByStatus map[audit.Status]uint64 `json:"by_status"`
	ByRule   map[string]uint64       `json:"by_rule"`
	// Rules ranks ByRule, with the statuses that each rule's matches had.
	Rules Ranking `json:"rules"`

	// CommandCount counts top-level commands, and Commands ranks them. Programs
	// ranks every exec, however deep. Neither includes the agent's housekeeping.
	CommandCount uint64  `json:"command_count"`
	Commands     Ranking `json:"commands"`
	Programs     Ranking `json:"programs"`
	Changed      Ranking `json:"files_changed"`
	Secrets      Ranking `json:"secrets_touched"`
	Hosts        Ranking `json:"hosts"`

	// AlertCount counts the records that raised an alert. Alerts holds the first of each level, worst first.
	AlertCount    uint64                 `json:"alert_count"`
	AlertsByLevel map[audit.Level]uint64 `json:"alerts_by_level"`
	Stopped       uint64                 `json:"stopped"` // alerts that were blocked or killed
	Alerts        []Alert                `json:"alerts"`

	// GapCount counts gap records, and Lost the events that they stand for.
	GapCount uint64 `json:"gap_count"`
	Lost     uint64 `json:"lost"`
	Gaps     []Row  `json:"gaps"`
}

// SessionInfo identifies a session.
type SessionInfo struct {
	ID         string `json:"id"`
	Host       string `json:"host,omitempty"`
	Mode       string `json:"mode,omitempty"`
	Workspaces string `json:"workspaces,omitempty"`
}

// An Alert is a flagged action.
type Alert struct {
	Row
	// Command is the top-level command that led to it, unless Row is that command.
	Command string `json:"command,omitempty"`
	// Also holds the commands in it that other rules flagged, such as the second of "a && b".
	Also []Row `json:"also,omitempty"`
	// Records counts the flagged records that it stands for.
	Records uint64 `json:"records"`
}
