package bpf

import (
	"errors"
	"fmt"
	"os"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// CheckKernel reports, with its remedy, the first plain reason why the
// programs could not be loaded.
func CheckKernel() error {
	if os.Geteuid() != 0 {
		return errors.New("watching needs root; run it with sudo")
	}
	if err := checkRelease(kernelRelease()); err != nil {
		return err
	}
	if _, err := os.Stat("/sys/kernel/btf/vmlinux"); err != nil {
		return errors.New("this kernel has no BTF at /sys/kernel/btf/vmlinux; mount /sys, " +
			"or use a kernel built with CONFIG_DEBUG_INFO_BTF")
	}
	return nil
}

func kernelRelease() string {
	var system unix.Utsname
	_ = unix.Uname(&system) // fails only for a bad address
	return unix.ByteSliceToString(system.Release[:])
}

func parseRelease(release string) (major, minor int, err error) {
	_, err = fmt.Sscanf(release, "%d.%d", &major, &minor)
	return major, minor, err
}

// preemptsPrograms reports whether a tracepoint's program can be preempted.
func preemptsPrograms(release string) bool {
	major, _, _ := parseRelease(release)
	return major >= 7
}

func checkRelease(release string) error {
	major, minor, err := parseRelease(release)
	if err != nil {
		return fmt.Errorf("kernel release %q: %w", release, err)
	}
	if major < 5 || (major == 5 && minor < 15) {
		return fmt.Errorf("kernel %s is too old; upgrade to Linux 5.15 or later", release)
	}
	return nil
}

func explain(err error) error {
	if _, rejected := errors.AsType[*ebpf.VerifierError](err); !rejected && errors.Is(err, unix.EPERM) {
		return errors.New("the kernel refuses BPF to this root; in a container, add --privileged, " +
			"and check that lockdown is not set to confidentiality")
	}
	return fmt.Errorf("loading the BPF programs: %w", err)
}
