package monitor

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"agentwatch/audit"
	"agentwatch/bpf"
	"agentwatch/internal/gate"
	"agentwatch/internal/snapshot"
	"agentwatch/rules"
)

// A meaning is what one operation is to the log, to the rules and to undo.
type meaning struct {
	operation audit.Operation
	kind      rules.Kind
	change    snapshot.Op
}

var (
	lookup   = meaning{audit.Lookup, rules.Read, 0}
	reading  = meaning{audit.Read, rules.Read, 0}
	writing  = meaning{audit.Write, rules.Write, snapshot.Write}
	creating = meaning{audit.Write, rules.Write, snapshot.Create}
	meanings = [...]meaning{
		bpf.Delete:   {audit.Delete, rules.Delete, snapshot.Delete},
		bpf.Rename:   {audit.Rename, rules.Rename, snapshot.Rename},
		bpf.Link:     {audit.Link, rules.Write, snapshot.Link},
		bpf.Symlink:  {audit.Symlink, rules.Write, snapshot.Symlink},
		bpf.Mkdir:    {audit.Mkdir, rules.Write, snapshot.Mkdir},
		bpf.Mknod:    {audit.Write, rules.Write, snapshot.Mkdir},
		bpf.Truncate: {audit.Truncate, rules.Write, snapshot.Truncate},
		bpf.Chmod:    {audit.Chmod, rules.Chmod, snapshot.Chmod},
		bpf.Chown:    {audit.Chown, rules.Chown, snapshot.Chown},
	}
)

func meaningOfOpen(flags uint64, created bool) meaning {
	switch {
	case created:
		return creating
	case flags&unix.O_PATH != 0:
		return lookup
	case flags&(unix.O_ACCMODE|unix.O_TRUNC) != 0:
		return writing
	default:
		return reading
	}
}

func (m *Monitor) onFile(e *bpf.File) {
	p, does := m.process(e.PID), meanings[e.Op]
	if e.Op == bpf.Open {
		does = meaningOfOpen(e.Flags, e.Created)
	}
	path := m.resolver.Resolve(&e.Target, e.PID, e.FollowsLink())

	// This is the hot path, so the incident is reused unless it has to wait.
	in := &m.routine
	*in = incident{process: p, thread: e.TID, hold: unheld}
	if e.Held {
		in.hold, p.restrained = afterDeletion, true
	}
	in.record = m.record(p, &e.Header, audit.File, does.operation, path)
	in.action = m.actionOf(p, does.kind, m.knownAs(path))
	in.action.Directory = e.Directory
	if e.Op != bpf.Open {
		m.describeChange(e, in)
	}
	in.record.Created = e.Errno == 0 && (e.Created || e.Op == bpf.Mknod)
	in.action.Created = in.record.Created
	from := in.record.From
	if e.Op == bpf.Open && !in.record.Created && e.Errno != unix.ENOENT || e.Errno == unix.EEXIST {
		m.found.add(path)
	}

	switch {
	case e.Op == bpf.Open && p.judgedOpens[e.TID]:
		delete(p.judgedOpens, e.TID)
	case does == lookup || path[0] != '/':
		m.write(&in.record)
	case e.Errno != 0:
		m.onFailure(in, e.Errno)
	default:
		in.finding = m.judgeFile(in, e.Flags)
		m.decide(in)
	}
	if e.Errno == 0 && does == reading && !e.Directory && m.recorder != nil {
		m.recorder.Read(uint64(p.action.number), e.Time, path)
	}
	if e.Errno == 0 && does.change != 0 && path[0] == '/' {
		m.noteChange(p, e, does.change, path, from)
		m.recordChange(in, e, snapshot.Change{Op: does.change, Path: path, From: from})
	}
}

func (m *Monitor) describeChange(e *bpf.File, in *incident) {
	switch e.Op {
	case bpf.Rename, bpf.Link:
		in.record.From = m.resolver.Resolve(&e.Source, e.PID, false)
		in.action.From = m.knownAs(in.record.From)
	case bpf.Symlink:
		in.record.From = e.Source.Name
	case bpf.Chmod:
		in.action.Mode = uint32(e.Value & 0o7777)
		in.record.Detail = fmt.Sprintf("%04o", in.action.Mode)
	case bpf.Chown:
		in.record.Detail = fmt.Sprintf("%d:%d", int32(e.Value), int32(e.Group))
	case bpf.Truncate:
		in.record.Detail = strconv.FormatInt(int64(e.Value), 10)
	default:
	}
}

// judgeFile also judges the read that hides in some writes: an open for both,
// and a hard link, which gives a secret a harmless name.
func (m *Monitor) judgeFile(in *incident, flags uint64) rules.Finding {
	judge, a := in.process.judge(), &in.action
	if a.Kind == rules.Delete {
		return m.judgeDeletion(in)
	}
	finding := judge.Judge(a)

	var read string
	if in.record.Operation == audit.Link {
		read = a.From
	} else if in.record.Operation == audit.Write && flags&(unix.O_ACCMODE|unix.O_TRUNC) == unix.O_RDWR && !in.record.Created {
		read = a.Path
	}
	if read == "" || finding.Flagged() {
		return finding
	}
	written := *a
	a.Kind, a.Path = rules.Read, read
	if found := judge.Judge(a); found.Flagged() {
		return found
	}
	*a = written
	return finding
}

