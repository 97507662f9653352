package redact

// Nearly all text is a path with no secret in it, and the monitor logs a million
// of those a second. Such text has no blank, = or :, and no token's prefix.

// A sieve marks the hashes of some runs of three bytes.
type sieve [1 << 14]uint8

func slot(lastThree uint32) uint32 { return (lastThree << 8 * 0x9e3779b1) >> (32 - 14) }

// prefixEnds holds the last three bytes of every token's prefix, which are
// rarer in paths than the first three.
var prefixEnds = func() (s sieve) {
	for _, kind := range shapes {
		for _, prefix := range kind.prefixes {
			end := prefix[len(prefix)-3:]
			s[slot(uint32(end[0])<<16|uint32(end[1])<<8|uint32(end[2]))] = 1
		}
	}
	return s
}()

var introducers = [256]uint8{' ': 1, '\t': 1, '=': 1, ':': 1}

// isPlain reports whether s certainly holds no secret.
func isPlain(s string) bool {
	var recent uint32
	var suspect uint8
	for i := range len(s) {
		recent = recent<<8 | uint32(s[i])
		suspect |= prefixEnds[slot(recent)] | introducers[s[i]]
	}
	return suspect == 0
}
