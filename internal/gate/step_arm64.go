package gate

import (
	"debug/elf"
	"unsafe"

	"golang.org/x/sys/unix"

	"agentwatch/bpf"
)

var forkCalls = []uint64{unix.SYS_CLONE, unix.SYS_CLONE3}

// cancelCall makes the system call that a tracee is entering fail unmade.
func cancelCall(tid int, errno unix.Errno) {
	const systemCallSet = 0x404 // NT_ARM_SYSTEM_CALL
	none := int32(-1)
	set := unix.Iovec{Base: (*byte)(unsafe.Pointer(&none)), Len: uint64(unsafe.Sizeof(none))}
	_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_SETREGSET, uintptr(tid), systemCallSet, uintptr(unsafe.Pointer(&set)), 0, 0)

	var regs unix.PtraceRegsArm64
	if unix.PtraceGetRegSetArm64(tid, int(elf.NT_PRSTATUS), &regs) == nil {
		regs.Regs[0] = -uint64(errno)
		_ = unix.PtraceSetRegSetArm64(tid, int(elf.NT_PRSTATUS), &regs)
	}
}

// rewindCall has a tracee repeat the system call that it is leaving, unless it has run on.
func rewindCall(tid int, call bpf.Rewind) {
	const svcSize = 4
	var regs unix.PtraceRegsArm64
	if unix.PtraceGetRegSetArm64(tid, int(elf.NT_PRSTATUS), &regs) == nil && regs.Pc == call.ReturnAddress {
		regs.Pc, regs.Regs[0] = regs.Pc-svcSize, call.Argument
		_ = unix.PtraceSetRegSetArm64(tid, int(elf.NT_PRSTATUS), &regs)
	}
}
