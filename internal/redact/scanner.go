package redact

import "strings"

// A scanner walks text word by word, to find the secrets that a name, a prefix
// or a program gives away.
type scanner struct {
	text    string
	found   []span
	hidden  int // where the last of found ends
	command command
	// fieldEnd is the end of the last unquoted field read, which need not be read again.
	fieldEnd int

	// A quoted argument may be a script, so it is followed as one. At its end,
	// the command that it belongs to goes on.
	outer    command
	outerEnd int
}

func findNamed(text string) []span {
	if suspect, _ := survey(text); !suspect {
		return nil
	}
	s := scanner{text: text}
	return s.run()
}

func (s *scanner) run() []span {
	text := s.text
	shell := strings.IndexByte(text, ' ') >= 0 || strings.IndexByte(text, '\t') >= 0
	for at := 0; at < len(text); {
		if shell {
			s.followShell(at)
		}
		end := at + wordLength(text[at:])
		switch {
		case end == at && isSpelledBlank(text[at:]):
			end += len(`\n`)
		case end == at:
			end++
		case at < s.hidden:
		default:
			// A short word may be the prefix of a token that goes on after a dot.
			dotted := end < len(text) && text[end] == '.' && len(text)-end > shortestToken
			if end-at >= shortestToken || dotted {
				s.token(at, end)
			}
			if end < len(text) && text[end] != '/' && text[end] != '.' {
				s.afterWord(at, end)
			}
		}
		at = max(end, s.hidden)
	}
	return s.found
}

// hide notes text[start:end], unless that is empty or already dealt with.
func (s *scanner) hide(start, end int) {
	if start >= s.hidden && start < end {
		s.found, s.hidden = append(s.found, span{start, end}), end
	}
}

// followShell keeps track of the command that text[at] is part of.
func (s *scanner) followShell(at int) {
	if s.outerEnd > 0 && at >= s.outerEnd {
		s.command, s.outerEnd = s.outer, 0
	}
	rest := s.text[at:]
	if c := rest[0]; isQuote(c) || c == '(' || c == '`' {
		s.command.onlyFiles = false // another command may begin or go on here
	}
	switch c := rest[0]; {
	case strings.HasPrefix(rest, "<<<"):
		s.hereString(at)
	case endsFormat(s.text[:at], rest):
		// The newline in printf's format ends no command.
	case isOperator(c), endsLine(s.text[:at], rest):
		s.command = command{}
	case isBlank(c) || continuesLine(rest):
	case at == 0, partsWords[s.text[at-1]], at > 1 && isSpelledBlank(s.text[at-2:]):
		s.argument(at)
	}
}

// endsLine reports whether rest begins with a newline, real or spelt, that is not escaped.
func endsLine(before, rest string) bool {
	isNewline := rest[0] == '\n' || strings.HasPrefix(rest, `\n`)
	return isNewline && !strings.HasSuffix(before, `\`)
}

// partsWords holds the bytes after which a shell begins a word.
var partsWords = alphabetOf(" \t\n;|&(`")

// endsFormat reports whether rest begins in the \n of printf's '%s\n', or just after it.
func endsFormat(before, rest string) bool {
	if isQuote(rest[0]) {
		before = strings.TrimSuffix(before, "n")
	} else if !strings.HasPrefix(rest, `\n`) {
		return false
	}
	return strings.HasSuffix(strings.TrimRight(before[max(len(before)-deepestEscape, 0):], `\`), "%s")
}

// continuesLine reports whether s begins with a backslash that joins two lines.
func continuesLine(s string) bool {
	n := skip(s[:min(len(s), deepestEscape)], 0, `\`)
	beforeNewline := n > 0 && strings.HasPrefix(s[n:], "\n")
	beforeSpeltNewline := n > 2 && n%2 == 1 && strings.HasPrefix(s[n:], "n")
	return beforeNewline || beforeSpeltNewline
}

// hereString hides what the <<< at text[at] gives to a program that reads a password.
func (s *scanner) hereString(at int) {
	const longestCommand = 256
	before := s.text[max(at-longestCommand, 0):at]
	s.command.previous = ""
	if readsPassword(before[strings.LastIndexAny(before, ";|&\n")+1:]) {
		s.hideValue(skip(s.text, at+len("<<<"), " "), "")
	}
}

// argument hides the shell word at start if the words before it make it a secret.
func (s *scanner) argument(start int) {
	from, to := s.value(start, "")
	piped := s.command.pipesPassword(s.window(to))
	offset := s.command.secretIn(s.text[from:to])
	switch {
	case piped, offset == 0:
		s.hideValue(start, "")
	case offset == to-from:
		if from == start && skip(s.text, to, `\"'`) > to { // as in -p'two words'
			s.command.previous = ""
			s.hideValue(to, "")
		}
	case offset > 0 && isExpansion(s.text, start, from+offset):
	case offset > 0:
		s.hide(from+offset, to)
	case from > start && from < to:
		end := closing(s.window(from), s.text[start:from])
		expectsSecret := s.command.active|s.command.waiting != 0
		if end > 0 && expectsSecret && s.outerEnd == 0 {
			s.outer, s.outerEnd = s.command, from+end
		}
		if first, _, isScript := strings.Cut(s.text[from:to], " "); isScript {
			s.command = command{}
			s.command.secretIn(first)
		}
	}
}
