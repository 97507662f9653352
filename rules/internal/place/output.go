package place

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agentwatch/rules/internal/list"
)

// Which directories of a project hold output, and which only have such a name.

var (
	dependencyDirs = list.SetOf(`node_modules bower_components jspm_packages .pnpm-store .venv venv .virtualenv
		site-packages dist-packages __pypackages__ .tox .nox .eggs vendor Pods .terraform .pixi elm-stuff .bundle`)
	// toolDirs have names that a person would not give to source.
	toolDirs = list.SetOf(`_build .build builddir dist-newstyle .out .output .nyc_output htmlcov lcov-report
		test-results test-output test-reports mutants.out .dub playwright-report blob-report allure-results
		__pycache__ .hypothesis .pytype .pyre .next .nuxt .svelte-kit .astro .angular .vite .vite-temp .vitest .turbo .nx
		.swc .expo .docusaurus .webpack .serverless .aws-sam cdk.out storybook-static _site generated __generated__
		.gradle .kotlin .cxx .dart_tool .stack-work zig-cache zig-out CMakeFiles autom4te.cache .deps .libs
		DerivedData .elixir_ls .bloop .metals .coverage`)
	// wordDirs have names that a module of the project might have too.
	wordDirs = list.SetOf("build dist out target obj coverage cache vendor venv")
	// throwawayDirs are deleted as a matter of course, but no build brings back what was in them.
	throwawayDirs = list.SetOf(".tmp .temp .ipynb_checkpoints .benchmarks .wrangler .bundle")

	// sourceTrees hold source at any depth, and packageLists hold a package under each name.
	sourceTrees = list.SetOf("src source sources Sources internal pkg lib cmd include scripts testdata fixtures " +
		"__fixtures__")
	packageLists = list.SetOf("packages apps libs services crates modules plugins tools examples")
)

// Regenerable reports whether a build or an install makes directories of this name.
func Regenerable(dirName string) bool {
	return !throwawayDirs[dirName] && (isToolsName(dirName) || isOutputWord(dirName))
}

// NamedLikeOutput reports whether a directory's last name may make it output. Its path is relative to the workspace.
func NamedLikeOutput(dir string) bool {
	return outputBelow(dir, len(Parent(dir))) || CompanionOf(path.Base(dir)) != ""
}

// IsOutput reports whether p is, or lies in, a directory that may be deleted unasked.
func (p Location) IsOutput() bool { return !p.InGitDir && outputBelow(p.Rel, p.Source) }

// InRegenerable is IsOutput for a path of which only the text is known.
func InRegenerable(rel string) bool {
	return outputBelow(strings.TrimPrefix(rel, "/usr/src/"), 0) // where images keep their project
}

// outputBelow reports whether rel has the name of output anywhere after its first n bytes.
func outputBelow(rel string, n int) bool {
	var at layout
	end := -1
	for name := range strings.SplitSeq(rel, "/") {
		end += 1 + len(name)
		if name == ".git" {
			return false
		}
		if end > n && at.holdsOutput(name) {
			return true
		}
		at = at.enter(name)
	}
	return false
}

// A layout is what the path to a directory says about the names in it.
type layout struct {
	dir      string // its own name; empty at the top of the workspace
	isSource bool   // it is one of the sourceTrees
	inSource bool   // it is one, or lies in one
}

func (l layout) enter(name string) layout {
	if packageLists[l.dir] {
		return layout{dir: "package"}
	}
	return layout{dir: name, isSource: sourceTrees[name], inSource: l.inSource || sourceTrees[name]}
}

func (l layout) holdsOutput(name string) bool {
	switch {
	case isToolsName(name) || throwawayDirs[name] || isOutputOf(l.dir, name):
		return true
	case !isOutputWord(name) && !isTemporary(name), l.isSource, packageLists[l.dir]:
		return false
	case name == "cache": // far more often a module than not
		return l.dir == "" || strings.HasPrefix(l.dir, ".") || list.Has("bootstrap var storage framework", l.dir)
	case list.Has("dist obj venv", name): // src/Api/obj, internal/web/dist
		return true
	default:
		return !l.inSource
	}
}

func isToolsName(name string) bool {
	hiddenCache := strings.HasPrefix(name, ".") && strings.HasSuffix(name, "cache")
	onlyForDependencies := dependencyDirs[name] && !wordDirs[name]
	return toolDirs[name] || onlyForDependencies || hiddenCache ||
		list.Starts(name, "cmake-build- .venv conftest.dir .coverage.") ||
		list.Has("egg-info dist-info dSYM", Extension(name))
}

func isOutputWord(name string) bool {
	if wordDirs[name] || list.Starts(name, "coverage- bazel-") {
		return true
	}
	i := strings.IndexAny(name, "-_")
	const flavours = "debug release asan tsan coverage test tmp ssr electron esm cjs"
	return i > 0 && list.Has("build dist out", name[:i]) && list.Has(flavours, name[i+1:])
}

func isTemporary(name string) bool {
	return name == "tmp" || name == "temp" || list.Starts(name, ".tmp- .tmp_ tmp- tmp_") ||
		strings.HasSuffix(name, "-tmp") || strings.HasSuffix(name, "_tmp")
}

// isOutputOf reports whether name is output only because of the directory that it is in.
func isOutputOf(dir, name string) bool {
	switch dir {
	case "bin":
		return list.Has("Debug Release", name)
	case ".vercel":
		return name == "output"
	case "frontend", "client", "web", "webapp", "ui": // a project of its own, even in a source tree
		return list.Has("build out", name)
	case "cypress":
		return list.Has("videos screenshots downloads", name)
	case "framework": // Laravel's storage
		return list.Has("views sessions", name)
	}
	return false
}

// CompanionOf returns the name beside which a directory is output, if there is
// one: bin is .NET's beside obj, and deps is Elixir's beside _build.
func CompanionOf(name string) string {
	switch name {
	case "bin":
		return "obj"
	case "deps":
		return "_build"
	}
	return ""
}

// InDependency reports whether a path passes through a directory of installed packages.
func InDependency(rel string) bool {
	for name := range strings.SplitSeq(rel, "/") {
		if dependencyDirs[name] {
			return true
		}
	}
	return false
}

// sourceMatched returns place.source for a pattern that is at p.
func (t *Tree) sourceMatched(glob string, p Location) int {
	root := len(glob) - len(p.Rel)
	for dirs := glob; len(dirs) > root+p.Source; dirs = Parent(dirs) {
		for _, dir := range t.sourceDirs[path.Base(dirs)] {
			if doublestar.MatchUnvalidated(dirs, dir) {
				return len(dirs) - root
			}
		}
	}
	return p.Source
}
