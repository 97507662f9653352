// Package hook is a PreToolUse hook for Claude Code: it judges a tool call
// before the agent makes it, and needs no root.
package hook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"agentwatch/internal/shell"
	"agentwatch/rules"
)

const event = "PreToolUse"

// maxCallBytes leaves room for the content that a Write carries.
const maxCallBytes = 64 << 20

// A tool is one of Claude Code's, and the key of its input that is judged.
type tool struct {
	name, key string
	kind      rules.Kind
}

const (
	grep       = "Grep"
	powerShell = "PowerShell"
)

// tools also make the installed matcher. Monitor is left out on purpose: unless
// a matcher names it, Claude Code sends it as a call of Bash.
var tools = []tool{
	{"Bash", "command", rules.Line},
	{powerShell, "command", rules.Line},
	{"Read", "file_path", rules.Read},
	{"Write", "file_path", rules.Write},
	{"Edit", "file_path", rules.Write},
	{"MultiEdit", "file_path", rules.Write},
	{"NotebookEdit", "notebook_path", rules.Write},
	{grep, "pattern", rules.Line},
}

// A call is what Claude Code writes to a hook.
type call struct {
	Session string `json:"session_id"`
	Event   string `json:"hook_event_name"`
	Cwd     string `json:"cwd"`
	Tool    string `json:"tool_name"`
	// Input is a map because the model writes it: a struct would let a key
	// "Command" stand in for the "command" that runs.
	Input map[string]json.RawMessage `json:"tool_input"`
}

func readCall(in io.Reader) (*call, error) {
	data, err := io.ReadAll(io.LimitReader(in, maxCallBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxCallBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxCallBytes>>20)
	}
	c := new(call)
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), c); err != nil {
		return nil, err
	}
	if c.Tool == "" && cmp.Or(c.Event, event) == event {
		return nil, errors.New("it has no tool_name")
	}
	return c, nil
}

// action returns what the call would do, or nil if that is not the hook's to
// judge. It has locate turn a path as the model wrote it into an absolute one.
func (c *call) action(locate func(path string) string) (*rules.Action, error) {
	i := slices.IndexFunc(tools, func(t tool) bool { return t.name == c.Tool })
	if i < 0 || cmp.Or(c.Event, event) != event {
		return nil, nil
	}
	t := tools[i]
	text, ok := c.text(t.key)
	action := &rules.Action{Kind: t.kind, Cwd: c.Cwd}
	switch {
	case !ok, text == "" && t.kind != rules.Line:
		return nil, fmt.Errorf("its tool_input has no %s", t.key)
	case t.name == grep:
		action.Line = c.search(text, locate).command()
	case t.name == powerShell:
		action.Line = shell.Join([]string{"pwsh", "-Command", text})
	case t.kind == rules.Line:
		action.Line = text
	default:
		action.Path = locate(text)
	}
	return action, nil
}

func (c *call) text(key string) (text string, ok bool) {
	raw := c.Input[key]
	ok = bytes.HasPrefix(raw, []byte(`"`)) && json.Unmarshal(raw, &text) == nil
	return text, ok
}

// isOn takes any value but false for true, as Claude Code accepts "true" too.
func (c *call) isOn(key string) bool {
	raw, given := c.Input[key]
	return given && string(raw) != "false"
}
