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
func parse(code string) (stmts []*syntax.Stmt, complete bool) {
	stmts, err := parseWith(&bashParsers, code)
	if err == nil || errors.Is(err, errTooDeep) {
		return stmts, err == nil
	}
	if whole, err := parseWith(&zshParsers, code); err == nil {
		return whole, true
	}
	// Shells let the end of the input close a here-document.
	if _, quoted, ok := strings.Cut(err.Error(), "unclosed here-document "); ok {
		if whole, err := parseWith(&bashParsers, code+"\n"+strings.Trim(quoted, "`'\"")); err == nil {
			return whole, true
		}
	}
	if len(stmts) > 0 {
		code = code[min(len(code), int(stmts[len(stmts)-1].End().Offset())):]
	}
	const maxSalvaged = 16 << 10 // bytes: each piece costs several attempts
	for line := range strings.Lines(code[:min(len(code), maxSalvaged)]) {
		stmts = append(stmts, salvage(line)...)
	}
	return stmts, len(code) <= maxSalvaged
}

var punctuation = strings.NewReplacer(
	"&&", "\n", "||", "\n", ";", "\n", "&", "\n", "$(", "\n", "(", "\n", ")", "\n", "`", "\n", `"`, "", "'", "",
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
