package bpf

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// OpenFlags returns the flags of the open in which a thread is asleep, given its
// system call's number and arguments. They are O_RDWR if they cannot be known.
func (h Holds) OpenFlags(thread int, number uint64, args [6]uint64) (flags uint64, isOpen bool) {
	if !Watched(number) || calls[number].op != Open {
		return 0, false
	}
	switch c := &calls[number]; {
	case c.kind == opensHow:
		flags, err := h.openings.flags(thread)
		if err != nil {
			return unix.O_RDWR, true
		}
		return flags, true
	case c.flags == 0:
		return uint64(c.implied), true
	default:
		return args[c.flags-1], true
	}
}

// openings asks the program in opening.c.
type openings struct {
	Program *ebpf.Program  `ebpf:"find_open_flags"`
	Thread  *ebpf.Variable `ebpf:"opening_thread"`

	mu      sync.Mutex
	loadErr error
}

// loadOpenings loads the program by itself, since a kernel that refuses it can
// still be watched.
func loadOpenings(spec *ebpf.CollectionSpec, types *btf.Cache) *openings {
	o := new(openings)
	o.loadErr = spec.LoadAndAssign(o, &ebpf.CollectionOptions{Cache: types})
	return o
}

func (o *openings) flags(thread int) (uint64, error) {
	found, err := o.search(thread)
	if err != nil {
		return 0, err
	}
	const size = 4
	if len(found) == 0 || bytes.Count(found, found[:size]) != len(found)/size {
		return 0, errors.New("the thread is not opening exactly one file")
	}
	return uint64(binary.NativeEndian.Uint32(found)), nil
}

func (o *openings) search(thread int) ([]byte, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.loadErr != nil {
		return nil, o.loadErr
	}
	if err := o.Thread.Set(uint32(thread)); err != nil {
		return nil, err
	}
	tasks, err := link.AttachIter(link.IterOptions{Program: o.Program})
	if err != nil {
		return nil, err
	}
	defer tasks.Close()
	output, err := tasks.Open()
	if err != nil {
		return nil, err
	}
	defer output.Close()
	return io.ReadAll(output)
}

func (o *openings) close() error {
	if o == nil {
		return nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.Program.Close()
}
