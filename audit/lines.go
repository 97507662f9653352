package audit

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
)

// maxLine is past the longest record, which is a command line that the kernel
// would just take, escaped, in several fields.
const maxLine = 32 << 20

var errLongLine = fmt.Errorf("it is longer than %d MB", maxLine>>20)

// A lineReader reads one file of a log, compressed or not.
type lineReader struct {
	in      *bufio.Reader
	partial []byte // the start of a line whose end has not been read
	tooLong bool

	number int  // of the line last returned
	torn   bool // the line last returned had no newline
}

func newLineReader(file io.Reader) (*lineReader, error) {
	in := bufio.NewReaderSize(file, 256<<10)
	if magic, _ := in.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, err
		}
		in = bufio.NewReaderSize(unzipped, in.Size())
	}
	return &lineReader{in: in}, nil
}

// noLines stands in for a file that cannot be read.
func noLines() *lineReader { return &lineReader{in: bufio.NewReader(bytes.NewReader(nil))} }

// next returns the next line that is not blank, valid until the next call. If
// the file is not finished, an unended line waits for the rest of itself.
func (l *lineReader) next(finished bool) ([]byte, error) {
	for {
		line, err := l.in.ReadSlice('\n')
		if err != nil || len(l.partial) > 0 {
			l.tooLong = l.tooLong || len(l.partial)+len(line) > maxLine
			if !l.tooLong {
				l.partial = append(l.partial, line...)
			}
			line = l.partial
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err != nil && (!errors.Is(err, io.EOF) || !finished || len(line) == 0):
			return nil, err
		}
		l.number++
		l.partial, l.torn = l.partial[:0], err != nil
		if l.tooLong {
			l.tooLong = false
			return nil, errLongLine
		}
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
		if len(line) > 0 {
			return line, nil
		}
	}
}
