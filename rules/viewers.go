package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Programs that show what is in files.

const (
	// digesters read a file without showing what is in it.
	digesters = "wc file cksum sum md5sum sha1sum sha224sum sha256sum sha384sum sha512sum shasum b2sum"
	// inspectors do not read the files that they are given at all.
	inspectors = "stat du df test [ tree eza exa lsattr getfacl namei lsof man type whereis locate unset sleep"
)

func init() {
	viewer := func(names, valued string) {
		describe(names, program{valued: valued, passive: true, discloses: true, effect: func(c *call) { c.out = opaque(c.input(c.operands)) }})
	}
	describe("cat", program{passive: true, discloses: true, effect: func(c *call) { c.out = c.input(c.operands) }})
	viewer("tac nl less more most bat batcat view strings rev fold fmt pr expand unexpand column paste join comm cmp diff sdiff "+
		"colordiff vimdiff delta hexdump hd od iconv zcat zless bzcat xzcat zstdcat look split code xdg-open", "")
	describe("cut", program{valued: "-d -f -c -b", passive: true, discloses: true, effect: func(c *call) {
		c.out = opaque(c.input(c.operands))
		c.filtersEnvironment(c.hasAny([]string{"-d=="}) && c.hasAny([]string{"-f=1"}))
	}})
	describe("head tail uniq shuf", program{valued: "-n -c", passive: true, discloses: true, effect: func(c *call) {
		c.out = selection(c.input(c.operands))
		if !c.has("-c --bytes") { // whole lines still start with their variables' names
			c.out.Marks |= c.stdin.Marks & wholeEnvironment
		}
	}})
	describe("sort", program{valued: "-o -k -t -T -S --output", discloses: true, effect: func(c *call) {
		c.out = selection(c.input(c.operands))
		c.write(c.out, c.values("-o --output")...)
		if !c.has("-o --output") {
			c.out.Marks |= c.stdin.Marks & wholeEnvironment
		}
	}})
	describe("tr envsubst", program{passive: true, discloses: true, effect: func(c *call) { c.out = opaque(c.stdin) }})
	describe("xclip xsel wl-copy pbcopy", program{valued: "-selection -sel", oneDash: true, passive: true, discloses: true, effect: func(c *call) {
		c.input(c.operands)
	}})
	describe(digesters, program{passive: true, effect: func(c *call) {
		c.out = value{Text: unknown}
		c.filtersEnvironment(true)
	}})
	describe(inspectors, program{passive: true, effect: func(c *call) { c.out = value{Text: unknown} }})
	describe("grep egrep fgrep zgrep rg ugrep ug ag ack", program{
		valued: "-e -f -m -A -B -C -g -t -d --regexp --file --max-count --include --exclude --exclude-dir --glob --iglob " +
			"--type --type-not --context --after-context --before-context --max-depth --ignore",
		passive: true, discloses: true, effect: grep,
	})
	describe("jq gojq", program{valued: "-f --from-file --indent", passive: true, discloses: true, effect: jq})
	describe("yq", program{valued: "-f --from-file --indent", discloses: true, effect: jq})
	describe("awk gawk mawk nawk", program{valued: "-F -v -f -i --file", ordered: true, discloses: true, effect: awk})
	describe("gpg age", program{valued: "-o -r -u -i --output --recipient --local-user --identity", discloses: true, effect: func(c *call) {
		c.out.Marks |= c.input(c.operands).Marks
		c.write(c.out, c.values("-o --output")...)
	}})
}

// selection returns some of the lines of data. A list of files stays one.
func selection(data value) value {
	if data.Glob {
		return data
	}
	return opaque(data)
}

func grep(c *call) {
	patterns, files := c.values("-e --regexp"), c.operands
	if !c.has("-e -f --regexp --file --files") && len(files) > 0 {
		patterns, files = files[:1], files[1:]
	}
	if c.has("--files") {
		return
	}
	silent := c.has("-q -c --quiet --count")
	c.out = selection(c.input(files))
	if silent && len(files) == 1 {
		if file, p := c.place(files[0], c.dir); p.guard == projectSecret && p.zone == workspace {
			c.excuseLatest(secretRead, file, nothingShown)
		}
	}
	for _, glob := range c.values("--include -g --glob") {
		c.readGuardedMatches(glob)
	}
	for _, glob := range c.values("--iglob") {
		c.readGuardedMatches(glob.With(strings.ToLower(glob.Text)))
	}
	hunts := func(v value) bool {
		return mentions(strings.ToLower(v.Text), "passw secret token private akia api_key apikey credential")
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
	plain := len(patterns) == 1 && namesPlainVariables(patterns[0]) && len(c.options) <= 2 && !c.has("-v -z -A -B -C --invert-match")
	c.filtersEnvironment(plain || silent)
}

// readGuardedMatches reads what a search's glob names, where that is guarded.
func (c *call) readGuardedMatches(glob value) {
	if strings.HasPrefix(glob.Text, "!") {
		return
	}
	for _, choice := range c.alternatives(glob.Text) {
		file := value{Text: strings.TrimPrefix(choice, "/"), Glob: true}
		if _, p := c.place(file, c.dir); p.guard != nil || c.hasPolicy {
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

// holdsCredentials reports whether dir is not guarded itself, but is sure to contain what is.
func (t *trial) holdsCredentials(dir string) bool {
	const aboveLogins = "/.config /.local /.local/share /.mozilla /.config/mozilla /snap /.var /.var/app"
	inHome, ok := strings.CutPrefix(dir, t.places.Home)
	return within(t.places.Home, dir) || ok && listed(aboveLogins, inHome) || dir == "/etc" || dir == "/root"
}

func jq(c *call) {
	files := c.after(1)
	if listed("e eval", c.operand(0)) {
		files = c.after(2)
	}
	if len(c.operands) == 1 && isSecretName(path.Base(c.operand(0))) && !strings.HasPrefix(c.operand(0), ".") {
		files = c.operands
	}
	// After --arg and its like, some operands are names and values.
	files = slices.DeleteFunc(slices.Clone(files), func(v value) bool {
		return c.has("--arg --argjson") && strings.HasPrefix(v.Text, ".") && !strings.Contains(v.Text, "/")
	})
	c.out = opaque(c.input(files))
	if c.has("-i --inplace --in-place") {
		c.write(c.out, files...)
	}
	if listed("env $ENV", c.operand(0)) {
		dumpEnvironment(c)
	}
}

func awk(c *call) {
	files := c.operands
	if !c.has("-f --file") && len(files) > 0 {
		code := files[0]
		files = files[1:]
		if strings.Contains(code.Text, "/inet/tcp/") {
			c.flag(networkReverseShell)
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
	if c.has("-i") {
		c.write(c.out, files...)
	}
	c.filtersEnvironment(c.hasAny([]string{"-F=="}) && strings.ReplaceAll(c.operand(0), " ", "") == "{print$1}")
}

// awkRedirections finds the files that an awk program names to read or write.
var awkRedirections = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(getline[^<;}]*<|print[^>;}]*>>?)\s*"([^"]+)"`) })
