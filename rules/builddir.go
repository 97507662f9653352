package rules

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Which directories of a project hold output, and which only have such a name.

// Evidence is what the disk says about the workspaces. Its paths are absolute and clean.
type Evidence struct {
	// SourceDirs are NamedLikeOutput, but git tracks files in them.
	SourceDirs []string
	// GitDirs are the workspaces that are git directories, whatever they are called.
	GitDirs []string
}

var (
	dependencyDirs = setOf(`node_modules bower_components jspm_packages .pnpm-store .venv venv .virtualenv site-packages
		dist-packages __pypackages__ .tox .nox .eggs vendor Pods .terraform .pixi elm-stuff .bundle`)
	// toolDirs have names that a person would not give to source.
	toolDirs = setOf(`_build .build builddir dist-newstyle .out .output .nyc_output htmlcov lcov-report
		test-results test-output test-reports mutants.out .dub playwright-report blob-report allure-results
		__pycache__ .hypothesis .pytype .pyre .next .nuxt .svelte-kit .astro .angular .vite .vite-temp .vitest .turbo .nx
		.swc .expo .docusaurus .webpack .serverless .aws-sam cdk.out storybook-static _site generated __generated__
		.gradle .kotlin .cxx .dart_tool .stack-work zig-cache zig-out CMakeFiles autom4te.cache .deps .libs
		DerivedData .elixir_ls .bloop .metals .coverage`)
	// wordDirs have names that a module of the project might have too.
	wordDirs = setOf("build dist out target obj coverage cache vendor venv")
	// throwawayDirs are deleted as a matter of course, but no build brings back what was in them.
	throwawayDirs = setOf(".tmp .temp .ipynb_checkpoints .benchmarks .wrangler .bundle")

	// sourceTrees hold source at any depth, and packageLists hold a package under each name.
	sourceTrees  = setOf("src source sources Sources internal pkg lib cmd include scripts testdata fixtures __fixtures__")
	packageLists = setOf("packages apps libs services crates modules plugins tools examples")
)

// Regenerable reports whether a build or an install makes directories of this
// name. That is a reason to look for proof, and is not proof.
func Regenerable(dirName string) bool {
	return !throwawayDirs[dirName] && (isToolsName(dirName) || isOutputWord(dirName))
}

// NamedLikeOutput reports whether the rules, without Evidence, may take a
// directory for output by its last name. Its path is relative to the workspace.
func NamedLikeOutput(dir string) bool {
	return outputBelow(dir, len(parent(dir))) || companionOf(path.Base(dir)) != ""
}

// IsOutput reports whether dir is, or lies in, a workspace's build output or dependencies.
func (j *Judge) IsOutput(dir string) bool {
	p := j.atlas.locate(dir)
	return p.zone == workspace && p.isOutput()
}

// isOutput reports whether p is, or lies in, a directory that may be deleted unasked.
func (p place) isOutput() bool { return !p.inGitDir && outputBelow(p.rel, p.source) }

// inRegenerable is isOutput for a path of which only the text is known.
func inRegenerable(rel string) bool {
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
		return l.dir == "" || strings.HasPrefix(l.dir, ".") || listed("bootstrap var storage framework", l.dir)
	case listed("dist obj venv", name): // src/Api/obj, internal/web/dist
		return true
	default:
		return !l.inSource
	}
}

func isToolsName(name string) bool {
	hiddenCache := strings.HasPrefix(name, ".") && strings.HasSuffix(name, "cache")
	return toolDirs[name] || dependencyDirs[name] && !wordDirs[name] || hiddenCache ||
		startsWithAny(name, "cmake-build- .venv conftest.dir .coverage.") || listed("egg-info dist-info dSYM", extension(name))
}

func isOutputWord(name string) bool {
	if wordDirs[name] || startsWithAny(name, "coverage- bazel-") {
		return true
	}
	i := strings.IndexAny(name, "-_")
	return i > 0 && listed("build dist out", name[:i]) && listed("debug release asan tsan coverage test tmp ssr electron esm cjs", name[i+1:])
}

func isTemporary(name string) bool {
	return name == "tmp" || name == "temp" || startsWithAny(name, ".tmp- .tmp_ tmp- tmp_") ||
		strings.HasSuffix(name, "-tmp") || strings.HasSuffix(name, "_tmp")
}

// isOutputOf reports whether name is output only because of the directory that it is in.
func isOutputOf(dir, name string) bool {
	switch dir {
	case "bin":
		return listed("Debug Release", name)
	case ".vercel":
		return name == "output"
	case "frontend", "client", "web", "webapp", "ui": // a project of its own, even in a source tree
		return listed("build out", name)
	case "cypress":
		return listed("videos screenshots downloads", name)
	case "framework": // Laravel's storage
		return listed("views sessions", name)
	}
	return false
}

// companionOf returns the name beside which a directory is output, if there is
// one: bin is .NET's beside obj, and deps is Elixir's beside _build.
func companionOf(name string) string {
	switch name {
	case "bin":
		return "obj"
	case "deps":
		return "_build"
	}
	return ""
}

func inDependency(rel string) bool {
	for name := range strings.SplitSeq(rel, "/") {
		if dependencyDirs[name] {
			return true
		}
	}
	return false
}

// sourceMatched returns place.source for a pattern that is at p.
func (a *atlas) sourceMatched(glob string, p place) int {
	root := len(glob) - len(p.rel)
	for dirs := glob; len(dirs) > root+p.source; dirs = parent(dirs) {
		for _, dir := range a.sourceDirs[path.Base(dirs)] {
			if doublestar.MatchUnvalidated(dirs, dir) {
				return len(dirs) - root
			}
		}
	}
	return p.source
}
