package gate

import (
	"golang.org/x/sys/unix"

	"agentwatch/bpf"
)

var forkCalls = []uint64{unix.SYS_CLONE, unix.SYS_CLONE3, unix.SYS_FORK, unix.SYS_VFORK}

// cancelCall makes the system call that a tracee is entering fail unmade.
func cancelCall(tid int, errno unix.Errno) {
	var regs unix.PtraceRegs
	if unix.PtraceGetRegs(tid, &regs) == nil {
		regs.Orig_rax, regs.Rax = ^uint64(0), -uint64(errno)
		_ = unix.PtraceSetRegs(tid, &regs)
	}
}

// rewindCall has a tracee repeat the system call that it is leaving, unless it has run on.
func rewindCall(tid int, call bpf.Rewind) {
	const syscallSize = 2
	var regs unix.PtraceRegs
	if unix.PtraceGetRegs(tid, &regs) == nil && regs.Rip == call.ReturnAddress {
		regs.Rip, regs.Rax = regs.Rip-syscallSize, unix.SYS_WAIT4
		_ = unix.PtraceSetRegs(tid, &regs)
	}
}
