package report

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"agentwatch/audit"
)

// CheckOutput refuses a path where saving a report would do harm.
func CheckOutput(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
		}
		return nil
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; name one, or - for standard output", path)
	}
	if reader, err := audit.Open(path); err == nil {
		defer reader.Close()
		if _, err := reader.Next(); err == nil {
			return fmt.Errorf("%s is an audit log, which a report must not replace", path)
		}
	}
	return nil
}

// Save puts what write produces at path, whole or not at all. Like the log, it
// is private: only owner can read it.
func Save(path string, owner int, write func(io.Writer) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot write %s: %w", path, err)
		}
	}()
	file, err := renameio.NewPendingFile(path,
		renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	out := bufio.NewWriter(file)
	if err := errors.Join(write(out), out.Flush(), file.Chown(owner, -1)); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
