package hook

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Which files a search opens. Where rg's choice cannot be told, it is taken to open them.

// versionControl lists the directories that the Grep tool always leaves out.
var versionControl = []string{".git", ".svn", ".hg", ".bzr", ".jj", ".sl"}

// typeGlobs holds rg's file types for common languages. Any other type narrows nothing.
var typeGlobs = map[string]string{
	"c": "*.{c,h,H,in,cats}", "cpp": "*.{C,h,H,cc,hh,cpp,hpp,cxx,hxx,in,inl}", "cs": "*.cs", "csharp": "*.cs",
	"css":  "*.{css,scss}",
	"dart": "*.dart", "elixir": "*.{ex,exs,eex,heex,leex,livemd}", "go": "*.go", "html": "*.{htm,html,ejs}",
	"java": "*.{java,jsp,jspx,properties}", "js": "*.{js,cjs,mjs,jsx,vue}", "json": "*.{json,sarif,lock}",
	"kotlin": "*.{kt,kts}",
	"lua":    "*.lua", "markdown": "*.{markdown,md*,mkd*}", "md": "*.{markdown,md*,mkd*}", "php": "*.{php*,pht*}",
	"py":     "*.{py,pyi}",
	"python": "*.{py,pyi}", "ruby": "{*.rb,*.rbw,*.rake,*.gemspec,*.ru,.irbrc,Gemfile,Rakefile}", "rust": "*.rs",
	"scala": "*.{scala,sbt}", "sql": "*.{sql,psql}", "svelte": "*.{svelte,ts}", "swift": "*.swift", "toml": "*.{toml,lock}",
	"ts": "*.{ts,cts,mts,tsx}", "typescript": "*.{ts,cts,mts,tsx}", "vue": "*.vue", "yaml": "*.{yaml,yml}",
}

// files yields those of the wanted files that the search opens, the shallowest
// first. It ends with errSearchTooWide after more than maxNames names.
func (s search) files(home string, wanted func(file string) bool, maxNames int) iter.Seq2[string, error] {
	type directory struct {
		path    string
		ignores ignores
	}
	return func(yield func(string, error) bool) {
		globs := parsePatterns(s.path, s.globs)
		for queue := []directory{{s.path, ignoresAbove(s.path, home)}}; len(queue) > 0; queue = queue[1:] {
			dir := queue[0]
			entries, _ := os.ReadDir(dir.path) // rg goes on past an error too
			maxNames -= len(entries)
			if maxNames < 0 {
				yield("", errSearchTooWide)
				return
			}
			inForce := dir.ignores.entering(dir.path, entries, home)
			for _, entry := range entries {
				path := filepath.Join(dir.path, entry.Name())
				switch {
				case entry.IsDir() && s.enters(path, globs, inForce):
					queue = append(queue, directory{path, inForce})
				case entry.Type().IsRegular() && wanted(path) && s.opens(path, globs, inForce) && !yield(path, nil):
					return
				}
			}
		}
	}
}

// A glob has the last word: rg searches what it matches even if that is ignored.

func (s search) enters(dir string, globs patterns, inForce ignores) bool {
	if glob := globs.last(dir, true); glob != nil {
		return !glob.negated
	}
	return !slices.Contains(versionControl, filepath.Base(dir)) && !inForce.ignore(dir, true)
}

func (s search) opens(file string, globs patterns, inForce ignores) bool {
	if glob := globs.last(file, false); glob != nil {
		return !glob.negated
	}
	selects := slices.ContainsFunc(s.globs, func(glob string) bool { return !strings.HasPrefix(glob, "!") })
	return !selects && s.isOfType(file) && !inForce.ignore(file, false)
}

func (s search) isOfType(file string) bool {
	glob, known := typeGlobs[s.fileType]
	return !known || parsePatterns(s.path, []string{glob}).last(file, false) != nil
}
