package store

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// smallObject is the size up to which a file is hashed in memory before any of it is written.
const smallObject = 256 << 10

// ErrDamaged means that a stored copy is missing or does not match its hash.
var ErrDamaged = errors.New("its snapshot is damaged")

// Put is the Sink that stores. It returns ErrFull if there is no room.
func (s *Store) Put(content io.Reader, size int64) (Hash, int64, error) {
	if size > smallObject {
		return s.putStream(content, size)
	}
	n, err := io.ReadFull(content, s.buffer[:size])
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return Hash{}, 0, err
	}
	data, size := s.buffer[:n], int64(n)
	hash := Hash(sha256.Sum256(data))
	if s.reuse(hash, size) {
		return hash, size, nil
	}
	if err := s.space.take(size); err != nil {
		return Hash{}, 0, err
	}
	// No rename is needed: an object that is cut short has the wrong size, and is never reused.
	file, err := s.openObject(hash.String(), unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC)
	if err != nil {
		return Hash{}, 0, err
	}
	_, err = file.Write(data)
	return hash, size, errors.Join(err, file.Close())
}

// putStream copies first and hashes the copy, because the original may change meanwhile.
func (s *Store) putStream(content io.Reader, size int64) (hash Hash, n int64, err error) {
	if err := s.space.take(size); err != nil {
		return Hash{}, 0, err
	}
	temp, kept := "tmp-"+rand.Text(), false
	defer func() {
		if !kept {
			_ = unix.Unlinkat(s.objectsFD(), temp, 0) // or else the next sweep does it
			s.space.unsettled -= onDisk(size)
		}
	}()
	file, err := s.openObject(temp, unix.O_RDWR|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return Hash{}, 0, err
	}
	defer file.Close()
	if source, ok := content.(*os.File); ok && clone(file, source) {
		hash, n, err = Digest(file, math.MaxInt64)
	} else {
		hash, n, err = Digest(io.TeeReader(content, file), size)
	}
	if err != nil || s.reuse(hash, n) {
		return hash, n, err
	}
	err = unix.Renameat(s.objectsFD(), temp, s.objectsFD(), hash.String())
	kept = err == nil
	return hash, n, err
}

// clone makes to a reflink of from, if their file system can.
func clone(to, from *os.File) bool { return unix.IoctlFileClone(int(to.Fd()), int(from.Fd())) == nil }

// reuse reports whether an object exists. It renews the object's time, which
// tells a sweep that a running session may need it.
func (s *Store) reuse(hash Hash, size int64) bool {
	return s.Has(hash, size) && unix.UtimesNanoAt(s.objectsFD(), hash.String(), nil, 0) == nil
}

// Has reports whether there is an object of this hash and size.
func (s *Store) Has(hash Hash, size int64) bool { return s.size(hash) == size }

// size returns -1 for an object that is missing.
func (s *Store) size(hash Hash) int64 {
	var stat unix.Stat_t
	if unix.Fstatat(s.objectsFD(), hash.String(), &stat, 0) != nil {
		return -1
	}
	return stat.Size
}

// Copy writes an object to w. After ErrDamaged, what was written must be thrown away.
func (s *Store) Copy(w io.Writer, hash Hash) error {
	file, err := s.openObject(hash.String(), unix.O_RDONLY)
	if errors.Is(err, unix.ENOENT) {
		return ErrDamaged
	} else if err != nil {
		return err
	}
	defer file.Close()
	if target, ok := w.(*os.File); ok && clone(target, file) {
		w = io.Discard
	}
	got, _, err := Digest(io.TeeReader(file, w), math.MaxInt64)
	if err == nil && got != hash {
		return ErrDamaged
	}
	return err
}

// Read returns a small object.
func (s *Store) Read(hash Hash) ([]byte, error) {
	var data bytes.Buffer
	err := s.Copy(&data, hash)
	return data.Bytes(), err
}

// Secure checks an object and waits until it is on the disk, for the caller is
// about to destroy the original.
func (s *Store) Secure(hash Hash) error {
	if err := s.Copy(io.Discard, hash); err != nil {
		return err
	}
	file, err := s.openObject(hash.String(), unix.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

// Discard sets a damaged object aside until the next sweep, so that the same
// contents are stored afresh when they are next seen.
func (s *Store) Discard(hash Hash) {
	// This fails if the damage is that the object is missing.
	_ = unix.Renameat(s.objectsFD(), hash.String(), s.objectsFD(), "damaged-"+hash.String())
}

func (s *Store) objectsFD() int { return int(s.objects.Fd()) }

func (s *Store) openObject(name string, flags int) (*os.File, error) {
	fd, err := unix.Openat(s.objectsFD(), name, flags|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}
