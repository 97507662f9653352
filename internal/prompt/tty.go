package prompt

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// A tty is a terminal on which no call blocks. Those that read, write or change
// its mode belong to one goroutine, which has called shieldFromJobControl.
type tty struct {
	fd     int
	device uint32
	cooked *unix.Termios // the mode to restore, if it was changed
}

// openTTY opens f's terminal anew: O_NONBLOCK on f itself would reach the shell that shares it.
func openTTY(f *os.File) (*tty, error) {
	device, err := terminalDevice(f)
	if err != nil {
		return nil, fmt.Errorf("%s is not a terminal", f.Name())
	}
	path := fmt.Sprintf("/proc/self/fd/%d", f.Fd())
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot open the terminal: %w", err)
	}
	return &tty{fd: fd, device: device}, nil
}

// terminalDevice identifies a terminal, even one opened as /dev/tty.
func terminalDevice(f *os.File) (uint32, error) {
	return unix.IoctlGetUint32(int(f.Fd()), unix.TIOCGDEV)
}

// shieldFromJobControl keeps the calling goroutine's use of a terminal from
// stopping the whole process when that is a background job. Ignoring the
// signals would do too, but children would inherit it. The thread ends with the goroutine.
func shieldFromJobControl() {
	runtime.LockOSThread()
	var signals unix.Sigset_t
	signals.Val[0] = 1<<(unix.SIGTTIN-1) | 1<<(unix.SIGTTOU-1)
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &signals, nil) // fails only on a bad argument
}

func (t *tty) is(f *os.File) bool {
	device, err := terminalDevice(f)
	return err == nil && device == t.device
}

// foreground reports whether the keyboard is ours.
func (t *tty) foreground() bool {
	group, err := unix.IoctlGetUint32(t.fd, unix.TIOCGPGRP)
	// Job control applies only to the controlling terminal.
	return errors.Is(err, unix.ENOTTY) || (err == nil && int(group) == unix.Getpgrp())
}

func (t *tty) hungUp() bool {
	_, err := unix.IoctlGetTermios(t.fd, unix.TCGETS)
	return err != nil
}

func (t *tty) screen() screen {
	s := screen{columns: 80, rows: 24, colour: os.Getenv("NO_COLOR") == ""}
	if size, err := unix.IoctlGetWinsize(t.fd, unix.TIOCGWINSZ); err == nil && size.Col > 0 && size.Row > 0 {
		s.columns, s.rows = int(size.Col), int(size.Row)
	}
	return s
}

// takeKeys makes keys arrive one by one and unechoed. Ctrl-C keeps its meaning; Ctrl-Z loses it.
func (t *tty) takeKeys() error {
	mode, err := unix.IoctlGetTermios(t.fd, unix.TCGETS)
	if err != nil {
		return err
	}
	if t.cooked == nil {
		t.cooked = new(*mode)
	}
	mode.Lflag = mode.Lflag&^(unix.ICANON|unix.ECHO) | unix.ISIG
	mode.Cc[unix.VMIN] = 1
	mode.Cc[unix.VTIME] = 0
	mode.Cc[unix.VSUSP] = 0
	return unix.IoctlSetTermios(t.fd, unix.TCSETS, mode)
}

// restore undoes takeKeys, unless the terminal has passed to a job with a mode of its own.
func (t *tty) restore() {
	if t.cooked != nil && t.foreground() {
		t.read() // what was typed at a question is not for the shell
		_ = unix.IoctlSetTermios(t.fd, unix.TCSETS, t.cooked)
		t.cooked = nil
	}
}

// read returns all that has been typed and not yet read.
func (t *tty) read() []byte {
	var keys [4096]byte // the size of the kernel's own buffer
	n, _ := unix.Read(t.fd, keys[:])
	return keys[:max(n, 0)]
}

// write returns the part of text that the terminal cannot take yet. One that has hung up takes it all.
func (t *tty) write(text []byte) (rest []byte) {
	for len(text) > 0 {
		n, err := unix.Write(t.fd, text)
		switch {
		case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EINTR):
			return text
		case err != nil:
			return nil
		}
		text = text[n:]
	}
	return nil
}

func (t *tty) close() { unix.Close(t.fd) }
