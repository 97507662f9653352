package redact

import (
	"slices"
	"strings"
)

// A field is a name and its value: name: value, "name": "value", name=value or <name>value</name>.
type field struct {
	name  string
	value span
	end   int
}

// fieldAt reads the field whose name begins at text[start].
func (s *scanner) fieldAt(start int) (f field, ok bool) {
	nameEnd := start + wordLength(s.text[start:])
	f.name = s.text[start:nameEnd]
	if f.name == "" {
		return f, false
	}
	if s.opensElement(start) {
		f.value, f.end = s.content(f.name, nameEnd)
		return f, f.end > 0
	}
	sign := skip(s.text, skip(s.text, nameEnd, `\"'`), " \t")
	valueAt := skip(s.text, sign, ":=>")
	if valueAt == sign {
		return f, false
	}
	valueAt = skip(s.text, valueAt, " \t")
	f.value.start, f.value.end = s.value(valueAt, ",}")
	f.end = f.value.end
	if f.value.start == valueAt {
		s.fieldEnd = f.end
	}
	return f, true
}

// opensElement reports whether the word at text[start] follows a < and any namespace.
func (s *scanner) opensElement(start int) bool {
	const longestNamespace = 48
	before := s.text[max(start-longestNamespace, 0):start]
	before = strings.TrimRight(before, alphanumeric+":.")
	return strings.HasSuffix(before, "<")
}

// content returns the text of the XML element whose start tag goes on at
// text[at], and where its end tag ends. Without an end tag that is 0, for in a
// shell the same signs are redirections.
func (s *scanner) content(name string, at int) (content span, end int) {
	const longestTag = 256
	tagEnd := strings.IndexByte(s.text[at:min(at+longestTag, len(s.text))], '>')
	if tagEnd < 0 {
		return span{}, 0
	}
	from := s.skipSpacing(at + tagEnd + 1)
	closer := "<"
	if strings.HasPrefix(s.text[from:], "<![CDATA[") {
		from, closer = from+len("<![CDATA["), "]]>"
	}
	body, rest, _ := strings.Cut(s.window(from), closer)
	endTag, _, closed := strings.Cut(rest[:min(longestTag, len(rest))], ">")
	if !closed || !strings.HasPrefix(strings.TrimLeft(endTag, `<\`), "/") || !strings.HasSuffix(endTag, name) {
		return span{}, 0
	}
	value := strings.TrimRight(body[:beforeCommand(body)], " \t\r\\")
	return span{from, from + len(value)}, from + len(body) + len(closer) + len(endTag) + 1
}

func (s *scanner) skipSpacing(at int) int {
	for {
		c, width := unescape(s.text[at:])
		if !inSpacing[c] {
			return at
		}
		at += width
	}
}

// element hides the text of the XML element whose name is text[start:end], if that names a secret.
func (s *scanner) element(start, end int) {
	if name := s.text[start:end]; isSecretName(name) {
		content, _ := s.content(name, end)
		s.hideField(content)
	}
}

// pair hides the value in a record whose name is a field too, such as
// {"name": "DB_PASSWORD", "value": "x"}. Either of the two begins at text[start].
func (s *scanner) pair(start int) {
	const mostFields = 4
	var name, value *field
	at := start
	for range mostFields {
		f, ok := s.fieldAt(at)
		switch {
		case !ok:
			return
		case holdsName(f.name):
			label, _, _ := strings.Cut(s.text[f.value.start:f.value.end], `\`) // as of an escaped CR
			if !namesSecret(label) {
				return
			}
			name = &f
		case holdsValue(f.name) && value == nil:
			value = &f
		}
		if name != nil && value != nil {
			s.hideField(value.value)
			return
		}
		at = s.nextField(f.end)
		if name != nil && strings.HasPrefix(s.text[at:], ">") {
			s.namedElement(at)
			return
		}
	}
}

// namedElement hides the text of <entry key="password">, whose > is text[at].
func (s *scanner) namedElement(at int) {
	content, _ := s.content("", at)
	s.hideField(content)
	if inner, ok := s.fieldAt(s.nextField(at + 1)); ok && holdsValue(inner.name) {
		s.hideField(inner.value)
	}
}

// nextField skips what parts two fields of a record. It stops at what ends one.
func (s *scanner) nextField(at int) int {
	for {
		c, width := unescape(s.text[at:])
		separates := inGlue[c] || c == '<'
		if !separates || width == 0 {
			return at
		}
		at += width
	}
}

func (s *scanner) hideField(value span) {
	if text := s.text[value.start:value.end]; !isNoSecret(text) && !isReference(text) {
		s.hide(value.start, value.end)
	}
}

func holdsName(field string) bool  { return endsWithAny(field, "name", "key") }
func holdsValue(field string) bool { return endsWithAny(field, "value") || field == "string" }

// endsWithAny ignores case.
func endsWithAny(s string, endings ...string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool {
		return strings.EqualFold(s[max(len(s)-len(ending), 0):], ending)
	})
}
