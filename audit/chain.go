package audit

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
)

// A Hash is one link of a log's chain: the first half of the SHA-256 of a line
// that has the previous line's Hash in the place of its own.
type Hash [16]byte

// String returns h in hexadecimal.
func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// MarshalText returns h in hexadecimal.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText reads what MarshalText writes.
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != hashDigits {
		return fmt.Errorf("a hash has %d hexadecimal digits, not %d", hashDigits, len(text))
	}
	_, err := hex.Decode(h[:], text)
	return err
}

// digitPairs holds each byte in hexadecimal.
var digitPairs = func() (pairs [256][2]byte) {
	for i := range pairs {
		hex.Encode(pairs[i][:], []byte{byte(i)})
	}
	return pairs
}()

// put is a faster hex.Encode, since every record pays for it twice.
func (h *Hash) put(text []byte) {
	digits := (*[hashDigits]byte)(text)
	for i, b := range h {
		*(*[2]byte)(digits[2*i:]) = digitPairs[b]
	}
}

// Every line ends with chainOpen, a Hash and chainClose.
const (
	chainOpen  = `,"chain":"`
	hashDigits = 2 * len(Hash{})
	chainClose = `"}`
)

// seal overwrites the Hash that ends line with the one that follows from
// previous, and returns it. The line has no newline.
func seal(line []byte, previous Hash) Hash {
	slot := line[len(line)-len(chainClose)-hashDigits:]
	previous.put(slot)
	sum := sha256.Sum256(line)
	next := Hash(sum[:len(previous)])
	next.put(slot)
	return next
}

// chainOf returns the Hash that ends line, if one does.
func chainOf(line []byte) (h Hash, ok bool) {
	line, ok = bytes.CutSuffix(line, []byte(chainClose))
	split := len(line) - hashDigits
	if !ok || split <= 0 || !bytes.HasSuffix(line[:split], []byte(chainOpen)) {
		return Hash{}, false
	}
	err := h.UnmarshalText(line[split:])
	return h, err == nil
}

const idDigits = 12

// An idSource counts up from a random number, so that IDs differ between
// sessions and the distance between two says how many records lay between.
type idSource struct {
	number uint64
	ready  string // IDs are made in bulk to spare each record an allocation
}

func newIDSource() idSource {
	var seed [8]byte
	_, _ = rand.Read(seed[:]) // never fails
	return idSource{number: binary.BigEndian.Uint64(seed[:]) >> 17}
}

// peek returns the next ID, and goes on doing so until advance is called.
func (s *idSource) peek() string {
	if s.ready == "" {
		var block [256 * idDigits]byte
		var number [8]byte
		for at := 0; at < len(block); at += idDigits {
			binary.BigEndian.PutUint64(number[:], s.number)
			hex.Encode(block[at:], number[len(number)-idDigits/2:])
			s.number++
		}
		s.ready = string(block[:])
	}
	return s.ready[:idDigits]
}

func (s *idSource) advance() { s.ready = s.ready[idDigits:] }

func randomName() string {
	var name [4]byte
	_, _ = rand.Read(name[:]) // never fails
	return hex.EncodeToString(name[:])
}
