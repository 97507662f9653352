package redact

import "strings"

// A scanner walks text word by word, copying it to out only once it has
// something to hide.
type scanner struct {
	text    string
	out     []byte
	copied  int // text before this is in out
	command command

	// A quoted argument may be a script, so it is followed as one. At its end,
	// the command that it belongs to goes on.
	outer    command
	outerEnd int
}

func (s *scanner) run() string {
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
		case at < s.copied:
		default:
			if end-at >= shortestToken || end < len(text) && text[end] == '.' && len(text)-end > shortestToken {
				s.token(at, end)
			}
			if end < len(text) && text[end] != '/' && text[end] != '.' {
				s.afterWord(at, end)
			}
		}
		at = max(end, s.copied)
	}
	if s.out == nil {
		return text
	}
	return string(append(s.out, text[s.copied:]...))
}

// hide replaces text[start:end], unless that is empty or already dealt with.
func (s *scanner) hide(start, end int) {
	if start >= s.copied && start < end {
		s.out = append(append(s.out, s.text[s.copied:start]...), Mask...)
		s.copied = end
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
	case strings.HasPrefix(rest, `\n`) && strings.HasSuffix(s.text[:at], "%s"), isQuote(c) && strings.HasSuffix(s.text[:at], `%s\n`):
		// The newline in printf's format ends no command.
	case isOperator(c) || (c == '\n' || strings.HasPrefix(rest, `\n`)) && !strings.HasSuffix(s.text[:at], `\`):
		s.command = command{}
	case isBlank(c) || strings.HasPrefix(rest, "\\\n") || strings.HasPrefix(rest, `\\\n`): // a line that goes on
	case at == 0 || strings.IndexByte(" \t\n;|&(`", s.text[at-1]) >= 0 || at > 1 && isSpelledBlank(s.text[at-2:]):
		s.argument(at)
	}
}

// hereString hides what the <<< at text[at] gives to a program that reads a password.
func (s *scanner) hereString(at int) {
	const longestCommand = 256
	before := s.text[max(at-longestCommand, 0):at]
	if s.command.previous = ""; readsPassword(before[strings.LastIndexAny(before, ";|&\n")+1:]) {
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
		if end := closing(s.window(from), s.text[start:from]); end > 0 && s.command.active|s.command.waiting != 0 && s.outerEnd == 0 {
			s.outer, s.outerEnd = s.command, from+end
		}
		if first, _, isScript := strings.Cut(s.text[from:to], " "); isScript {
			s.command = command{}
			s.command.secretIn(first)
		}
	}
}