// judgeDeletion counts the workspace apart from the rest, since each has its own
// limit. Outside it, all of a command's programs count together.
func (m *Monitor) judgeDeletion(in *incident) rules.Finding {
	p := in.process
	own, together := &p.deleted.inside, new(int)
	if !p.owner.project.disposable.contains(in.action.Path) {
		own = &p.deleted.outside
		if !p.spared && !p.wasJudgedInBulk(in.action.Path) {
			together = m.burstOf(p).at(in.record.Timestamp)
		}
	}
	in.action.Deleted = max(*own, *together) + 1
	finding := p.judge().Judge(&in.action)
	if finding.Counts {
		*own++
		*together++
	}
	return finding
}

// wasJudgedInBulk reports whether p's command was flagged for a whole tree, or a
// long list, with this file in it. Its size has then been answered for.
func (p *process) wasJudgedInBulk(file string) bool {
	return len(p.announced) > rules.MassDeletionOutside || (len(p.announced) > 0 && !slices.Contains(p.announced, file))
}

// burstOf takes the programs that a root starts as its workers for one command.
func (m *Monitor) burstOf(p *process) *burst {
	line := m.lineage(p)
	if root := line[len(line)-1]; root.root && !root.IsAgent() && startsDirectly(line) {
		return &root.action.outside
	}
	return &p.action.outside
}

// onFailure judges only what was forbidden, not what was missing. Nothing is
// left to stop, and of such attempts only a read is worth an alert: tools try
// writes in system directories all day.
func (m *Monitor) onFailure(in *incident, errno unix.Errno) {
	if errno == unix.EACCES || errno == unix.EPERM || errno == unix.EROFS {
		in.finding = in.process.judge().Judge(&in.action)
	}
	in.failed = true
	m.decide(in)
}

// recordChange tells undo of a change, unless it is the agent's upkeep of its own state.
func (m *Monitor) recordChange(in *incident, e *bpf.File, c snapshot.Change) {
	p, f := in.process, &in.finding
	if m.recorder == nil {
		return
	}
	exemptByRule := f.Exempt && f.Pattern == ""
	if exemptByRule && p.Agent && p.IsAgent() && !p.owner.project.disposable.contains(c.Path) {
		return
	}
	c.Action, c.Time = uint64(p.action.number), e.Time
	c.Grave = f.Flagged() && !e.Directory && (c.Op == snapshot.Delete || c.Op == snapshot.Write || c.Op == snapshot.Truncate)
	if len(m.projects) > 1 {
		c.Workspaces = p.owner.project.dirs
	}
	if c.Action == 0 {
		c.By = p.editor()
	}
	if c.Op != snapshot.Rename {
		c.From = ""
	}
	m.recorder.Changed(c)
	if c.Op == snapshot.Rename && e.Flags&unix.RENAME_EXCHANGE != 0 {
		c.From, c.Path = c.Path, c.From
		m.recorder.Changed(c)
	}
}

// onOpening judges an open that has yet to happen.
func (m *Monitor) onOpening(o *gate.Opening) {
	if !m.probes.Tree.Contains(o.PID) {
		o.Answer(false) // it has been killed
		return
	}
	p, does := m.process(o.PID), meaningOfOpen(o.Flags, false)
	var worst *incident
	for _, name := range slices.Backward(o.Names) {
		in := &incident{process: p, thread: o.TID, hold: atOpen, opening: o}
		in.record = m.record(p, p.header(), audit.File, does.operation, cmp.Or(o.MovedTo, name))
		in.action = m.actionOf(p, does.kind, name)
		in.finding = m.judgeFile(in, o.Flags)
		if worst == nil || in.finding.Flagged() && (!worst.finding.Flagged() || in.finding.Level > worst.finding.Level) {
			worst = in
		}
	}
	if !worst.finding.Flagged() && o.Reported {
		o.Answer(true) // it is logged as it returns
		return
	}
	m.decide(worst)
}

func (m *Monitor) onConnect(e *bpf.Connect) {
	p, target := m.process(e.PID), e.Address
	if target == "" {
		target = m.resolver.Resolve(&e.Socket, e.PID, true)
	}
	if e.IP {
		if p.Starting = false; p.spared {
			m.endToolCall(p)
		}
	}
	// A socket that does not block reports this as it goes on to connect.
	if e.Errno == unix.EINPROGRESS {
		e.Errno = 0
	}
	in := &incident{process: p, thread: e.TID, hold: unheld, failed: e.Errno != 0}
	in.record = m.record(p, &e.Header, audit.Network, audit.Connect, target)
	in.action = m.actionOf(p, rules.Connect, target)
	if !in.failed {
		in.finding = in.process.judge().Judge(&in.action)
	}
	m.decide(in)
}
