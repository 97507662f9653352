package script

import (
	"slices"
	"strings"

	"agentwatch/internal/shell"
)

func nesting(t token) int {
	switch {
	case t.kind != symbol:
		return 0
	case strings.Contains("([{", t.text):
		return 1
	case strings.Contains(")]}", t.text):
		return -1
	}
	return 0
}

// until returns the tokens before the first stop outside brackets, or an unmatched closing one.
func until(tokens []token, stops string) []token {
	depth := 0
	for i, t := range tokens {
		depth += nesting(t)
		atStop := depth == 0 && t.kind == symbol && strings.Contains(stops, t.text)
		if depth < 0 || atStop {
			return tokens[:i]
		}
	}
	return tokens
}

// split cuts tokens at each of the separators, as far as an unmatched closing bracket.
func split(tokens []token, separators string) (parts [][]token) {
	for tokens = until(tokens, ""); len(tokens) > 0; {
		part := until(tokens, separators)
		tokens = tokens[min(len(part)+1, len(tokens)):]
		for len(part) > 0 && part[0].is("\n") {
			part = part[1:]
		}
		parts = append(parts, part)
	}
	return parts
}

func arguments(tokens []token) [][]token { return split(tokens, ",") }

// operandBefore returns the name, call or bracketed expression that tokens end with.
func operandBefore(tokens []token) []token {
	depth := 0
	for i, t := range slices.Backward(tokens) {
		depth += nesting(t)
		if depth < 0 {
			continue
		}
		if t.is("(") && i > 0 && tokens[i-1].kind == word {
			i--
		}
		return tokens[i:]
	}
	return nil
}

// chainBefore is operandBefore, with any that are joined to it by dots.
func chainBefore(tokens []token) []token {
	start := len(tokens) - len(operandBefore(tokens))
	for start > 1 && tokens[start-1].is(".") {
		start -= 1 + len(operandBefore(tokens[:start-1]))
	}
	return tokens[start:]
}

// evaluate returns the string that an expression gives.
func (s *Script) evaluate(tokens []token, depth int) string {
	if len(tokens) == 0 || depth > maxNesting {
		return shell.Unknown
	}
	for _, operator := range [...]struct{ symbol, glue string }{{"+", ""}, {"/", "/"}} {
		if parts := split(tokens, operator.symbol); len(parts) > 1 {
			return s.join(parts, operator.glue, depth)
		}
	}
	if first := tokens[0]; len(tokens) == 1 && first.kind == text {
		return interpolated(first.text)
	} else if len(tokens) == 1 && first.text[0] == '0' { // an octal mode
		return first.text
	} else if value, ok := s.assigned[first.text]; ok && len(tokens) == 1 {
		return value
	}
	namesEnvironment := func(t token) bool { return isEnvironment(t) || t.text == "getenv" }
	if i := slices.IndexFunc(tokens, namesEnvironment); i >= 0 && i <= 2 {
		if variableName(tokens[i+1:]) == "HOME" {
			return s.home
		}
	}
	last := operandBefore(tokens)
	if len(last) > 1 && last[0].is("(") {
		return s.evaluate(until(last[1:], ""), depth+1)
	}
	if len(last) == 0 || last[0].kind != word {
		return shell.Unknown
	}
	args := arguments(last[min(2, len(last)):])
	switch last[0].text {
	case "home", "homedir":
		return s.home
	case "getcwd", "cwd":
		return s.dir
	case "gettempdir", "tmpdir":
		return "/tmp"
	case "mkdtemp", "mkdtempSync":
		return "/tmp/" + shell.Unknown + "/tmp"
	case "expanduser", "expand_path":
		if len(args) == 0 && len(tokens) > len(last) {
			args = [][]token{tokens[:len(tokens)-len(last)-1]}
		}
		file := s.join(args, "/", depth)
		if rest, ok := strings.CutPrefix(file, "~"); ok {
			return s.home + rest
		}
		return file
	case "join", "resolve", "Path", "abspath", "realpath", "str":
		return s.join(args, "/", depth)
	}
	return shell.Unknown
}

func (s *Script) join(parts [][]token, glue string, depth int) string {
	values := make([]string, len(parts))
	for i, part := range parts {
		values[i] = s.evaluate(part, depth+1)
	}
	if joined := strings.Join(values, glue); joined != "" && len(joined) <= maxValue {
		return joined
	}
	return shell.Unknown
}

// interpolated replaces what a template fills in with shell.Unknown.
func interpolated(literal string) string {
	before, rest, opened := strings.Cut(literal, "{")
	inside, after, closed := strings.Cut(rest, "}")
	if !opened || !closed || inside == "" || strings.ContainsAny(inside, ", ") {
		return literal
	}
	return strings.TrimRight(before, "$#") + shell.Unknown + after
}
