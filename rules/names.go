package rules

import (
	"path"
	"strings"
)

// What a file's name says about it.

var (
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

// isToolsScratch reports whether a directory under /tmp has the name that a tool gives its own.
func isToolsScratch(name string) bool {
	return startsWithAny(name, "pytest-of- go-build jest_ node-compile-cache v8-compile-cache playwright puppeteer_ pip- metro- haste-map- hsperfdata_ tsx-")
}

func isLitter(name string) bool {
	return litterExtensions[extension(name)] || litterNames[name] || strings.HasSuffix(name, "~") ||
		strings.HasPrefix(name, "._") || mentions(name, ".log. .log* .py[ .sw? .sw[ .tmp.")
}

// isLockFile reports whether a package manager writes file, as a side effect of an install.
func isLockFile(file string) bool {
	const names = "package-lock.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb go.sum Cargo.lock Gemfile.lock poetry.lock uv.lock composer.lock"
	return listed(names, path.Base(file))
}

// looksLikeFile reports whether name is unlikely to be a directory.
func looksLikeFile(name string) bool {
	ext := extension(name)
	if listed("d old bak backup orig test", ext) { // directories are given these too
		return ext != "d" && extension(strings.TrimSuffix(name, "."+ext)) != "" || strings.HasPrefix(name, "*")
	}
	hidden := name == "."+ext // .java has no extension
	return isLitter(name) && name != "core" || !hidden && (workExtensions[ext] || otherExtensions[ext])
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

func startsWithAny(text, prefixes string) bool {
	for prefix := range strings.SplitSeq(prefixes, " ") {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

func endsWithAny(text, suffixes string) bool {
	for suffix := range strings.SplitSeq(suffixes, " ") {
		if strings.HasSuffix(text, suffix) {
			return true
		}
	}
	return false
}
