package gitindex

import "math/bits"

// maxWords gives a bit to each entry of the largest index.
const maxWords = maxSize / objectAt / 64

type bitmap []uint64

func (b bitmap) has(i int) bool { return i/64 < len(b) && b[i/64]>>(i%64)&1 != 0 }

func (b bitmap) count() (n int) {
	for _, word := range b {
		n += bits.OnesCount64(word)
	}
	return n
}

// parseBitmap expands the EWAH bitmap that data starts with. That is a count of
// bits, a count of words, the words, and the position of the last marker among them.
func parseBitmap(data []byte) (b bitmap, rest []byte, ok bool) {
	const head, tail = 8, 4
	if len(data) < head+tail {
		return nil, nil, false
	}
	end := head + 8*int(bigEndian.Uint32(data[4:]))
	if end+tail > len(data) {
		return nil, nil, false
	}
	for words := data[head:end]; len(words) > 0; {
		// A marker holds a bit, how many words are filled with it, and how many plain words follow.
		marker := bigEndian.Uint64(words)
		words = words[8:]
		fill := -(marker & 1)
		filled := int(uint32(marker >> 1))
		plain := int(marker >> 33)
		if len(b)+filled > maxWords || 8*plain > len(words) {
			return nil, nil, false
		}
		for range filled {
			b = append(b, fill)
		}
		for range plain {
			b = append(b, bigEndian.Uint64(words))
			words = words[8:]
		}
	}
	return b, data[end+tail:], true
}
