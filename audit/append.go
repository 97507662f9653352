package audit

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// HookSession is the Session of an appended record that names none.
const HookSession = "hook"

// StateDir returns the directory of the calling user's own log.
func StateDir() (string, error) {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "agentwatch"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(home, ".local", "state", "agentwatch"), nil
}

// HookLog returns the path of the log that the hook appends to.
func HookLog() (string, error) {
	dir, err := StateDir()
	return filepath.Join(dir, "hook"+extension), err
}

// Append redacts r and adds it to the chain of the log at path, creating the
// log and its directory if need be. Any number of processes may do so at once.
// Such a log has no start or stop records.
func Append(path string, r *Record) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot append to the log %s: %w", path, err)
		}
	}()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, file.Close()) }()
	if err := awaitLock(file); err != nil {
		return err
	}
	head, size, err := prepareToAppend(file)
	if err != nil {
		return err
	}
	ids := newIDSource()
	r.Redact()
	r.stamp(ids.peek(), cmp.Or(r.Session, HookSession))
	if _, err := file.Write(new(Encoder).appendSealed(nil, r, head)); err != nil {
		_ = file.Truncate(size) // leave no torn line
		return err
	}
	return nil
}

// awaitLock gives up after a second, because an agent runs its tool unjudged
// if the hook times out.
func awaitLock(file *os.File) error {
	for deadline := time.Now().Add(time.Second); ; time.Sleep(200 * time.Microsecond) {
		if err := lock(file); !errors.Is(err, errInUse) || time.Now().After(deadline) {
			return err
		}
	}
}
