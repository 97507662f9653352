package script

import "strings"

type kind uint8

const (
	symbol kind = iota // one character of punctuation, or a newline
	word
	text // a string literal, without its quotes
)

type token struct {
	kind kind
	text string
}

func (t token) is(punctuation string) bool { return t.kind == symbol && t.text == punctuation }

func isWordByte(c byte) bool {
	isDigit := c >= '0' && c <= '9'
	isLetter := c|0x20 >= 'a' && c|0x20 <= 'z'
	return isDigit || isLetter || c == '_' || c == '$' || c >= 0x80
}

// tokenize splits code as Python, JavaScript, Perl, Ruby and PHP mostly would.
func tokenize(code string) (tokens []token) {
	for code != "" {
		n := 1
		switch c := code[0]; {
		case c == ' ' || c == '\t' || c == '\r':
		case c == '#' || strings.HasPrefix(code, "// "):
			n = strings.IndexByte(code, '\n')
			if n < 0 {
				n = len(code)
			}
		case c == '"' || c == '\'' || c == '`':
			var literal string
			literal, n = quoted(code)
			last := len(tokens) - 1
			if last >= 0 && tokens[last].kind == word && strings.Trim(tokens[last].text, "rbf") == "" {
				tokens = tokens[:last] // Python's prefixes
			}
			tokens = append(tokens, token{text, literal})
		case isWordByte(c):
			for n < len(code) && isWordByte(code[n]) {
				n++
			}
			tokens = append(tokens, token{word, code[:n]})
		default:
			tokens = append(tokens, token{symbol, code[:1]})
		}
		code = code[n:]
	}
	return tokens
}

var escapes = strings.NewReplacer(`\n`, "\n", `\"`, `"`, `\'`, `'`, `\\`, `\`)

// quoted returns the string literal that code starts with, and its length in code.
func quoted(code string) (literal string, length int) {
	quote := code[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(code, triple) {
		quote = triple
	}
	for i := len(quote); i < len(code); i++ {
		switch {
		case code[i] == '\\':
			i++
		case strings.HasPrefix(code[i:], quote):
			return escapes.Replace(code[len(quote):i]), i + len(quote)
		case code[i] == '\n' && (quote == `"` || quote == "'"):
			return "", i // it was no string: a quote in a regular expression, say
		}
	}
	return "", len(code)
}
