package launch

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// launcherVariable tells a monitor which process to watch.
const launcherVariable = "AGENTWATCH_LAUNCHER"

// A Link is the monitor's connection to its parent. Up it goes one byte when
// all is armed. Down come a byte for each Ctrl-C, and the end when it must stop.
type Link struct {
	Launcher int
	file     *os.File
}

// Linked returns the link of a process that Run started as its monitor, or nil.
func Linked() *Link {
	pid, err := strconv.Atoi(os.Getenv(launcherVariable))
	if err != nil {
		return nil
	}
	unix.CloseOnExec(linkFD)
	return &Link{pid, os.NewFile(linkFD, "link")}
}

// Armed lets the command start.
func (l *Link) Armed() {
	_, _ = l.file.Write([]byte{0}) // Listen notices if the parent is gone
}

// Listen calls interrupt for each Ctrl-C, and returns when the session must end.
func (l *Link) Listen(interrupt func()) {
	for {
		if _, err := l.file.Read(make([]byte, 1)); err != nil {
			return
		}
		interrupt()
	}
}

func newLink() (parent, child *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	// Only a descriptor that does not block can be closed during a read.
	err = unix.SetNonblock(fds[0], true)
	return os.NewFile(uintptr(fds[0]), "link"), os.NewFile(uintptr(fds[1]), "link"), err
}
