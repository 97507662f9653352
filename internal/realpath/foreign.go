package realpath

import (
	"cmp"
	"slices"

	"agentwatch/bpf"
)

const (
	maxNamespaces = 256
	maxLandmarks  = 256 // for each process
)

// foreignMounts is what is known of the other mount namespaces.
//
// /proc shows one as it is now, which may be after the process has changed its
// root, or not at all once the process has gone. But whenever the kernel resolves
// a path it also says where that really is, and such landmarks stand in for /proc.
type foreignMounts struct {
	namespaces map[uint32]*namespace
	remounts   int
	landmarks  map[int]mountTable // of each process that has mounted something
}

type namespace struct {
	mounts mountTable
	readAt int // the count of remounts then
}

// landmark describes a place's directory as if it were a mount.
func landmark(place *bpf.PathRef) mount {
	return mount{device: deviceName(place.Device), root: cmp.Or(place.Inside, "/"), point: cmp.Or(place.Dir, "/")}
}

func (f *foreignMounts) remounted(e *bpf.Remount) {
	f.remounts++
	if _, known := f.landmarks[e.PID]; !known || e.Displaces {
		if len(f.landmarks) >= maxNamespaces {
			clear(f.landmarks)
		}
		f.landmarks[e.PID] = nil
	}
}

func (f *foreignMounts) note(pid int, m mount) {
	if known, mounting := f.landmarks[pid]; mounting {
		f.landmarks[pid] = append(known[max(len(known)+1-maxLandmarks, 0):], m)
	}
}

// around returns the mounts that a process had when it named a place.
func (f *foreignMounts) around(place *bpf.PathRef, pid int) mountTable {
	mounts, current := f.read(place.MountNamespace, pid)
	if place.Device == 0 {
		return mounts
	}
	start := landmark(place)
	if device, inside := mounts.inside(start.point); device != start.device || inside != start.root {
		mounts = nil
	} else if current {
		return mounts
	}
	return slices.Concat(mounts, f.landmarks[pid], mountTable{start})
}

// read returns the latest that /proc has shown of a namespace, and whether
// that was since the last mount. It returns nil for the monitor's own.
func (f *foreignMounts) read(id uint32, pid int) (_ mountTable, current bool) {
	if id == 0 {
		return nil, true
	}
	ns := f.namespaces[id]
	if ns == nil {
		if len(f.namespaces) >= maxNamespaces {
			clear(f.namespaces)
		}
		ns = &namespace{readAt: -1}
		f.namespaces[id] = ns
	}
	if ns.readAt != f.remounts {
		if mounts, err := readMounts(pid); err == nil && len(mounts) > 0 {
			ns.mounts, ns.readAt = mounts, f.remounts
		}
	}
	return ns.mounts, ns.readAt == f.remounts
}
