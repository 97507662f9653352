package redact

import "strings"

// afterWord hides what the word text[start:end] introduces as a secret.
func (s *scanner) afterWord(start, end int) {
	word, rest := s.text[start:end], s.text[end:]
	if word == "-----BEGIN" {
		s.privateKey(end)
		return
	}
	if strings.HasPrefix(rest, ":/") {
		s.userinfo(end + 1)
		return
	}
	// The name may be quoted, as in JSON, and spaced, as in a program.
	sign := skip(s.text, skip(s.text, end, `\"']`), " ")
	if sign < len(s.text) && (s.text[sign] == '=' || s.text[sign] == ':') {
		s.assignment(start, end, sign)
	} else if rest[0] == ' ' && introducesSQLPassword(s.text[:end]) && strings.Contains(s.text[end:skip(s.text, end+1, `\"'`)], "'") {
		s.hideValue(end+1, "")
	} else if rest[0] == ' ' && strings.EqualFold(word, "bearer") {
		if from, to := s.value(end+1, ","); to-from >= shortestToken || strings.ContainsAny(s.text[from:to], "0123456789") {
			s.hideValue(end+1, ",")
		}
	}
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
		if strings.EqualFold(strings.TrimLeft(name, "-"), "key") {
			if from, to := s.value(skip(s.text, at, " "), ",}"); looksRandom(s.text[from:to]) {
				s.hide(from, to)
			}
		}
		return
	}
	switch {
	case strings.HasPrefix(s.text[at:], "="):
		return // a comparison
	case s.text[sign] == ':':
		if before == '/' || before == '{' && strings.HasSuffix(s.text[:start], "${") {
			return // /etc/passwd: or ${TOKEN:-}
		}
		at = skip(s.text, at, " ")
		if isHeader(name) && !isQuote(s.text[sign-1]) {
			s.header(at, before, start == 0)
			return
		}
	case s.text[sign-1] == ' ':
		at = skip(s.text, at, " ")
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
	if port := skip(password, 0, "0123456789"); first < 0 || port > 0 && strings.IndexByte("/?#", password[port]) >= 0 {
		return
	}
	host, _, _ := strings.Cut(password[first:], "/")
	if next := strings.IndexByte(password[first+len(host):], '@'); next >= 0 && !strings.ContainsAny(host, ".:") {
		host = password[first : first+len(host)+next+1] // that was no host
	}
	from := start + len(user) + 1
	if to := from + first + strings.LastIndexByte(host, '@'); !isReference(s.text[from:to]) && !strings.Contains(s.text[from:to], "$(") {
		s.hide(from, to)
	}
}

// privateKey hides the body of the PEM block whose label begins at text[at].
func (s *scanner) privateKey(at int) {
	label, _, found := strings.Cut(s.text[at:min(at+64, len(s.text))], "-----")
	if !found || !strings.Contains(label, "PRIVATE KEY") {
		return
	}
	start := at + len(label) + len("-----")
	for end := start; ; {
		// Whole lines of base64, so that no command can pass for a key.
		from := skip(s.text, end, " \r\n\\")
		to := skip(s.text, from, base64Alphabet)
		if to == from || to-from < shortestToken && !strings.HasPrefix(strings.TrimLeft(s.window(to), " \r\n\\n"), "-----END") {
			s.hide(skip(s.text, start, "\r\n"), end)
			return
		}
		end = to
	}
}
