package redact

// Nearly all text is a path with no secret in it, and the monitor logs a million
// of those a second. Such text has no blank, =, : or <, no token's prefix, and
// few capitals.

// capitalsInKeyLine is about the fewest that a line of a key has. The average is 26.
const capitalsInKeyLine = 11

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

// introducer outweighs any number of capitals, so that one sum counts both.
const introducer = 1 << 32

var weights = func() [256]uint64 {
	table := [256]uint64{' ': introducer, '\t': introducer, '=': introducer, ':': introducer, '<': introducer}
	for _, c := range upperCase {
		table[c] = 1
	}
	return table
}()

// survey reports whether a scanner could find a secret in s, and counts its capitals.
func survey(s string) (suspect bool, capitals int) {
	var recent uint32
	var prefixes uint8
	var sum uint64
	for i := range len(s) {
		recent = recent<<8 | uint32(s[i])
		prefixes |= prefixEnds[slot(recent)]
		sum += weights[s[i]]
	}
	return prefixes != 0 || sum >= introducer, int(sum % introducer)
}
