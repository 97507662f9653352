package bpf

import "github.com/cilium/ebpf"

// Tree is the kernel's set of watched processes. Children join it and the dead
// leave it by themselves. It is safe for concurrent use.
type Tree struct{ members table[uint32, probesMember] }

// Adopt adds a running process. The caller must then check that it still lives,
// and Drop it if not. The workspace is an index into Holding.Workspaces, and
// passes to the process's later children.
func (t Tree) Adopt(pid int, spared bool, workspace int) error {
	member := probesMember{Workspace: uint16(workspace)}
	if spared {
		member.Flags = uint32(probesMemberFlagMEMBER_SPARED)
	}
	return t.members.update(uint32(pid), member, ebpf.UpdateAny)
}

// Drop removes a process, if it is there.
func (t Tree) Drop(pid int) {
	t.members.remove(uint32(pid))
}

// Contains reports whether the process is alive and watched.
func (t Tree) Contains(pid int) bool {
	_, found := t.members.get(uint32(pid))
	return found
}

// WorkspaceOf returns the number of a process's workspace, if it is alive and watched.
func (t Tree) WorkspaceOf(pid int) (workspace int, ok bool) {
	member, found := t.members.get(uint32(pid))
	return int(member.Workspace), found
}

// Members lists the processes.
func (t Tree) Members() ([]int, error) {
	return listPIDs(t.members.entries)
}

// Spare says whether the process must never be stopped by a signal.
func (t Tree) Spare(pid int, spared bool) {
	t.setFlag(pid, probesMemberFlagMEMBER_SPARED, spared)
}

// AllowDeletes lets the process and its later children delete anywhere unstopped.
func (t Tree) AllowDeletes(pid int) {
	t.setFlag(pid, probesMemberFlagMEMBER_MAY_DELETE, true)
}

// setFlag does nothing for a process that has exited.
func (t Tree) setFlag(pid int, flag probesMemberFlag, on bool) {
	member, found := t.members.get(uint32(pid))
	if !found {
		return
	}
	member.Flags &^= uint32(flag)
	if on {
		member.Flags |= uint32(flag)
	}
	_ = t.members.update(uint32(pid), member, ebpf.UpdateExist)
}
