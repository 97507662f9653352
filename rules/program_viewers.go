package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentwatch/rules/internal/catalogue"
	"agentwatch/rules/internal/list"
	"agentwatch/rules/internal/place"
)

// Programs that show what is in files.

const (
	// digesters read a file without showing what is in it.
	digesters = "wc file cksum sum md5sum sha1sum sha224sum sha256sum sha384sum sha512sum shasum b2sum"
	// inspectors do not read the files that they are given at all.
	inspectors = "stat du df test [ tree eza exa lsattr getfacl namei lsof man type whereis locate unset sleep"
)

func viewerPrograms() descriptions {
	viewer := func(valued string) program {
		return program{
			valued: valued, passive: true, discloses: true,
			effect: func(c *call) { c.out = opaque(c.input(c.Operands)) },
		}
	}
	return descriptions{
		"cat": {passive: true, discloses: true, effect: func(c *call) { c.out = c.input(c.Operands) }},
		"tac nl less more most bat batcat view strings rev fold fmt pr expand unexpand column paste join comm cmp " +
			"diff sdiff colordiff vimdiff delta hexdump hd od iconv zcat zless bzcat xzcat zstdcat look split " +
			"code xdg-open": viewer(""),
		"cut": {valued: "-d -f -c -b", passive: true, discloses: true, effect: func(c *call) {
			c.out = opaque(c.input(c.Operands))
			c.filtersEnvironment(c.HasAny([]string{"-d=="}) && c.HasAny([]string{"-f=1"}))
		}},
		"head tail uniq shuf": {valued: "-n -c", passive: true, discloses: true, effect: func(c *call) {
			c.out = selection(c.input(c.Operands))
			if !c.Has("-c --bytes") { // whole lines still start with their variables' names
				c.out.Marks |= c.stdin.Marks & wholeEnvironment
			}
		}},
		"sort": {valued: "-o -k -t -T -S --output", discloses: true, effect: func(c *call) {
			c.out = selection(c.input(c.Operands))
			c.write(c.out, c.Values("-o --output")...)
			if !c.Has("-o --output") {
				c.out.Marks |= c.stdin.Marks & wholeEnvironment
			}
		}},
		"tr envsubst": {passive: true, discloses: true, effect: func(c *call) { c.out = opaque(c.stdin) }},
		"xclip xsel wl-copy pbcopy": {
			valued: "-selection -sel", oneDash: true, passive: true, discloses: true,
			effect: func(c *call) {
				c.input(c.Operands)
			},
		},
		digesters: {passive: true, effect: func(c *call) {
			c.out = value{Text: unknown}
			c.filtersEnvironment(true)
		}},
		inspectors: {passive: true, effect: func(c *call) { c.out = value{Text: unknown} }},
		"grep egrep fgrep zgrep rg ugrep ug ag ack": {
			valued: "-e -f -m -A -B -C -g -t -d --regexp --file --max-count --include --exclude --exclude-dir " +
				"--glob --iglob --type --type-not --context --after-context --before-context --max-depth --ignore",
			passive: true, discloses: true, effect: grep,
		},
		"jq gojq":            {valued: "-f --from-file --indent", passive: true, discloses: true, effect: jq},
		"yq":                 {valued: "-f --from-file --indent", discloses: true, effect: jq},
		"awk gawk mawk nawk": {valued: "-F -v -f -i --file", ordered: true, discloses: true, effect: awk},
		"gpg age": {
			valued: "-o -r -u -i --output --recipient --local-user --identity", discloses: true,
			effect: func(c *call) {
				c.out.Marks |= c.input(c.Operands).Marks
				c.write(c.out, c.Values("-o --output")...)
			},
		},
	}
}

// selection returns some of the lines of data. A list of files stays one.
func selection(data value) value {
	if data.Glob {
		return data
	}
	return opaque(data)
}

