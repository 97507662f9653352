// Package gitindex reads the list of tracked files from a .git/index file.
// Running git instead would run whatever the repository's configuration names.
package gitindex

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/fnv"
	"io"
)

// The layout of an entry, from gitformat-index(5). Only SHA-1 repositories are read.
const (
	modifiedAt = 8
	modeAt     = 24
	sizeAt     = 36
	objectAt   = 40
	flagsAt    = 60
	fixedSize  = 62
	extended   = 0x4000
	lengthMask = 0xfff
)

var errFormat = errors.New("not a git index of a known format")

// An Entry is a tracked file as it was when it was staged.
type Entry struct {
	Path []byte
	// Modified is in seconds. Both are cut to 32 bits.
	Modified, Size uint32
}

// Read passes each entry to visit, which must not keep its path. It returns a
// fingerprint of what is staged, which stays the same when a command such as git
// status rewrites the index only to refresh its cache of file times.
func Read(index io.Reader, visit func(Entry)) (fingerprint uint64, err error) {
	in := bufio.NewReaderSize(index, 8<<10)
	var header struct {
		Magic          [4]byte
		Version, Count uint32
	}
	if err := binary.Read(in, binary.BigEndian, &header); err != nil {
		return 0, err
	}
	if string(header.Magic[:]) != "DIRC" || header.Version < 2 || header.Version > 4 {
		return 0, errFormat
	}
	sum := fnv.New64a()
	var path []byte
	var buffer [fixedSize + 2]byte
	for range header.Count {
		entry := buffer[:fixedSize]
		if _, err := io.ReadFull(in, entry); err != nil {
			return 0, err
		}
		flags := binary.BigEndian.Uint16(entry[flagsAt:])
		if flags&extended != 0 {
			entry = buffer[:]
			if _, err := io.ReadFull(in, entry[fixedSize:]); err != nil {
				return 0, err
			}
		}
		if header.Version == 4 {
			path, err = readCompressedPath(in, path)
		} else {
			path, err = readPaddedPath(in, path[:0], len(entry))
		}
		if err != nil {
			return 0, err
		}
		if min(len(path), lengthMask) != int(flags&lengthMask) {
			return 0, errFormat
		}
		sum.Write(entry[modeAt : modeAt+4])
		sum.Write(entry[objectAt:])
		sum.Write(path)
		visit(Entry{path, binary.BigEndian.Uint32(entry[modifiedAt:]), binary.BigEndian.Uint32(entry[sizeAt:])})
	}
	return sum.Sum64(), nil
}

func appendString(in *bufio.Reader, path []byte) ([]byte, error) {
	text, err := in.ReadSlice(0)
	return append(path, bytes.TrimSuffix(text, []byte{0})...), err
}

// readPaddedPath reads a path, and the NULs that bring its entry to a multiple of 8 bytes.
func readPaddedPath(in *bufio.Reader, path []byte, entrySize int) ([]byte, error) {
	path, err := appendString(in, path)
	if err != nil {
		return nil, err
	}
	_, err = in.Discard(7 - (entrySize+len(path))%8)
	return path, err
}

// readCompressedPath reads how much to cut from the previous path, and what to add to it.
func readCompressedPath(in *bufio.Reader, previous []byte) ([]byte, error) {
	for cut := 0; ; cut = (cut + 1) << 7 {
		b, err := in.ReadByte()
		if err != nil {
			return nil, err
		}
		if cut |= int(b & 0x7f); cut > len(previous) || len(previous) > in.Size() {
			return nil, errFormat
		}
		if b&0x80 == 0 {
			return appendString(in, previous[:len(previous)-cut])
		}
	}
}
