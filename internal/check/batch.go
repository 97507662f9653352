package check

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"agentwatch/rules"
)

const maxLineBytes = 32 << 20

// Batch answers each line of in that is not blank with one line on out. A line
// that cannot be judged is answered "block", and makes Batch fail at the end.
func (c *Checker) Batch(in io.Reader, out io.Writer) error {
	answers := bufio.NewWriter(out)
	lines := bufio.NewReader(flushingReader{in, answers})
	var firstFault error
	for number := 1; ; number++ {
		line, readErr := readLine(lines)
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return readErr
		}
		if len(line) > 0 {
			a, err := c.checkLine(line)
			if err != nil {
				err = fmt.Errorf("line %d: %w", number, err)
				a = Answer{Verdict: rules.Block, Level: rules.Critical, Reason: err.Error(), Error: err.Error()}
				firstFault = cmp.Or(firstFault, err)
			}
			if err := a.WriteJSON(answers); err != nil {
				return err
			}
		}
		if readErr != nil {
			return cmp.Or(answers.Flush(), firstFault)
		}
	}
}

// A flushingReader sends the answers so far before it waits for more questions,
// so that a program can put them one at a time.
type flushingReader struct {
	in      io.Reader
	answers *bufio.Writer
}

func (r flushingReader) Read(p []byte) (int, error) {
	if err := r.answers.Flush(); err != nil {
		return 0, err
	}
	return r.in.Read(p)
}

// readLine consumes a whole line, but keeps little more than maxLineBytes of it.
func readLine(lines *bufio.Reader) (line []byte, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var piece []byte
		piece, err = lines.ReadSlice('\n')
		if len(line) <= maxLineBytes {
			line = append(line, piece...)
		}
	}
	if len(line) > maxLineBytes {
		return line, err
	}
	return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))), err
}

func (c *Checker) checkLine(line []byte) (Answer, error) {
	if len(line) > maxLineBytes {
		return Answer{}, fmt.Errorf("longer than the limit of %d MiB", maxLineBytes>>20)
	}
	var request struct {
		Kind  string  `json:"kind"`
		Input *string `json:"input"`
	}
	err := json.Unmarshal(line, &request)
	if _, broken := errors.AsType[*json.SyntaxError](err); broken {
		return Answer{}, fmt.Errorf("broken JSON: %w", err)
	}
	if err != nil || request.Input == nil {
		return Answer{}, errors.New(`want an object with the strings "kind" and "input"`)
	}
	return c.Check(request.Kind, *request.Input)
}
