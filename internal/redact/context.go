package redact

import (
	"slices"
	"strings"
)

// afterWord hides what the word text[start:end] introduces as a secret.
func (s *scanner) afterWord(start, end int) {
	word, rest := s.text[start:end], s.text[end:]
	if start >= s.fieldEnd && (holdsName(word) || holdsValue(word)) {
		s.pair(start)
	}
	if s.opensElement(start) {
		s.element(start, end)
	}
	s.call(start, end)
	if strings.HasPrefix(rest, ":/") {
		s.userinfo(end + 1)
		return
	}
	// The name may be quoted, as in JSON, and spaced, as in a program.
	sign := skip(s.text, skip(s.text, end, `\"']`), " \t")
	switch {
	case sign < len(s.text) && (s.text[sign] == '=' || s.text[sign] == ':'):
		s.assignment(start, end, sign)
	case rest[0] != ' ':
	case s.precedesSQLPassword(end):
		s.hideValue(end+1, "")
	case strings.EqualFold(word, "bearer"):
		from, to := s.value(end+1, ",")
		if to-from >= shortestToken || strings.ContainsAny(s.text[from:to], digits) {
			s.hideValue(end+1, ",")
		}
	}
}

// precedesSQLPassword reports whether the space at text[at] comes before a quoted password in SQL.
func (s *scanner) precedesSQLPassword(at int) bool {
	return introducesSQLPassword(s.text[:at]) && strings.Contains(s.text[at:skip(s.text, at+1, `\"'`)], "'")
}

// assignment hides the value after the = or : at sign, if text[start:end] names a secret.
func (s *scanner) assignment(start, end, sign int) {
	name, before := s.text[start:end], byte(' ')
	if start > 0 {
		before = s.text[start-1]
	}
	inQuery := before == '?' || before == '&'
	at := sign + 1
	if !isSecretName(name) && (!inQuery || !isSecretParameter(name)) {
		s.keyField(name, at)
		return
	}
	inExpansion := strings.HasSuffix(s.text[:start], "${")
	switch {
	case strings.HasPrefix(s.text[sign:], "=>"), strings.HasPrefix(s.text[sign:], ":="):
		if inExpansion {
			s.hideValue(at+1, "}")
		} else if value := skip(s.text, at+1, " \t"); skip(s.text, value, `\"'`) > value {
			s.hideValue(value, "") // only if quoted, since > is also a redirection
		}
		return
	case strings.HasPrefix(s.text[at:], "="):
		return // a comparison
	case s.text[sign] == ':':
		if before == '/' || inExpansion {
			return // /etc/passwd: or ${TOKEN:-}
		}
		at = s.skipToNextLine(skip(s.text, at, " \t"))
		if isHeader(name) && !isQuote(s.text[sign-1]) {
			s.header(at, before, start == 0)
			return
		}
	case isBlank(s.text[sign-1]):
		at = skip(s.text, at, " \t")
	case name[0] == '-' && isQuote(before):
		s.hideUpTo(at, before) // '--password=two words'
		return
	}
	if s.text[sign] == ':' {
		at = s.skipScheme(at)
		s.hideValue(at, ",}")
	} else {
		s.hideValue(at, "")
	}
}

// skipToNextLine moves from the end of a line of YAML, at text[at], to a value
// that is indented on the next. It stays if that could be a command.
func (s *scanner) skipToNextLine(at int) int {
	lineEnd := skip(s.text, at, "|>+-")
	if c, _ := unescape(s.text[lineEnd:]); c != '\n' && c != '\r' {
		return at
	}
	from := s.skipSpacing(lineEnd)
	_, to := s.value(from, ":")
	if s.text[from-1] != ' ' || skip(s.text, from, "./~-") > from || skip(s.text, to, " :") > to {
		return at
	}
	return from
}

// header hides the value of an HTTP header whose name followed the byte before.
func (s *scanner) header(at int, before byte, wholeArgument bool) {
	at = s.skipScheme(at)
	switch {
	case isQuote(before) && at < len(s.text) && !isQuote(s.text[at]):
		s.hideUpTo(at, before)
	case wholeArgument:
		s.hideUpTo(at, '\n')
	default:
		s.hideValue(at, "")
	}
}

