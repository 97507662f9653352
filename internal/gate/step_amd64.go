package gate

import "golang.org/x/sys/unix"

var forkCalls = []uint64{unix.SYS_CLONE, unix.SYS_CLONE3, unix.SYS_FORK, unix.SYS_VFORK}

// cancelCall makes the system call that a tracee is entering fail unmade.
func cancelCall(tid int, errno unix.Errno) {
	var regs unix.PtraceRegs
	if unix.PtraceGetRegs(tid, &regs) == nil {
		regs.Orig_rax, regs.Rax = ^uint64(0), -uint64(errno)
		_ = unix.PtraceSetRegs(tid, &regs)
	}
}
