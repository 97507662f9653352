package bpf

import (
	"errors"
	"os"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// Holding says when the kernel stops a process to wait for a verdict.
type Holding struct {
	// Programs are stopped at exec, as are some with similar names.
	Programs     []string
	EveryProgram bool
	// TopLevel also stops whatever a spared process starts.
	TopLevel bool
	// Workspaces are indexed by their numbers.
	Workspaces []Workspace
}

// A Workspace says where a process may delete files without being stopped.
type Workspace struct {
	Disposable []string
	// Home is not disposable unless listed, even inside a directory that is.
	Home string
}

// Arm starts holding, or changes what is held.
func (p *Probes) Arm(h Holding) error {
	for _, name := range h.Programs {
		if err := p.named.put(programKey(name), true); err != nil {
			return err
		}
	}
	if err := p.Disposable.list(h.Workspaces); err != nil {
		return err
	}
	return p.Holds.holding.put(0, probesHolding{
		Armed: true, EveryProgram: h.EveryProgram, TopLevel: h.TopLevel,
	})
}

// programKey matches is_named_program in hold.h.
func programKey(name string) (key uint64) {
	for _, c := range []byte(name) {
		if c >= '.' && c <= '9' {
			break
		}
		key = key*131 + uint64(c)
	}
	return key
}

// Holds is the kernel's list of processes that it has stopped. It is safe for
// concurrent use.
type Holds struct {
	holding  table[uint32, probesHolding]
	held     table[uint32, probesHold]
	openings *openings
}

// A Hold is how one process was stopped.
type Hold struct {
	// Signalled is set if by SIGSTOP, and otherwise it stops for the monitor's ptrace.
	Signalled bool
	// AtExec is set before a new program runs, and otherwise it is after a deletion.
	AtExec bool
}

// Get returns the process's hold, if it has one.
func (h Holds) Get(pid int) (Hold, bool) {
	hold, found := h.held.get(uint32(pid))
	if !found || hold.Lifted {
		return Hold{}, false
	}
	return Hold{hold.Signalled, hold.AtExec}, true
}

// Add notes that the caller is stopping a process with SIGSTOP.
func (h Holds) Add(pid int) error {
	return h.held.put(uint32(pid), probesHold{Signalled: true})
}

// Lift ends a hold, if there is one, and must come before the process runs. It
// stays in List until it is seen running, in case the caller dies before then.
func (h Holds) Lift(pid int) {
	_ = h.held.update(uint32(pid), probesHold{Lifted: true}, ebpf.UpdateExist)
}

// A Rewind is a wait4 that has returned a hold, and is to be made again.
type Rewind struct {
	ReturnAddress uint64
	// Argument is the first one, which the result may have overwritten.
	Argument uint64
}

// TakeRewind reports, once, whether the process was sent a SIGSTOP for that alone.
func (h Holds) TakeRewind(pid int) (Rewind, bool) {
	hold, found := h.held.get(uint32(pid))
	if !found || hold.ReturnAddress == 0 {
		return Rewind{}, false
	}
	h.held.remove(uint32(pid))
	return Rewind{hold.ReturnAddress, hold.Argument}, true
}

// List returns the processes that may be stopped.
func (h Holds) List() ([]int, error) {
	return listPIDs(h.held.entries)
}

// Unannounced returns, once, each hold whose event was lost.
func (h Holds) Unannounced() (map[int]Hold, error) {
	pids, err := h.List()
	found := map[int]Hold{}
	for _, pid := range pids {
		hold, _ := h.held.get(uint32(pid))
		if !hold.Unannounced {
			continue
		}
		hold.Unannounced = false
		if h.held.update(uint32(pid), hold, ebpf.UpdateExist) == nil {
			found[pid] = Hold{hold.Signalled, hold.AtExec}
		}
	}
	return found, err
}

// Disarm stops the kernel from holding any more.
func (h Holds) Disarm() error {
	return h.holding.put(0, probesHolding{})
}

// Share returns new descriptors from which another process can Inherit.
func Share(tree Tree, holds Holds) ([]*os.File, error) {
	var files []*os.File
	for _, m := range []*ebpf.Map{tree.members.entries, holds.holding.entries, holds.held.entries} {
		fd, err := unix.FcntlInt(uintptr(m.FD()), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		files = append(files, os.NewFile(uintptr(fd), m.String()))
	}
	return files, nil
}

// Inherit opens what Share returned, at consecutive descriptors from first.
func Inherit(first int) (Tree, Holds, error) {
	var (
		tree  Tree
		holds Holds
		errs  [3]error
	)
	tree.members.entries, errs[0] = ebpf.NewMapFromFD(first)
	holds.holding.entries, errs[1] = ebpf.NewMapFromFD(first + 1)
	holds.held.entries, errs[2] = ebpf.NewMapFromFD(first + 2)
	return tree, holds, errors.Join(errs[:]...)
}
