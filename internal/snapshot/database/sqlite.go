package database

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"math/bits"
	"slices"
	"strings"
)

const (
	logHeaderSize   = 32
	frameHeaderSize = 24
	checksumSize    = 8
	// logMagic has its last bit set if the checksums take words as big-endian.
	logMagic    = 0x377f0682
	logVersion  = 3007000
	minPageSize = 512
	maxPageSize = 64 << 10
)

var errMissingPages = errors.New("the log names more pages than the database has")

// Log returns the path of the write-ahead log, if the database is SQLite's.
func (d Database) Log() (path string, ok bool) {
	path = d.Path + writeAheadLog
	return path, slices.Contains(d.Files, path)
}

// IsLogIndex reports whether a file is SQLite's index of a write-ahead log. Readers
// write to it too, and the first to open the database makes it afresh.
func IsLogIndex(name string, file io.ReaderAt) bool {
	if !strings.HasSuffix(name, sharedMemory) {
		return false
	}
	var version [4]byte
	_, err := file.ReadAt(version[:], 0)
	return err == nil && binary.NativeEndian.Uint32(version[:]) == logVersion
}

// Checkpointed returns the SHA-256 of what a SQLite database's main file would hold
// after a checkpoint, which moves the committed pages there from the log.
func Checkpointed(main, log *io.SectionReader) ([sha256.Size]byte, error) {
	sum := sha256.New()
	commits, err := readCommits(log)
	if err != nil {
		return [sha256.Size]byte{}, err
	}
	if commits.pages == 0 {
		_, err = io.Copy(sum, main)
	} else {
		err = commits.writePages(sum, main, log)
	}
	return [sha256.Size]byte(sum.Sum(nil)), err
}

// commits is what the finished transactions in a log come to.
type commits struct {
	pageSize int64
	pages    int64           // in the database
	offsets  map[int64]int64 // in the log, by page number
}

func (c commits) writePages(w io.Writer, main, log *io.SectionReader) error {
	page := make([]byte, c.pageSize)
	for number := int64(1); number <= c.pages; number++ {
		from, offset := main, (number-1)*c.pageSize
		if inLog, found := c.offsets[number]; found {
			from, offset = log, inLog
		}
		if _, err := from.ReadAt(page, offset); errors.Is(err, io.EOF) {
			return errMissingPages
		} else if err != nil {
			return err
		}
		if _, err := w.Write(page); err != nil {
			return err
		}
	}
	return nil
}

// readCommits stops at the first frame that is torn, or left from before the log last started over.
func readCommits(log *io.SectionReader) (commits, error) {
	if log.Size() < logHeaderSize {
		return commits{}, nil
	}
	header := make([]byte, logHeaderSize)
	if _, err := log.ReadAt(header, 0); err != nil {
		return commits{}, err
	}
	sum, pageSize, valid := parseLogHeader(header)
	if !valid {
		return commits{}, nil
	}

	c := commits{pageSize: pageSize, offsets: map[int64]int64{}}
	salt, uncommitted := header[16:24], map[int64]int64{}
	frame := make([]byte, frameHeaderSize+pageSize)
	for offset := int64(logHeaderSize); offset+int64(len(frame)) <= log.Size(); offset += int64(len(frame)) {
		if _, err := log.ReadAt(frame, offset); err != nil {
			return commits{}, err
		}
		number, pagesAfterCommit := word(frame, 0), word(frame, 4)
		sum.add(frame[:8])
		sum.add(frame[frameHeaderSize:])
		if number == 0 || !bytes.Equal(frame[8:16], salt) || !sum.ends(frame[:frameHeaderSize]) {
			break
		}
		uncommitted[number] = offset + frameHeaderSize
		if pagesAfterCommit != 0 {
			c.pages = pagesAfterCommit
			maps.Copy(c.offsets, uncommitted)
			clear(uncommitted)
		}
	}
	return c, nil
}

func parseLogHeader(header []byte) (sum checksum, pageSize int64, valid bool) {
	magic, pageSize := word(header, 0), word(header, 8)
	sum.order = binary.LittleEndian
	if magic&1 != 0 {
		sum.order = binary.BigEndian
	}
	sum.add(header[:logHeaderSize-checksumSize])
	validSize := minPageSize <= pageSize && pageSize <= maxPageSize && bits.OnesCount64(uint64(pageSize)) == 1
	return sum, pageSize, magic&^1 == logMagic && validSize && sum.ends(header)
}

func word(data []byte, offset int) int64 { return int64(binary.BigEndian.Uint32(data[offset:])) }

// A checksum runs from the start of a log.
type checksum struct {
	order         binary.ByteOrder
	first, second uint32
}

func (c *checksum) add(data []byte) {
	for ; len(data) > 0; data = data[checksumSize:] {
		c.first += c.order.Uint32(data) + c.second
		c.second += c.order.Uint32(data[4:]) + c.first
	}
}

// ends reports whether a header ends with the checksum.
func (c *checksum) ends(header []byte) bool {
	stored := header[len(header)-checksumSize:]
	return word(stored, 0) == int64(c.first) && word(stored, 4) == int64(c.second)
}
