package rules

import (
	"strings"

	"agentwatch/internal/shell"
)

// What a command would do to files, judged before it runs.

// absolute returns the path that file names from dir, as shell.Resolve does.
func (t *trial) absolute(file value, dir string) string {
	if !t.root.Spend((len(dir) + len(file.Text)) / 2) {
		return unknown
	}
	return shell.Resolve(dir, file.Text)
}

func (t *trial) place(file value, dir string) (string, place) {
	resolved := t.absolute(file, dir)
	if file.Glob {
		return resolved, t.atlas.locateGlob(resolved)
	}
	return resolved, t.atlas.locate(resolved)
}

// touch reports an effect on a file. The rule is nil if the effect is harmless,
// which a policy may yet deny.
func (t *trial) touch(rule *Rule, kind Kind, file string, p place, exemption Exemption) {
	var f Finding
	if rule != nil {
		f = t.fileFinding(rule, kind, file, p, t.action.Process)
		f.exempt(exemption)
	}
	switch {
	case t.remoteTopics != "":
		if rule != nil {
			t.report(rule, f)
		}
		return
	case t.hasPolicy:
		f = t.policy.onFile(kind, file, f)
	}
	if f.Level > Safe {
		t.found = append(t.found, f)
	}
}

// Read judges the reading of a file, and returns what is in it.
func (t *trial) Read(file value, dir string) value {
	if data, ok := strings.CutPrefix(file.Text, shell.ProcessFile); ok {
		return file.With(data)
	}
	resolved, p := t.place(file, dir)
	if host, ok := socketFile(resolved); ok {
		t.connect(host, value{})
		return value{Text: unknown, Marks: socket}
	}
	data, ok := t.written[resolved]
	if !ok || !t.root.Spend(len(data.Text)) {
		data = value{Text: unknown, Marks: onDisk}
	}
	var rule *Rule
	switch {
	case resolved == "/dev/null":
		return value{}
	case p.guard != nil:
		rule = p.guard.read
	case p.zone == device && isDisk(p.rel):
		rule = diskRead
	}
	start := len(t.found)
	t.touch(rule, Read, resolved, p, notExempt)
	if rule != nil || len(t.found) > start {
		data.Marks |= secret
	}
	return data
}

// Write judges a redirection to a file.
func (t *trial) Write(file value, dir string, data value) {
	if data.Text == "" {
		t.empty(file, dir)
	}
	t.store(file, dir, data)
}

// empty judges the loss of all that is in a file. To empty many is as bad as to delete them.
func (t *trial) empty(file value, dir string) {
	if file.Glob && file.Known() {
		resolved, p := t.place(file, dir)
		rule, exemption := t.removal(resolved, p, true, false)
		if rule != nil && p.zone == workspace && exemption == notExempt {
			t.touch(deleteWildcard, Delete, resolved, p, notExempt)
		}
	}
}

// store judges a write to a file, and remembers what is in it.
func (t *trial) store(file value, dir string, data value) {
	if file.Text == "" || strings.HasPrefix(file.Text, shell.ProcessFile) {
		return
	}
	resolved, p := t.place(file, dir)
	if host, ok := socketFile(resolved); ok {
		t.connect(host, data)
		return
	}
	if _, again := t.written[resolved]; again && !t.root.Spend(len(data.Text)+len(t.written[resolved].Text)) {
		return
	}
	if p.guard == nil && data.Text != "" {
		p.guard = t.atlas.guardWithin(withoutWildcards(resolved)) // a whole tree may land there
	}
	rule := writeRule(resolved, p)
	isOwnSecret := rule == secretChange && p.zone == workspace && t.action.owns(resolved)
	t.touch(rule, Write, resolved, p, sessionMade.when(isOwnSecret))
	t.remember(resolved, data)
}

func (t *trial) remember(file string, data value) {
	if t.written == nil {
		t.written = map[string]value{}
	}
	// Whether this replaces the file or adds to it, keeping both errs on the safe side.
	if before, ok := t.written[file]; ok && before.Text != data.Text {
		const maxRemembered = 16 << 10
		if len(before.Text) > maxRemembered {
			before.Text = unknown
		}
		data = shell.Concat([]value{before, data}, "\n")
	}
	data.Marks = data.Marks&^wholeEnvironment | onDisk
	t.written[file] = data
}

// create notes that the line makes a directory.
func (t *trial) create(dir string) {
	if t.made == nil {
		t.made = set{}
	}
	t.made[dir] = true
	t.reuse(dir)
}

// isOwn reports whether this line or this session created file, or a directory above it.
func (t *trial) isOwn(file string) bool {
	for dir := file; len(dir) > 1 && len(t.made) > 0; dir = parent(dir) {
		if t.made[dir] {
			return true
		}
	}
	return t.action.owns(file)
}
