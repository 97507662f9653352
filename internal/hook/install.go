package hook

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"agentwatch/internal/jsondoc"
	"agentwatch/internal/safefile"
	"agentwatch/internal/shell"
)

// Settings is Claude Code's settings file, and the program that it should call.
type Settings struct {
	Path    string
	Program string
}

// UserSettings returns the path of the settings that apply to all of a user's projects.
func UserSettings(home string) string {
	return filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude")), "settings.json")
}

// An Outcome is what Install did.
type Outcome uint8

// The outcomes.
const (
	Unchanged Outcome = iota
	Added
	Updated
)

// Install adds the hook with the given flags, or brings up to date one that an
// earlier Install left. That keeps its own flags unless some are given, and any
// setting that a person has added. Install returns the hook's command line.
func (s Settings) Install(flags ...string) (outcome Outcome, command string, err error) {
	if err := os.MkdirAll(filepath.Dir(s.Path), 0o700); err != nil {
		return Unchanged, "", err
	}
	changed, err := s.edit(func(root *jsondoc.Value) error {
		if off := root.Get("disableAllHooks"); off != nil && off.Text == "true" {
			return off.Fault(errors.New(`"disableAllHooks" would keep the hook from running; remove it first`))
		}
		hooks := root.Ensure("hooks", jsondoc.Object)
		if err := hooks.Want(jsondoc.Object); err != nil {
			return err
		}
		groups := hooks.Ensure(event, jsondoc.Array)
		if err := groups.Want(jsondoc.Array); err != nil {
			return err
		}
		handler, place := s.removeFrom(groups)
		outcome = Updated
		if handler == nil {
			outcome, handler = Added, &jsondoc.Value{Kind: jsondoc.Object}
		}
		command = s.command(handler, flags)
		groups.Children = slices.Insert(groups.Children, place, group(handler, command))
		return nil
	})
	if !changed {
		outcome = Unchanged
	}
	return outcome, command, err
}

// Uninstall takes the hook out, and reports whether it was there.
func (s Settings) Uninstall() (changed bool, err error) {
	changed, err = s.edit(func(root *jsondoc.Value) error {
		hooks := root.Get("hooks")
		groups := hooks.Get(event)
		if len(groups.Items()) == 0 {
			return nil
		}
		s.removeFrom(groups)
		if len(groups.Children) == 0 {
			hooks.Remove(groups)
		}
		if len(hooks.Children) == 0 {
			root.Remove(hooks)
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return changed, err
}

// ours matches the start of a command line that runs the hook.
func (s Settings) ours() *regexp.Regexp {
	return regexp.MustCompile(`^(` + regexp.QuoteMeta(shell.Join([]string{s.Program})) +
		`|(\S*/)?agentwatch|'[^']*/agentwatch'|"[^"]*/agentwatch") hook( |$)`)
}

func (s Settings) command(handler *jsondoc.Value, flags []string) string {
	command := shell.Join(append([]string{s.Program, "hook"}, flags...))
	if earlier := handler.Get("command"); earlier != nil && len(flags) == 0 {
		return strings.TrimSpace(command + " " + s.ours().ReplaceAllString(earlier.Text, ""))
	}
	return command
}

func group(handler *jsondoc.Value, command string) *jsondoc.Value {
	names := make([]string, len(tools))
	for i, t := range tools {
		names[i] = t.name
	}
	handler.Set("type", jsondoc.String, "command")
	handler.Set("command", jsondoc.String, command)
	// Otherwise Claude Code runs the tool when the hook is missing, crashes or times out.
	handler.Set("onFailure", jsondoc.String, "block")
	group := &jsondoc.Value{Kind: jsondoc.Object}
	group.Set("matcher", jsondoc.String, strings.Join(names, "|"))
	group.Ensure("hooks", jsondoc.Array).Children = []*jsondoc.Value{handler}
	return group
}

// removeFrom takes our handlers out of groups, with any group that held nothing
// else. It returns the first of them, if any, and the place of the first such
// group, or else the end.
func (s Settings) removeFrom(groups *jsondoc.Value) (first *jsondoc.Value, place int) {
	ours := s.ours()
	place = len(groups.Children)
	for i, group := range slices.Backward(slices.Clone(groups.Children)) {
		handlers := group.Get("hooks")
		for _, handler := range slices.Backward(slices.Clone(handlers.Items())) {
			if command := handler.Get("command"); command == nil || !ours.MatchString(command.Text) {
				continue
			}
			first = handler
			handlers.Remove(handler)
			if len(handlers.Children) == 0 {
				groups.Remove(group)
				place = i
			}
		}
	}
	return first, place
}

func (s Settings) edit(change func(root *jsondoc.Value) error) (changed bool, err error) {
	err = safefile.Update(s.Path, func(t *safefile.Target) error {
		root, err := jsondoc.Parse(t.Old)
		if err != nil {
			return err
		}
		before, err := root.Format()
		if err != nil {
			return err
		}
		if err := change(root); err != nil {
			return err
		}
		after, err := root.Format()
		changed = !bytes.Equal(before, after)
		if err != nil || !changed {
			return err
		}
		return t.Replace(after)
	})
	if err != nil {
		return false, fmt.Errorf("%s: %w", s.Path, err)
	}
	return changed, nil
}
