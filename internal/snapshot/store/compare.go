package store

import (
	"bufio"
	"bytes"
	"errors"
	"hash/maphash"
	"io"
	"math/bits"
	"math/rand/v2"
)

const (
	// usualChunk is the mean length of the chunks that two versions are compared by.
	usualChunk = 2 << 10
	// maxChunks bounds the memory of a comparison. A larger file has longer chunks.
	maxChunks = 1 << 16
	readSize  = 32 << 10
)

// writeDelta writes content as a delta on base. It compares with the bytes that
// base really holds, so damage to base does not spread.
func writeDelta(out io.Writer, content io.Reader, base *object) error {
	in := bufio.NewReaderSize(content, readSize)
	shared, err := skipSharedPrefix(in, base.from(0))
	if err != nil {
		return err
	}
	delta := deltaWriter{out: out}
	delta.addFromBase(0, shared)

	// The seed is secret, so nobody can make two chunks that pass for each other.
	seed := maphash.MakeSeed()
	chunks := newChunker(base.size - shared)
	offsets, offset := map[uint64]int64{}, shared
	err = chunks.each(base.from(shared), func(chunk []byte) error {
		offsets[maphash.Bytes(seed, chunk)] = offset
		offset += int64(len(chunk))
		return nil
	})
	if err != nil {
		return err
	}
	err = chunks.each(in, func(chunk []byte) error {
		source, found := offsets[maphash.Bytes(seed, chunk)]
		if !found {
			return delta.addNew(chunk)
		}
		delta.addFromBase(source, int64(len(chunk)))
		return nil
	})
	if err != nil {
		return err
	}
	return delta.finish(base.hash)
}

// skipSharedPrefix reads from in for as long as it agrees with other, and returns how far that is.
func skipSharedPrefix(in *bufio.Reader, other io.Reader) (shared int64, err error) {
	theirs := make([]byte, in.Size())
	for {
		ours, err := in.Peek(in.Size())
		if !atEndOrNil(err) {
			return 0, err
		}
		n, err := io.ReadFull(other, theirs[:len(ours)])
		if !atEndOrNil(err) {
			return 0, err
		}
		same, _ := in.Discard(sharedLength(ours[:n], theirs[:n])) // it is in the buffer
		shared += int64(same)
		if same < len(theirs) {
			return shared, nil
		}
	}
}

func atEndOrNil(err error) bool {
	return err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// sharedLength returns how many bytes two slices of one length begin with alike.
func sharedLength(a, b []byte) int {
	if bytes.Equal(a, b) {
		return len(a)
	}
	n := 0
	for a[n] == b[n] {
		n++
	}
	return n
}

// A chunker cuts a stream at places that the bytes just before decide, so that
// the cuts of two versions fall together again after an insertion. It uses a gear hash.
type chunker struct {
	shortest, longest int
	mask              uint64 // a cut is where these bits of the hash are clear
}

// gear gives each byte a random number. No stored data depends on the values.
var gear = func() (table [256]uint64) {
	source := rand.NewPCG(1, 1)
	for i := range table {
		table[i] = source.Uint64()
	}
	return table
}()

func newChunker(streamSize int64) chunker {
	half := int(max(usualChunk, streamSize/maxChunks) / 2)
	width := bits.Len(uint(half)) - 1
	return chunker{shortest: half, longest: 16 * half, mask: ^uint64(0) << (64 - width)}
}

func (c chunker) each(stream io.Reader, visit func(chunk []byte) error) error {
	scanner := bufio.NewScanner(stream)
	scanner.Buffer(make([]byte, readSize+c.longest), 0)
	scanner.Split(c.split)
	for scanner.Scan() {
		if err := visit(scanner.Bytes()); err != nil {
			return err
		}
	}
	return scanner.Err()
}

// split is a bufio.SplitFunc.
func (c chunker) split(data []byte, atEOF bool) (int, []byte, error) {
	if len(data) == 0 || (len(data) < c.longest && !atEOF) {
		return 0, nil, nil
	}
	n := c.cut(data[:min(len(data), c.longest)])
	return n, data[:n], nil
}

func (c chunker) cut(data []byte) int {
	// The hash covers the last 64 bytes, so it starts that far before a cut may come.
	var hash uint64
	for i := c.shortest - 64; i < len(data); i++ {
		hash = hash<<1 + gear[data[i]]
		if hash&c.mask == 0 && i >= c.shortest {
			return i + 1
		}
	}
	return len(data)
}
