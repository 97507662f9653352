package gate

import (
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"agentwatch/bpf"
)

const (
	// windDownLimit is how long a refused process may go on writing.
	windDownLimit = 2 * time.Second
	// failDeletesRest is how long a thread whose deletions fail must go without trying to delete.
	failDeletesRest = 10 * time.Second
)

func (t *tracer) windDown(pid int) {
	threads := t.pinned[pid]
	if hold, _ := t.holds.Get(pid); hold.AtExec || len(threads) == 0 {
		signal(t.tree, pid, unix.SIGKILL)
		return
	}
	t.unhold(pid)
	t.startStepping(pid, windingDown)
	time.AfterFunc(windDownLimit, func() {
		t.do(func() {
			if e := t.tracees[threads[0]]; e != nil && e.restraint == windingDown {
				signal(t.tree, pid, unix.SIGKILL)
			}
		})
	})
}

func (t *tracer) failDeletes(pid int) { t.startStepping(pid, failingDeletes) }

func (t *tracer) startStepping(pid int, how restraint) {
	for _, tid := range t.pinned[pid] {
		if e := t.tracees[tid]; e != nil {
			e.restraint, e.lastRefusal = how, time.Now()
			t.advance(tid, e)
		}
	}
	delete(t.pinned, pid)
}

// step runs a thread to its next system call, and reports whether it is still restrained.
func (t *tracer) step(tid int, e *tracee) bool {
	number, entering := enteringCall(tid)
	extra := uintptr(unix.PTRACE_O_TRACESYSGOOD)
	switch {
	case e.restraint == windingDown && entering && endsWindDown(number):
		_ = unix.Kill(tid, unix.SIGKILL) // a tracee's ID cannot be reused
	case e.restraint == windingDown:
		extra |= unix.PTRACE_O_EXITKILL
	case time.Since(e.lastRefusal) > failDeletesRest || stopEvent(e.stop) == unix.PTRACE_EVENT_EXEC:
		e.restraint = free
		return false
	case entering && bpf.Deletes(number):
		e.lastRefusal = time.Now()
		cancelCall(tid, unix.EPERM)
	}
	stop := e.stop
	e.stop = 0
	e.setOptions(tid, extra)
	_ = ptrace(unix.PTRACE_SYSCALL, tid, deliveredSignal(stop))
	return true
}

func endsWindDown(number uint64) bool {
	return bpf.Watched(number) || slices.Contains(forkCalls, number) ||
		slices.Contains([]uint64{unix.SYS_EXIT_GROUP, unix.SYS_KILL, unix.SYS_SENDTO, unix.SYS_SENDMSG}, number)
}

func enteringCall(tid int) (number uint64, entering bool) {
	var info struct { // the start of struct ptrace_syscall_info
		op     uint8
		_      [23]byte
		number uint64
	}
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(tid),
		unsafe.Sizeof(info), uintptr(unsafe.Pointer(&info)), 0, 0)
	return info.number, errno == 0 && info.op == unix.PTRACE_SYSCALL_INFO_ENTRY
}