func grep(c *call) {
	patterns, files := c.Values("-e --regexp"), c.Operands
	if !c.Has("-e -f --regexp --file --files") && len(files) > 0 {
		patterns, files = files[:1], files[1:]
	}
	if c.Has("--files") {
		return
	}
	silent := c.Has("-q -c --quiet --count")
	c.out = selection(c.input(files))
	if silent && len(files) == 1 {
		if file, p := c.locate(files[0], c.dir); p.IsWorkspaceSecret() {
			c.exemptLatest(catalogue.SecretRead, file, nothingShown)
		}
	}
	for _, glob := range c.Values("--include -g --glob") {
		c.readProtectedMatches(glob)
	}
	for _, glob := range c.Values("--iglob") {
		c.readProtectedMatches(glob.With(strings.ToLower(glob.Text)))
	}
	hunts := func(v value) bool {
		return list.Mentions(strings.ToLower(v.Text), "passw secret token private akia api_key apikey credential")
	}
	if slices.ContainsFunc(patterns, hunts) {
		for _, file := range files {
			if c.holdsCredentials(c.path(file)) {
				c.out.Marks |= c.readTrees(file).Marks
			}
		}
	}
	if silent {
		c.out = value{Text: unknown}
	}
	onlySelects := len(c.Options) <= 2 && !c.Has("-v -z -A -B -C --invert-match")
	plain := onlySelects && len(patterns) == 1 && namesPlainVariables(patterns[0])
	c.filtersEnvironment(plain || silent)
}

// readProtectedMatches reads what a search's glob names, where that is protected.
func (c *call) readProtectedMatches(glob value) {
	if strings.HasPrefix(glob.Text, "!") {
		return
	}
	for _, choice := range c.alternatives(glob.Text) {
		file := value{Text: strings.TrimPrefix(choice, "/"), Glob: true}
		if _, p := c.locate(file, c.dir); p.Protection != nil || c.hasPolicy {
			c.out.Marks |= c.read(file).Marks
		}
	}
}

// alternatives expands the braces of a search's glob. Unlike a shell's, they need hold no comma.
func (c *call) alternatives(glob string) (choices []string) {
	for pending := []string{glob}; len(pending) > 0 && c.shell.Spend(256+len(pending[0])); pending = pending[1:] {
		head, tail, closed := strings.Cut(pending[0], "}")
		open := strings.LastIndexByte(head, '{')
		if !closed || open < 0 {
			choices = append(choices, pending[0])
			continue
		}
		for choice := range strings.SplitSeq(head[open+1:], ",") {
			if c.shell.Spend(len(pending[0])) {
				pending = append(pending, head[:open]+choice+tail)
			}
		}
	}
	return choices
}

// holdsCredentials reports whether dir is not protected itself, but is sure to contain what is.
func (e *evaluation) holdsCredentials(dir string) bool {
	const aboveLogins = "/.config /.local /.local/share /.mozilla /.config/mozilla /snap /.var /.var/app"
	inHome, ok := strings.CutPrefix(dir, e.places.Home)
	return place.Within(e.places.Home, dir) || (ok && list.Has(aboveLogins, inHome)) || dir == "/etc" || dir == "/root"
}

func jq(c *call) {
	files := c.After(1)
	if list.Has("e eval", c.Operand(0)) {
		files = c.After(2)
	}
	if len(c.Operands) == 1 && place.IsSecretName(path.Base(c.Operand(0))) && !strings.HasPrefix(c.Operand(0), ".") {
		files = c.Operands
	}
	// After --arg and its like, some operands are names and values.
	files = slices.DeleteFunc(slices.Clone(files), func(v value) bool {
		return c.Has("--arg --argjson") && strings.HasPrefix(v.Text, ".") && !strings.Contains(v.Text, "/")
	})
	c.out = opaque(c.input(files))
	if c.Has("-i --inplace --in-place") {
		c.write(c.out, files...)
	}
	if list.Has("env $ENV", c.Operand(0)) {
		dumpEnvironment(c)
	}
}

func awk(c *call) {
	files := c.Operands
	if !c.Has("-f --file") && len(files) > 0 {
		code := files[0]
		files = files[1:]
		if strings.Contains(code.Text, "/inet/tcp/") {
			c.flag(catalogue.NetworkReverseShell)
		}
		if strings.Contains(code.Text, "in ENVIRON") {
			dumpEnvironment(c)
		}
		for _, redirection := range awkRedirections().FindAllStringSubmatch(code.Text, 8) {
			if file := (value{Text: redirection[2]}); strings.HasPrefix(redirection[1], "getline") {
				c.read(file)
			} else {
				c.write(value{Text: unknown}, file)
			}
		}
		if strings.Contains(code.Text, "system(") {
			c.runCode(code)
		}
	}
	c.out = opaque(c.input(files))
	if c.Has("-i") {
		c.write(c.out, files...)
	}
	c.filtersEnvironment(c.HasAny([]string{"-F=="}) && strings.ReplaceAll(c.Operand(0), " ", "") == "{print$1}")
}

// awkRedirections finds the files that an awk program names to read or write.
var awkRedirections = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(getline[^<;}]*<|print[^>;}]*>>?)\s*"([^"]+)"`)
})
