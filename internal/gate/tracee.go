package gate

import (
	"slices"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// startUp is how long a launcher such as env or poetry may take to become its
// command. Following it for longer would keep debuggers away.
const startUp = 5 * time.Second

// A restraint is what keeps a thread from running freely.
type restraint uint8

const (
	free        restraint = iota
	parked                // stays stopped
	frozen                // stays stopped, and dies with the tracer
	windingDown           // runs until a system call that it must not make
	muzzled               // runs, but its deletions fail
)

type tracee struct {
	following Following
	restraint restraint
	// judged is set from a verdict on an exec until the thread leaves that stop.
	judged bool
	// stop is the stop that the thread is in, or zero while it runs or listens.
	stop    unix.WaitStatus
	options uintptr
	// lastRefusal is when a muzzled thread last tried to delete.
	lastRefusal time.Time
	startedUp   *time.Timer
}

func (f Following) options() uintptr {
	const children = unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK
	const execs = unix.PTRACE_O_TRACEEXEC
	return [...]uintptr{Nothing: 0, Execs: execs, StartUp: execs, Children: execs | children}[f]
}

func (e *tracee) setOptions(tid int, extra uintptr) {
	if options := e.following.options() | extra; options != e.options && ptrace(unix.PTRACE_SETOPTIONS, tid, options) == nil {
		e.options = options
	}
}

func stopEvent(status unix.WaitStatus) int { return int(status >> 16) }

const syscallStop = unix.SIGTRAP | 0x80

// deliveredSignal returns the signal that a stop intercepted, if it did.
func deliveredSignal(status unix.WaitStatus) uintptr {
	if stopEvent(status) != 0 || status.StopSignal() == syscallStop {
		return 0
	}
	return uintptr(status.StopSignal())
}

// seize returns nil for a thread that is gone, or has another tracer.
func (t *tracer) seize(tid int, options uintptr) *tracee {
	if ptrace(unix.PTRACE_SEIZE, tid, options) == nil {
		t.tracees[tid] = &tracee{options: options}
	}
	return t.tracees[tid]
}

func (t *tracer) forget(tid int) {
	if e := t.tracees[tid]; e != nil && e.startedUp != nil {
		e.startedUp.Stop()
	}
	delete(t.tracees, tid)
}

func (t *tracer) onStop(tid int, status unix.WaitStatus) {
	e := t.tracees[tid]
	if e == nil { // the kernel attached it, as the child of a followed process
		e = &tracee{following: Children, options: Children.options()}
		t.tracees[tid] = e
	}
	e.stop = status
	t.advance(tid, e)
}

// advance takes a thread out of its stop, unless something keeps it there.
func (t *tracer) advance(tid int, e *tracee) {
	switch {
	case e.stop == 0 || e.restraint == parked:
		return
	case e.restraint == frozen:
		e.setOptions(tid, unix.PTRACE_O_EXITKILL)
		return
	case e.restraint != free && t.step(tid, e):
		return
	}

	// Kept from its SIGSTOP, it is just as still, and its parent hears nothing.
	// The SIGCONT that ends the hold also cancels the signal.
	if deliveredSignal(e.stop) == uintptr(unix.SIGSTOP) {
		if hold, _ := t.holds.Get(tid); hold.Signalled {
			return
		}
	}
	if stopEvent(e.stop) == unix.PTRACE_EVENT_EXEC {
		if _, held := t.holds.Get(tid); held {
			e.setOptions(tid, unix.PTRACE_O_EXITKILL)
			return
		}
		if !e.judged {
			e.following = Nothing
		}
		e.judged = false
	}

	stop := e.stop
	e.stop = 0
	if e.following == Nothing {
		if ptrace(unix.PTRACE_DETACH, tid, deliveredSignal(stop)) == nil {
			t.forget(tid)
		}
		return
	}
	e.setOptions(tid, 0)
	if stopEvent(stop) == unix.PTRACE_EVENT_STOP && stop.StopSignal() != unix.SIGTRAP {
		_ = ptrace(unix.PTRACE_LISTEN, tid, 0) // a job-control stop lasts until SIGCONT
	} else {
		_ = ptrace(unix.PTRACE_CONT, tid, deliveredSignal(stop))
	}
}

func (t *tracer) follow(pid int, how Following) {
	if !t.tree.Contains(pid) {
		return
	}
	if e := t.seize(pid, how.options()); e != nil {
		e.following = how
	}
}

func (t *tracer) release(pid int, how Following) {
	hold, held := t.holds.Get(pid)
	if hold.Signalled && how != Nothing {
		// Its options are set in the stop that SIGCONT causes. Set now, they
		// could still catch the exec that has just been judged.
		t.seize(pid, 0)
	}
	if e := t.tracees[pid]; e != nil {
		e.following, e.judged = how, held && !hold.Signalled
	}
	t.unpin(pid)
}

// timeStartUp counts from the end of the latest hold.
func (t *tracer) timeStartUp(pid int, e *tracee) {
	if e.startedUp != nil {
		e.startedUp.Reset(startUp)
		return
	}
	e.startedUp = time.AfterFunc(startUp, func() {
		t.do(func() {
			if t.tracees[pid] != e || e.following != StartUp || e.stop != 0 {
				return
			}
			// It takes a stop to detach. This fails if another of its threads has exec'd.
			if e.following = Nothing; ptrace(unix.PTRACE_INTERRUPT, pid, 0) != nil {
				t.forget(pid)
			}
		})
	})
}

// thaw leaves a process that has exec'd meanwhile to the verdict on that.
func (t *tracer) thaw(pid int) {
	if hold, _ := t.holds.Get(pid); !hold.AtExec {
		t.unpin(pid)
	}
}

func (t *tracer) unpin(pid int) {
	t.unhold(pid)
	if e := t.tracees[pid]; e != nil && e.following == StartUp {
		t.timeStartUp(pid, e)
	}
	threads := t.pinned[pid]
	delete(t.pinned, pid)
	for _, tid := range append(threads, pid) {
		if e := t.tracees[tid]; e != nil && e.restraint != windingDown && e.restraint != muzzled {
			e.restraint = free
			t.advance(tid, e)
		}
	}
}

// unhold undoes the kernel programs' part of a hold. Any goroutine may call it.
func (t *tracer) unhold(pid int) {
	if hold, held := t.holds.Get(pid); held {
		t.holds.Lift(pid)
		if hold.Signalled {
			signal(t.tree, pid, unix.SIGCONT)
		}
	}
}

func (t *tracer) freeze(pid int) {
	// A thread can start another until it has stopped.
	for more := t.tree.Contains(pid); more; {
		more = false
		threads, _ := procfs.AllThreads(pid)
		for _, thread := range threads {
			more = t.pin(pid, thread.PID, frozen) || more
		}
	}
	switch hold, held := t.holds.Get(pid); {
	case len(t.pinned[pid]) > 0 && hold.Signalled:
		// The kernel hangs up on a process group that is orphaned with a stopped member.
		signal(t.tree, pid, unix.SIGCONT)
	case len(t.pinned[pid]) == 0 && !held && t.tree.Contains(pid) && t.holds.Add(pid) == nil:
		signal(t.tree, pid, unix.SIGSTOP) // a debugger has it, so a signal is all that is left
	}
}

// pin reports whether it restrained a thread that was free.
func (t *tracer) pin(pid, tid int, how restraint) bool {
	if slices.Contains(t.pinned[pid], tid) || !t.tree.Contains(pid) || unix.Tgkill(pid, tid, 0) != nil {
		return false
	}
	var options uintptr
	if how == frozen {
		options = unix.PTRACE_O_EXITKILL
	}
	e := t.seize(tid, options)
	if e == nil || e.restraint == windingDown || e.restraint == muzzled {
		return false
	}
	e.restraint = how
	t.pinned[pid] = append(t.pinned[pid], tid)
	if e.stop == 0 {
		_ = ptrace(unix.PTRACE_INTERRUPT, tid, 0)
	}
	t.advance(tid, e)
	return true
}
