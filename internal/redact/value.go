package redact

import "strings"

// longestValue bounds each look ahead, which keeps the scan linear.
const longestValue = 8 << 10

// deepestEscape is more backslashes than four levels of quoting make of one.
const deepestEscape = 24

func wordLength(s string) int { return inWord.prefix(s) }

func isBlank(c byte) bool    { return c == ' ' || c == '\t' || c == '\n' || c == '\r' }
func isQuote(c byte) bool    { return c == '"' || c == '\'' }
func isOperator(c byte) bool { return c == ';' || c == '|' || c == '&' }

// isSpelledBlank reports whether s begins with a newline or tab as $'...' and JSON write them.
func isSpelledBlank(s string) bool { return strings.HasPrefix(s, `\n`) || strings.HasPrefix(s, `\t`) }

// skip returns the first index from at whose byte is not in set.
func skip(s string, at int, set string) int {
	for at < len(s) && strings.IndexByte(set, s[at]) >= 0 {
		at++
	}
	return at
}

func (s *scanner) window(at int) string { return s.text[at:min(at+longestValue, len(s.text))] }

// value returns the bounds of the value at text[at], without its quotes. An
// unquoted one also ends at any byte of stops.
//
// The value may lie under any depth of quoting, where its own opening quote has
// become \" or '\” or '"'"'. So the whole run of quotes and backslashes is
// taken as the opening, and the same run again as the closing.
func (s *scanner) value(at int, stops string) (from, to int) {
	if strings.HasPrefix(s.text[at:], "$'") {
		at++
	}
	from = skip(s.text, at, `\"'`)
	if opening := s.text[at:from]; strings.ContainsAny(opening, `"'`) {
		body := s.window(from)
		if body == "" || isBlank(body[0]) || isOperator(body[0]) || body[0] == ')' {
			return from, from // those quotes closed something
		}
		if end := closing(body, opening); end >= 0 {
			return from, from + beforeCommand(body[:end])
		}
	} else {
		from = at
	}
	for to = from; to < len(s.text); to++ {
		c := s.text[to]
		if c == '\\' && to+1 < len(s.text) && strings.IndexByte("\\\"'\nnt", s.text[to+1]) < 0 {
			to++
		} else if needsQuotes[c] || strings.IndexByte(stops, c) >= 0 {
			break
		}
	}
	if to > from && strings.HasPrefix(s.text[to-1:], "$(") {
		to--
	}
	return from, to
}

// needsQuotes holds the bytes that end a shell word, or begin a quotation in it.
var needsQuotes = alphabetOf(" \t\n\r;|&\"'`\\<>()")

func closing(body, opening string) int {
	for at := 0; ; at++ {
		found := strings.Index(body[at:], opening)
		if found < 0 {
			return -1
		}
		at += found
		if opening != `"` || at == 0 || body[at-1] != '\\' {
			return at
		}
	}
}

// beforeCommand returns how much of a quoted value can be hidden without hiding
// a command. Its quotes may be no pair, as in: echo 'token='x; rm -r ~; echo ”.
func beforeCommand(value string) int {
	for _, start := range []string{"$(", "`", "\n", `\n`} {
		value, _, _ = strings.Cut(value, start)
	}
	if operator := strings.IndexAny(value, ";|&"); operator >= 0 && strings.ContainsAny(value[operator:], " \t") {
		return operator
	}
	return len(value)
}

func (s *scanner) hideValue(at int, stops string) {
	from, to := s.value(at, stops)
	if from == to || isNoSecret(s.text[from:to]) || isExpansion(s.text, at, from) {
		return
	}
	// A word may go on after a quote, as one with an apostrophe in it must.
	for {
		next := skip(s.text, to, `\"'`)
		if next == to || !isQuote(s.text[next-1]) || wordLength(s.text[next:]) == 0 {
			break
		}
		_, to = s.value(next, stops)
	}
	s.hide(from, to)
}

// hideUpTo hides from text[at] to the quote that closes the string it is in.
func (s *scanner) hideUpTo(at int, quote byte) {
	value, _, _ := strings.Cut(s.window(at), string(quote))
	value = strings.TrimRight(value, `\`)
	end := beforeCommand(value)
	for startsNextCookie(value[end:]) {
		end += len("; ")
		if n := strings.IndexAny(value[end:], " $`\n"); n >= 0 {
			end += len(strings.TrimSuffix(value[end:end+n], ";"))
		} else {
			end = len(value)
		}
	}
	if !isNoSecret(value[:end]) && !isReference(value[:end]) {
		s.hide(at, at+end)
	}
}

// startsNextCookie reports whether s begins like "; name=".
func startsNextCookie(s string) bool {
	cookie, found := strings.CutPrefix(s, "; ")
	return found && strings.HasPrefix(cookie[wordLength(cookie):], "=")
}

// isExpansion reports whether the value at text[from], whose quotes began at
// text[at], only names a variable.
func isExpansion(text string, at, from int) bool {
	if text[at:from] == "'" {
		return false
	}
	value := strings.TrimPrefix(text[from:], `\`)
	end := skip(value, 0, "${")
	end = skip(value, end+wordLength(value[end:]), "}")
	return isReference(value[:end]) && (end == len(value) || strings.IndexByte(" \t\n\"'\\;&|):", value[end]) >= 0)
}

// isReference reports whether value is $NAME or ${name}. A password may begin
// with a dollar sign too, but would hardly go on in one case throughout.
func isReference(value string) bool {
	name, found := strings.CutPrefix(strings.TrimPrefix(value, `\`), "$")
	if strings.HasPrefix(name, "{") {
		return found
	}
	return found && name != "" && wordLength(name) == len(name) &&
		(name == strings.ToUpper(name) || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz_") == "")
}

// isNoSecret reports whether value only switches a setting, or could be run.
func isNoSecret(value string) bool {
	switch value {
	case "true", "false", "yes", "no", "on", "off", "none", "null", "0", "1", "{", "[":
		return true
	}
	return isCommand(value)
}
