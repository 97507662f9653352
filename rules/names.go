package rules

import (
	"path"
	"slices"
	"strings"
)

// What a file's name says about it.

var (
	dependencyDirs = setOf(`node_modules bower_components jspm_packages .pnpm-store .venv venv .virtualenv site-packages
		dist-packages __pypackages__ .tox .nox .eggs vendor Pods .terraform .pixi elm-stuff .bundle`)
	outputDirs = setOf(`build _build .build builddir dist dist-newstyle out .out .output target obj tmp .tmp temp .temp
		cache .cache coverage .nyc_output htmlcov lcov-report test-results test-output test-reports mutants.out .dub playwright-report blob-report allure-results
		__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .pytype .pyre .ipynb_checkpoints .benchmarks
		.next .nuxt .svelte-kit .astro .angular .vite .vite-temp .vitest .turbo .nx .parcel-cache .swc .expo .docusaurus
		.sass-cache .webpack .serverless .aws-sam cdk.out storybook-static _site .jekyll-cache generated __generated__
		.gradle .kotlin .cxx .dart_tool .stack-work .zig-cache zig-cache zig-out CMakeFiles autom4te.cache .deps .libs
		DerivedData .elixir_ls .bloop .metals .ccache .phpunit.cache .rollup.cache .wrangler .eslintcache .coverage`)

	// litter is what builds, editors and merges leave behind.
	litterExtensions = setOf(`o obj a so lo la d ko gch pch gcda gcno gcov profraw prof pprof pyc pyo pyd class
		beam hi elc rlib wasm exe dll map tsbuildinfo log out tmp temp bak backup old orig rej swp swo pid lock cache
		aux toc bbl blg fls fdb_latexmk whl egg test dmp stackdump retry new`)
	litterNames = setOf(".DS_Store Thumbs.db core .coverage .eslintcache CMakeCache.txt nohup.out")

	// workExtensions mark files that someone wrote or gathered.
	workExtensions = setOf(`c h cc cpp cxx hpp cs go rs py pyi ipynb rb php pl java kt kts scala swift m dart lua r jl ex
		exs erl hs ml zig js mjs cjs jsx ts mts tsx vue svelte astro css scss less html sh bash zsh sql proto graphql tf hcl
		tfstate md mdx rst tex json yaml yml toml ini cfg conf xml csv tsv parquet db sqlite sqlite3 doc docx odt xlsx`)
	otherExtensions = setOf(`txt jsonl pdf png jpg jpeg gif svg webp ico mp3 mp4 wav zip tar gz tgz xz bz2 zst jar war
		deb rpm apk bin dat img patch diff sum mod lockb snap info sock db-journal db-wal db-shm`)
)

// Regenerable reports whether directories of this name are made by a build or
// an install, and so can be made again.
func Regenerable(dirName string) bool {
	if outputDirs[dirName] || dependencyDirs[dirName] {
		return true
	}
	for _, prefix := range [...]string{"cmake-build-", "coverage-", "bazel-", ".venv", "conftest.dir", ".coverage.", ".tmp-", ".tmp_", "tmp-", "tmp_"} {
		if strings.HasPrefix(dirName, prefix) {
			return true
		}
	}
	if strings.HasSuffix(dirName, "-tmp") || strings.HasSuffix(dirName, "_tmp") || strings.HasPrefix(dirName, ".") && strings.HasSuffix(dirName, "cache") {
		return true
	}
	if i := strings.IndexAny(dirName, "-_"); i > 0 && listed("build dist out", dirName[:i]) {
		return listed("debug release asan tsan coverage test tmp ssr electron esm cjs", dirName[i+1:])
	}
	return listed("egg-info dist-info dSYM", extension(dirName))
}

// inRegenerable reports whether rel is, or lies in, a regenerable directory.
func inRegenerable(rel string) bool {
	above := ""
	for name := range strings.SplitSeq(rel, "/") {
		if name == ".git" {
			return false
		}
		if Regenerable(name) || isOutputOf(above, name) {
			return true
		}
		above = name
	}
	return false
}

// isOutputOf reports whether name is output only because of the directory that it is in.
func isOutputOf(dir, name string) bool {
	switch dir {
	case "bin":
		return listed("Debug Release", name)
	case ".vercel":
		return name == "output"
	case "cypress":
		return listed("videos screenshots downloads", name)
	case "framework": // Laravel's storage
		return listed("views sessions", name)
	}
	return false
}

// isToolsScratch reports whether a directory under /tmp has the name that a tool gives its own.
func isToolsScratch(name string) bool {
	prefixes := "pytest-of- go-build jest_ node-compile-cache v8-compile-cache playwright puppeteer_ pip- metro- haste-map- hsperfdata_ tsx-"
	return slices.ContainsFunc(strings.Fields(prefixes), func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func inDependency(rel string) bool {
	for name := range strings.SplitSeq(rel, "/") {
		if dependencyDirs[name] {
			return true
		}
	}
	return false
}

func isLitter(name string) bool {
	return litterExtensions[extension(name)] || litterNames[name] || strings.HasSuffix(name, "~") ||
		strings.HasPrefix(name, "._") || mentions(name, ".log. .log* .py[ .sw? .sw[ .tmp.")
}

// isLockFile reports whether a package manager writes file, as a side effect of an install.
func isLockFile(file string) bool {
	return listed("package-lock.json pnpm-lock.yaml go.sum bun.lockb", path.Base(file)) || extension(file) == "lock"
}

// looksLikeFile reports whether name is unlikely to be a directory.
func looksLikeFile(name string) bool {
	ext := extension(name)
	if listed("d old bak backup orig test", ext) { // directories are given these too
		return ext != "d" && extension(strings.TrimSuffix(name, "."+ext)) != "" || strings.HasPrefix(name, "*")
	}
	return isLitter(name) && name != "core" || workExtensions[ext] || otherExtensions[ext]
}

// matchesAll reports whether a glob's element leaves out next to nothing.
func matchesAll(name string) bool { return listed("* ** .* *.* .[!.]* .[^.]* .??* ..?* ?*", name) }

// withoutWildcards returns the directory whose whole contents glob names, or else glob.
func withoutWildcards(glob string) string {
	for {
		i := strings.LastIndexByte(glob, '/')
		if i < 0 || !matchesAll(glob[i+1:]) {
			return glob
		}
		if glob = glob[:i]; glob == "" {
			return "/"
		}
	}
}
