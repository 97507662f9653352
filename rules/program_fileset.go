package rules

import (
	"cmp"
	"path"
	"regexp/syntax"
	"slices"
	"strings"

	"agentwatch/rules/internal/place"
)

// A fileClass is what a search knows of some of the files that it selects. Its zero value is every file.
type fileClass struct {
	name, path string // globs; a * in path matches slashes too
	empty      bool
}

// A fileSet has every file that is in one of its classes.
type fileSet []fileClass

var anyFile = fileSet{{}}

// maxClasses bounds the work on one search. A set that would be larger is taken to be every file.
const maxClasses = 64

// emptyFile stands for the name of any empty file or directory. It is litter, as nothing is lost with one.
const emptyFile = "empty.tmp"

func (s fileSet) union(other fileSet) fileSet {
	both := slices.Clip(s)
	for _, class := range other {
		if !slices.Contains(both, class) {
			both = append(both, class)
		}
	}
	if len(both) > maxClasses || slices.Contains(both, fileClass{}) {
		return anyFile
	}
	return both
}

// narrowed returns a set that has all of the files in s that are also in one of classes.
func (s fileSet) narrowed(classes ...fileClass) fileSet {
	if len(s)*len(classes) > maxClasses {
		return s
	}
	var narrow fileSet
	for _, class := range s {
		for _, other := range classes {
			narrow = append(narrow, class.and(other))
		}
	}
	return narrow
}

// and returns a class that has the files in both. Of two globs, either will do, so it keeps the more telling.
func (f fileClass) and(other fileClass) fileClass {
	if f.name == "" || place.MatchesAll(f.name) || place.IsLitter(other.name) {
		f.name = cmp.Or(other.name, f.name)
	}
	f.path = cmp.Or(f.path, other.path)
	f.empty = f.empty || other.empty
	return f
}

// glob returns a pattern for the files of the class under root.
func (f fileClass) glob(root string, shallow bool) string {
	root = strings.TrimSuffix(root, "/") + "/"
	dir, name := root, "*"
	if f.path != "" {
		below, anchored := strings.CutPrefix(f.path, root)
		if !anchored {
			below = "**/" + strings.TrimPrefix(f.path, "*/")
		}
		dir, name = path.Split(root + below)
	}
	if f.name != "" && (name == "*" || place.IsLitter(f.name)) {
		name = f.name
	}
	if f.empty {
		name = emptyFile
	}
	if (shallow && name != "*") || strings.HasSuffix(dir, "/**/") {
		return dir + name
	}
	return dir + "**/" + name
}

// globs returns patterns for all of files under each of roots.
func (c *call) globs(files fileSet, roots []value, shallow bool) (matches []value) {
	for _, root := range roots {
		for _, class := range files {
			if !c.shell.Spend(64 + len(root.Text) + len(class.name) + len(class.path)) {
				return matches
			}
			matches = append(matches, value{Text: class.glob(root.Text, shallow), Glob: true})
		}
		if _, p := c.locate(root, c.dir); p.Protection == place.ProjectSecret && slices.Contains(files, fileClass{}) {
			matches = append(matches, root) // a root may be a file
		}
	}
	return matches
}

// What stands for ^ and $ while a regular expression is spelt out. No name has either.
const (
	textStart = "\x00^"
	textEnd   = "\x00$"
)

// regexpGlobs returns globs that between them match all that a regular expression finds.
func regexpGlobs(expression string) []string {
	const maxLength = 256
	if len(expression) > maxLength {
		return []string{"*"}
	}
	re, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return []string{"*"}
	}
	globs := spell(re)
	for i, glob := range globs {
		glob = strings.NewReplacer("*"+textStart, "", textEnd+"*", "").Replace("*" + glob + "*")
		glob = strings.NewReplacer(textStart, "", textEnd, "").Replace(glob)
		for strings.Contains(glob, "**") {
			glob = strings.ReplaceAll(glob, "**", "*")
		}
		globs[i] = glob
	}
	return globs
}

// spell lists the texts that re matches, with * for any part that has too many.
func spell(re *syntax.Regexp) (texts []string) {
	switch re.Op {
	case syntax.OpLiteral:
		if text := string(re.Rune); re.Flags&syntax.FoldCase == 0 && !strings.ContainsAny(text, `*?[\`) {
			return []string{text}
		}
	case syntax.OpEmptyMatch:
		return []string{""}
	case syntax.OpBeginText:
		return []string{textStart}
	case syntax.OpEndText:
		return []string{textEnd}
	case syntax.OpCapture:
		return spell(re.Sub[0])
	case syntax.OpQuest:
		texts = append(spell(re.Sub[0]), "")
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			texts = append(texts, spell(sub)...)
		}
	case syntax.OpCharClass:
		texts = spellRanges(re.Rune)
	case syntax.OpConcat:
		texts = spellSequence(re.Sub)
	default:
	}
	if len(texts) == 0 || len(texts) > maxClasses {
		return []string{"*"}
	}
	return texts
}

// spellRanges lists the characters in a class, which is given as pairs of ends. It returns nil if they are many.
func spellRanges(ends []rune) (texts []string) {
	const few = 4
	for pair := range slices.Chunk(ends, 2) {
		for r := pair[0]; r <= pair[1]; r++ {
			if len(texts) == few {
				return nil
			}
			texts = append(texts, string(r))
		}
	}
	return texts
}

// spellSequence is spell for parts that follow one another. It returns nil if the texts are too many.
func spellSequence(parts []*syntax.Regexp) []string {
	texts := []string{""}
	for _, part := range parts {
		var longer []string
		for _, ending := range spell(part) {
			for _, text := range texts {
				longer = append(longer, text+ending)
			}
		}
		if len(longer) > maxClasses {
			return nil
		}
		texts = longer
	}
	return texts
}