func (s *scanner) skipScheme(at int) int {
	for at < len(s.text) {
		from := skip(s.text, at, `\"'`)
		end := from + wordLength(s.text[from:])
		if !isScheme(s.text[from:end]) || !strings.HasPrefix(s.text[end:], " ") {
			break
		}
		at = skip(s.text, end, " ")
	}
	return at
}

// userinfo hides the password in the URL whose slashes begin at text[at]. One
// slash is enough, as it is when a program has tried a URL as a path.
func (s *scanner) userinfo(at int) {
	start := skip(s.text, at, "/")
	authority := s.window(start)
	if end := strings.Index(authority, "://"); end >= 0 {
		authority = authority[:end]
	}
	if end := strings.IndexAny(authority, " \t\n\"'`<>|"); end >= 0 {
		authority = authority[:end]
	}
	if user, _, found := strings.Cut(authority, "@"); found && looksRandom(user) {
		s.hide(start, start+len(user)) // a token, in place of a name
		return
	}
	user, password, hasPassword := strings.Cut(authority, ":")
	if !hasPassword || strings.ContainsAny(user, "/?#") {
		return
	}
	// People leave any character unescaped in a password, but digits alone
	// before a slash are a port.
	first := strings.IndexByte(password, '@')
	port := skip(password, 0, digits)
	if first < 0 || (port > 0 && strings.IndexByte("/?#", password[port]) >= 0) {
		return
	}
	host, _, _ := strings.Cut(password[first:], "/")
	if next := strings.IndexByte(password[first+len(host):], '@'); next >= 0 && !strings.ContainsAny(host, ".:") {
		host = password[first : first+len(host)+next+1] // that was no host
	}
	from := start + len(user) + 1
	to := from + first + strings.LastIndexByte(host, '@')
	if secret := s.text[from:to]; !isReference(secret) && !strings.Contains(secret, "$(") {
		s.hide(from, to)
	}
}

// call hides the last argument of setPassword("x") or define("DB_PASSWORD", "x"),
// where the name of the secret ends at text[end].
func (s *scanner) call(start, end int) {
	var at int
	switch comma := skip(s.text, end, `\"'`); {
	case s.text[end] == '(' && strings.HasPrefix(strings.ToLower(s.text[start:end]), "set"):
		at = end + 1
	case comma > end && strings.HasPrefix(s.text[comma:], ",") && s.opensCall(start):
		at = skip(s.text, comma+1, " ")
	default:
		return
	}
	from, to := s.value(at, "")
	if from > at && strings.HasPrefix(s.text[skip(s.text, to, `\"' `):], ")") && isSecretName(s.text[start:end]) {
		s.hideValue(at, "")
	}
}

// opensCall reports whether the word at text[start] begins the first argument of a call.
func (s *scanner) opensCall(start int) bool {
	const longestLead = 64
	before := strings.TrimRight(s.text[max(start-longestLead, 0):start], lowerCase+".")
	return strings.HasSuffix(strings.TrimRight(before, `\"' `), "(")
}

// keyField hides the value at text[at] if, under a name that is not always a
// secret's, it looks like part of a key.
func (s *scanner) keyField(name string, at int) {
	const shortestNumber = 22 // 128 bits
	from := skip(s.text, at, ` $\"'`)
	to := from + wordLength(s.text[from:])
	switch value := s.text[from:to]; {
	case endsWithAny(name, "Private-MAC", "Argon2-Salt", "DEK-Info"):
		s.hideValue(skip(s.text, at, " "), "")
	case strings.HasSuffix(s.text[:from], "$"), skip(s.text, to, "./") > to: // a variable or a file
	case strings.EqualFold(strings.TrimLeft(name, "-"), "key") && looksRandom(value),
		slices.Contains(privateJWKFields, name) && len(value) >= shortestNumber && !isName(value):
		s.hide(from, to)
	}
}

var privateJWKFields = []string{"d", "p", "q", "dp", "dq", "qi", "k"}
