// Package script picks out the plain function calls in a piece of Python,
// JavaScript, Perl, Ruby or PHP. It parses none of them properly: it tells code
// from strings and comments, and works out arguments that are simple paths.
package script

import (
	"slices"
	"strings"

	"agentwatch/internal/shell"
)

// A Script is what Scan found.
type Script struct {
	Calls []Call
	// Variables lists the environment variables that the code names.
	Variables []string

	tokens    []token
	seen      map[token]bool
	home, dir string
	assigned  map[string]string
}

// A Call is one function call. What cannot be worked out is shell.Unknown.
type Call struct {
	Name     string
	Object   string   // the name before the dot, as os in os.remove
	Receiver string   // the path before the dot, as in Path("a").unlink()
	Args     []string // with the elements of any list in its place
	HasList  bool
}

// Arg returns argument i, or shell.Unknown if there is none.
func (c Call) Arg(i int) string {
	if i < 0 || i >= len(c.Args) {
		return shell.Unknown
	}
	return c.Args[i]
}

// Writes reports whether an argument is a mode that opens a file for writing.
func (c Call) Writes() bool {
	return slices.ContainsFunc(c.Args, func(arg string) bool {
		return strings.Trim(arg, "rwaxbt+>") == "" && strings.ContainsAny(arg, "wax+>") && len(arg) <= 3
	})
}

// Limits on the work for one call, so that Scan takes linear time.
const (
	maxCallTokens = 200
	maxNesting    = 8
	maxValue      = 4096
)

// Scan reads code that would run in dir, for a user whose home directory is home.
func Scan(code, home, dir string) *Script {
	s := &Script{tokens: tokenize(code), home: home, dir: dir, assigned: map[string]string{}, seen: map[token]bool{}}
	for i, t := range s.tokens {
		s.seen[t] = true
		if t.kind != word {
			continue
		}
		rest := s.tokens[i+1 : min(len(s.tokens), i+maxCallTokens)]
		switch {
		case isEnvironment(t) || t.text == "getenv":
			if name := variableName(rest); name != "" {
				s.Variables = append(s.Variables, name)
			}
		case len(rest) == 0:
		case rest[0].is("(") || rest[0].kind == text:
			s.Calls = append(s.Calls, s.call(i, rest))
		case rest[0].is("=") && len(rest) > 1 && !rest[1].is("=") && (i == 0 || !s.tokens[i-1].is(",") && !s.tokens[i-1].is("(")):
			s.assigned[t.text] = s.evaluate(until(rest[1:], ";\n"), 0)
		}
	}
	return s
}

func (s *Script) call(at int, rest []token) Call {
	c := Call{Name: s.tokens[at].text}
	if at >= 2 && s.tokens[at-1].is(".") {
		c.Object = s.tokens[at-2].text
		if receiver := s.evaluate(operandBefore(s.tokens[max(0, at-maxCallTokens):at-1]), 0); receiver != shell.Unknown {
			c.Receiver = receiver
		}
	}
	if rest[0].is("(") {
		rest = rest[1:]
	} else {
		rest = until(rest, ";\n") // Perl and Ruby need no parentheses
	}
	for _, arg := range arguments(rest) {
		if len(arg) > 2 && arg[0].kind == word && arg[1].is("=") {
			if arg[0].text != "mode" {
				continue
			}
			arg = arg[2:]
		}
		if len(arg) == 0 || !arg[0].is("[") {
			c.Args = append(c.Args, s.evaluate(arg, 0))
			continue
		}
		c.HasList = true
		for _, element := range arguments(arg[1:]) {
			c.Args = append(c.Args, s.evaluate(element, 0))
		}
	}
	return c
}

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
		if depth += nesting(t); depth < 0 || depth == 0 && t.kind == symbol && strings.Contains(stops, t.text) {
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
		if depth += nesting(t); depth < 0 {
			continue
		}
		if t.is("(") && i > 0 && tokens[i-1].kind == word {
			i--
		}
		return tokens[i:]
	}
	return nil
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
	} else if value, ok := s.assigned[first.text]; ok && len(tokens) == 1 {
		return value
	}
	if i := slices.IndexFunc(tokens, func(t token) bool { return isEnvironment(t) || t.text == "getenv" }); i >= 0 && i <= 2 {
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

func isEnvironment(t token) bool {
	return t.kind == word && (t.text == "environ" || t.text == "env" || t.text == "ENV" || t.text == "$ENV")
}

// variableName returns NAME from what follows the environment: .NAME, ["NAME"] or .get("NAME").
func variableName(rest []token) string {
	for _, t := range rest[:min(4, len(rest))] {
		if t.kind != symbol && t.text != "get" && t.text != "fetch" {
			return t.text
		}
	}
	return ""
}

func (s *Script) contains(k kind, list string) bool {
	return slices.ContainsFunc(strings.Fields(list), func(each string) bool { return s.seen[token{k, each}] })
}

// Uses reports whether the code has any of the names, which are separated by spaces.
func (s *Script) Uses(names string) bool { return s.contains(word, names) }

// Mentions is Uses for whole string literals.
func (s *Script) Mentions(literals string) bool { return s.contains(text, literals) }

// CallsBare reports whether the code calls any of the functions, other than as a method.
func (s *Script) CallsBare(names string) bool {
	wanted := strings.Fields(names)
	return slices.ContainsFunc(s.Calls, func(c Call) bool { return c.Object == "" && slices.Contains(wanted, c.Name) })
}

// TakesEnvironment reports whether the code prints, serialises or loops over the whole environment.
func (s *Script) TakesEnvironment() bool {
	for i, t := range s.tokens {
		if i < 3 || !isEnvironment(t) || s.tokens[i-2].text != "os" && s.tokens[i-2].text != "process" {
			continue
		}
		rest := s.tokens[i+1:]
		if len(rest) > 1 && rest[0].is(".") && rest[1].text == "items" {
			return true
		}
		whole := len(rest) == 0 || rest[0].is(")") || rest[0].is(",")
		if whole && s.tokens[i-3].is("(") && (i < 6 || !s.tokens[i-5].is("=")) && (i < 4 || s.tokens[i-4].text != "keys") {
			return true
		}
	}
	return len(s.tokens) == 3 && s.tokens[0].text == "process" && isEnvironment(s.tokens[2]) // node -p
}
