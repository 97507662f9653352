package shell

import (
	"errors"
	"runtime"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

var (
	bashParsers = sync.Pool{New: func() any { return syntax.NewParser() }}
	zshParsers  = sync.Pool{New: func() any { return syntax.NewParser(syntax.Variant(syntax.LangZsh)) }}

	errTooDeep = errors.New("nested too deeply")
)

// parse returns the statements of code, or as many as can be salvaged if it is
// not valid. It reports false if it gave up on part of the code.
func (s *Shell) parse(code string) (stmts []*syntax.Stmt, complete bool) {
	stmts, err := parseWith(&bashParsers, code)
	if delimiter, ok := unclosedHereDocument(err); ok { // shells let the end of the input close it
		code += "\n" + delimiter
		stmts, err = parseWith(&bashParsers, code)
	}
	if errors.Is(err, errTooDeep) || (err == nil && !readsOtherwiseInZsh(code, stmts)) {
		return stmts, err == nil
	}
	if !s.Spend(salvageWork * min(len(code), maxSalvaged)) {
		return stmts, false
	}
	if len(code) <= maxSalvaged {
		if inZsh, err := parseWith(&zshParsers, standardForms(code)); err == nil {
			return eitherOf(stmts, inZsh), true
		}
	}
	// Statements that bash can read may still hide one of zsh's.
	if len(stmts) > 0 && !readsOtherwiseInZsh(code, stmts) {
		code = code[min(len(code), int(stmts[len(stmts)-1].End().Offset())):]
		return append(stmts, salvageLines(code)...), len(code) <= maxSalvaged
	}
	return eitherOf(stmts, salvageLines(code)), len(code) <= maxSalvaged
}

func unclosedHereDocument(err error) (delimiter string, ok bool) {
	if err == nil {
		return "", false
	}
	_, quoted, ok := strings.Cut(err.Error(), "unclosed here-document ")
	return strings.Trim(quoted, "`'\""), ok
}

// Code that is not plain bash is rewritten, or parsed piece by piece, which costs far more.
const (
	maxSalvaged = 16 << 10 // bytes
	salvageWork = 128      // for each of them
)

// eitherOf returns two readings of the same code, of which only the second changes the shell.
func eitherOf(first, second []*syntax.Stmt) []*syntax.Stmt {
	return append([]*syntax.Stmt{{Cmd: &syntax.Subshell{Stmts: first}}}, second...)
}

func salvageLines(code string) (stmts []*syntax.Stmt) {
	for line := range strings.Lines(standardForms(code[:min(len(code), maxSalvaged)])) {
		stmts = append(stmts, salvage(line)...)
	}
	return stmts
}

var punctuation = strings.NewReplacer(
	"&&", "\n", "||", "\n", ";", "\n", "&", "\n", "$(", "\n", "(", "\n", ")", "\n", "`", "\n", `"`, "", "'", "",
	"{ ", "\n", " }", "\n",
)

// salvage parses one line of invalid code, if need be by dropping its quotes
// and keywords and cutting it wherever a command could start.
func salvage(line string) []*syntax.Stmt {
	if stmts, err := parseWith(&bashParsers, line); err == nil {
		return stmts
	}
	var stmts []*syntax.Stmt
	for piece := range strings.Lines(punctuation.Replace(line)) {
		words := strings.Fields(strings.Trim(piece, "|<> \t\n"))
		for len(words) > 0 && syntax.IsKeyword(words[0]) {
			words = words[1:]
		}
		parsed, err := parseWith(&bashParsers, strings.Join(words, " "))
		if err != nil {
			parsed, _ = parseWith(&bashParsers, Join(words))
		}
		stmts = append(stmts, parsed...)
	}
	return stmts
}

// parseWith returns the statements that come before the first error.
func parseWith(parsers *sync.Pool, code string) (stmts []*syntax.Stmt, err error) {
	parser := parsers.Get().(*syntax.Parser)
	defer parsers.Put(parser)
	for stmt, stmtErr := range parser.StmtsSeq(&shallowReader{rest: code}) {
		if stmtErr != nil {
			err = stmtErr
		} else if err == nil {
			stmts = append(stmts, stmt)
		}
	}
	return stmts, err
}

// A shallowReader fails once its caller's stack is deep. The parser recurses
// without limit, but comes back for more input every kilobyte.
type shallowReader struct {
	rest    string
	started bool
}

func (r *shallowReader) Read(p []byte) (int, error) {
	const maxFrames = 4000
	if r.started && r.rest != "" && runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		return 0, errTooDeep
	}
	n, err := strings.NewReader(r.rest).Read(p)
	r.rest, r.started = r.rest[n:], true
	return n, err
}
