// Package bpf loads the kernel programs that watch a process tree, and turns
// what they report into typed events. It collects and stops; it judges nothing.
package bpf

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/link"
)

// initialPIDNamespace is the inode number that the kernel gives it at boot.
const initialPIDNamespace = 0xEFFFFFFC

// Probes are the programs, attached and running. The tree starts empty.
type Probes struct {
	Events     *Reader
	Tree       Tree
	Holds      Holds
	Disposable *Disposable

	objects probesObjects
	links   []io.Closer
}

// Attach loads the programs. With all set, every new process that is not the
// caller's own child joins the tree.
func Attach(all bool) (_ *Probes, err error) {
	if err := CheckKernel(); err != nil {
		return nil, err
	}
	types := btf.NewCache()
	kernel, err := types.Kernel()
	if err != nil {
		return nil, fmt.Errorf("this kernel's BTF cannot be read (%w); use one built with CONFIG_DEBUG_INFO_BTF", err)
	}
	spec, err := loadProbes()
	if err != nil {
		return nil, err
	}
	uring := uringTracepoint(kernel)
	if err := configure(spec, all, uring); err != nil {
		return nil, err
	}

	p := new(Probes)
	if err := spec.LoadAndAssign(&p.objects, &ebpf.CollectionOptions{Cache: types}); err != nil {
		return nil, explain(err)
	}
	defer func() {
		if err != nil {
			err = errors.Join(explain(err), p.Close())
		}
	}()
	p.Tree = Tree{p.objects.Tree}
	p.Holds = Holds{p.objects.Holding, p.objects.Held}
	p.Disposable = &Disposable{trie: kernelTrie{p.objects.Disposable}, limit: maxExceptions}
	if p.Events, err = newReader(p.objects.Events, p.objects.WakeAt); err != nil {
		return nil, err
	}
	for _, program := range p.programs() {
		if program == p.objects.OnUring && uring == "" {
			continue
		}
		attached, err := link.AttachTracing(link.TracingOptions{Program: program})
		if err != nil {
			return nil, err
		}
		p.links = append(p.links, attached)
	}
	return p, nil
}

// programs lists exit first, so that nothing joins the tree that cannot leave it.
func (p *Probes) programs() []*ebpf.Program {
	o := &p.objects
	return []*ebpf.Program{o.OnExit, o.OnFork, o.OnExec, o.OnSignal, o.OnSyscall, o.OnUring}
}

func configure(spec *ebpf.CollectionSpec, all bool, uring string) error {
	pidNamespace, err := namespace("pid")
	if err != nil {
		return err
	}
	if pidNamespace == initialPIDNamespace {
		pidNamespace = 0
	}
	mountNamespace, err := namespace("mnt")
	if err != nil {
		return err
	}

	var parts probesSpecs
	if err := spec.Assign(&parts); err != nil {
		return err
	}
	parts.OnUring.AttachTo = uring
	if uring == "" {
		// It must name some tracepoint to load, but is never attached.
		parts.OnUring.AttachTo = parts.OnExit.AttachTo
	}
	return errors.Join(
		parts.MonitorPid.Set(uint32(os.Getpid())),
		parts.MonitorPidNs.Set(pidNamespace),
		parts.MonitorMountNs.Set(mountNamespace),
		parts.WatchAll.Set(all),
		parts.Calls.Set(callTable(uring == "")),
	)
}

func namespace(kind string) (uint32, error) {
	var stat syscall.Stat_t
	if err := syscall.Stat("/proc/self/ns/"+kind, &stat); err != nil {
		return 0, fmt.Errorf("/proc is not this PID namespace's (%w); mount one that is", err)
	}
	return uint32(stat.Ino), nil
}

// uringTracepoint names the tracepoint that is given each io_uring request as
// its first argument. Before Linux 5.19 there is none.
func uringTracepoint(kernel *btf.Spec) string {
	for _, name := range []string{"io_uring_submit_req", "io_uring_submit_sqe"} {
		var hook *btf.Typedef
		if kernel.TypeByName("btf_trace_"+name, &hook) != nil {
			continue
		}
		pointer, _ := hook.Type.(*btf.Pointer)
		if pointer == nil {
			continue
		}
		// The first parameter is the tracer's own data.
		if function, ok := pointer.Target.(*btf.FuncProto); ok && len(function.Params) > 1 {
			if request, ok := function.Params[1].Type.(*btf.Pointer); ok && request.Target.TypeName() == "io_kiocb" {
				return name
			}
		}
	}
	return ""
}

// Detach stops the programs. Events already in the ring can still be read.
func (p *Probes) Detach() error {
	var err error
	for _, attached := range p.links {
		err = errors.Join(err, attached.Close())
	}
	p.links = nil
	return err
}

// Close detaches the programs and frees everything.
func (p *Probes) Close() error {
	err := p.Detach()
	if p.Events != nil {
		err = errors.Join(err, p.Events.close())
	}
	return errors.Join(err, p.objects.Close())
}
