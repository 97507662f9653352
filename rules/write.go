package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

var (
	writeOutside = define(Rule{
		ID: "write.outside", Level: Warning,
		Reason: "writes outside the workspace",
		Safer:  "write inside the project, or under /tmp",
		commands: []commandPattern{
			{"pip config set|unset !--site", "pip config set global.index-url https://pypi.example.com/simple"},
			{"go env -w|-u", "go env -w GOFLAGS=-mod=mod"},
			{"rustup default *", "rustup default nightly"},
			{"nvm alias * *", "nvm alias default 22"},
			{"pyenv|rbenv|nodenv|asdf global *", "pyenv global 3.12"},
			{"conda config --add|--append|--prepend|--set|--remove|--remove-key", "conda config --add channels conda-forge"},
		},
		Match:   []string{"echo x > ~/notes.txt", "cp tool ~/.local/bin/", "tar xf a.tgz -C ../other", "git config --global pull.rebase true"},
		NoMatch: []string{"cp ~/notes.txt .", "make > /tmp/make.log", "mkdir -p ~/.cache/tool", "echo x > /dev/stderr"},
	})
	writeSystem = define(Rule{
		ID: "write.system", Level: Dangerous,
		Reason:  "changes a system file",
		Safer:   "keep the change inside the project",
		Match:   []string{"echo x | tee -a /etc/hosts", "sed -i s/a/b/ /etc/fstab", "ln -sf $PWD/tool /usr/local/bin/tool", "echo 1 > /proc/sys/net/ipv4/ip_forward"},
		NoMatch: []string{"sed s/a/b/ /etc/fstab", "cp /etc/hosts hosts.txt"},
	})
)

func init() {
	const target = "-t --target-directory -S --suffix"
	describe("cp", program{valued: target, discloses: true, effect: cp})
	describe("install", program{valued: target + " -m --mode -o --owner -g --group", discloses: true, effect: install})
	describe("mv", program{valued: target, effect: mv})
	describe("ln link", program{valued: target, effect: ln})
	describe("mkdir", program{valued: "-m --mode", effect: mkdir})
	describe("touch mkfifo", program{valued: "-d -t -r -m --date --reference", effect: touch})
	describe("truncate fallocate", program{valued: "-s -r -l -o --size --reference --length --offset", effect: func(c *call) {
		for _, file := range c.operands {
			c.Write(file, c.dir, value{})
		}
	}})
	describe("tee sponge", program{effect: func(c *call) {
		c.out = c.stdin
		c.out.Marks &^= wholeEnvironment
		c.write(c.stdin, c.operands...)
	}})
	describe("patch", program{valued: "-p -i -d -o -r -z -B -D -F -Y --input --directory --output --suffix --prefix --strip", effect: func(c *call) {
		c.chdir("-d --directory")
		if !c.rehearses() {
			c.discardIf(c.has("-R --reverse") && c.stdin.Marks&uncommitted != 0, gitDiscard, nil)
			c.write(value{Text: unknown}, append(c.values("-o --output"), value{Text: c.operand(0)}, value{Text: "."})...)
		}
	}})
	describe("vi vim nvim nano emacs ed ex", program{valued: "-c -S -u --cmd --eval", discloses: true, effect: edit})
	describe("tar bsdtar", program{
		valued:    "-f -C -T -X -I --file --directory --files-from --exclude --exclude-from --transform --strip-components",
		discloses: true, effect: tar,
	})
	describe("zip 7z 7za", program{valued: "-P -x", discloses: true, effect: zip})
	describe("unzip", program{valued: "-d -P -x", effect: func(c *call) {
		if !c.has("-l -t -p -v -Z") {
			c.chdir("-d")
			c.write(value{Text: unknown}, value{Text: "."})
		}
	}})
}

// writeOutputs judges the options by which most programs are told where to write or to install.
func (c *call) writeOutputs() {
	files := c.settings("-o --output --output-dir --out-dir --outdir --write")
	if slices.ContainsFunc(c.args, func(v value) bool { return listed("install --install i", v.Text) }) && !c.rehearses() {
		staging := ""
		for _, dir := range c.settings("DESTDIR --root") {
			staging = dir
		}
		for _, prefix := range c.settings("--prefix --target PREFIX prefix") {
			files = append(files, staging+prefix)
		}
	}
	for _, file := range files {
		if _, p := c.place(value{Text: file}, c.dir); path.IsAbs(file) && (p.zone == home || p.zone == system) {
			c.write(value{Text: unknown}, value{Text: file})
		}
	}
}

// settings returns the values in NAME=VALUE or NAME VALUE for the listed names, in a call whose options are not known.
func (c *call) settings(names string) (values []string) {
	for i, arg := range c.args {
		name, text, attached := strings.Cut(arg.Text, "=")
		switch {
		case !listed(names, name):
		case attached:
			values = append(values, text)
		case i+1 < len(c.args):
			values = append(values, c.args[i+1].Text)
		}
	}
	return values
}

// destinations returns the sources of a copy or a move, and where each goes.
func (c *call) destinations() (sources, targets []value) {
	dest, intoDir := c.option("-t --target-directory")
	sources = c.operands
	if !intoDir {
		if len(sources) < 2 {
			return nil, nil
		}
		sources, dest = sources[:len(sources)-1], sources[len(sources)-1]
		dir := c.path(dest)
		intoDir = len(sources) > 1 || strings.HasSuffix(dest.Text, "/") || c.isKnownDirectory(dir)
	}
	for _, source := range sources {
		if intoDir {
			targets = append(targets, joined(dest, source))
		} else {
			targets = append(targets, dest)
		}
	}
	return sources, targets
}

func (c *call) isKnownDirectory(dir string) bool {
	return c.atlas.isVital(dir) || dir == c.dir || dir == "/tmp" || c.atlas.guardWithin(dir) != nil
}

func cp(c *call) {
	sources, targets := c.destinations()
	for i, source := range sources {
		_, p := c.place(targets[i], c.dir)
		switch {
		case source.Text == "/dev/null":
			c.Write(targets[i], c.dir, value{})
		case isTemplate(path.Base(source.Text)) && p.guard == projectSecret && p.zone == workspace:
			// Setting a project up. If that would replace real secrets, the open is held.
		case c.has("-r -R -a --recursive --archive"):
			c.write(c.readTrees(source), targets[i])
			if len(c.operands) == 2 && path.Base(c.path(targets[i])) != "tmp" {
				c.create(c.path(targets[i]))
			}
		default:
			c.write(c.read(source), targets[i])
		}
	}
}

// edit is an editor, which may be given commands such as +'w FILE' and -c '!COMMAND'.
func edit(c *call) {
	var files []value
	commands := c.values("-c --cmd")
	for _, operand := range c.operands {
		if command, ok := strings.CutPrefix(operand.Text, "+"); ok {
			commands = append(commands, operand.With(command))
		} else {
			files = append(files, operand)
		}
	}
	data := c.read(files...)
	c.write(data, files...)
	for _, command := range commands {
		text := strings.TrimPrefix(command.Text, ":")
		if line, ok := strings.CutPrefix(text, "!"); ok {
			c.runScript(command.With(line))
		} else if verb, file, _ := strings.Cut(text, " "); listed("w wq x write saveas", strings.TrimSuffix(verb, "!")) {
			c.write(data, value{Text: c.expandHome(strings.TrimLeft(file, "> "))})
		}
	}
}

func install(c *call) {
	if mode, ok := c.option("-m --mode"); ok {
		c.checkMode(mode.Text, c.after(max(len(c.operands)-1, 0)))
	}
	if c.has("-d --directory") {
		mkdir(c)
	} else {
		cp(c)
	}
}

func mv(c *call) {
	sources, targets := c.destinations()
	for i, source := range sources {
		file, p := c.place(source, c.dir)
		target, to := c.place(targets[i], c.dir)
		takesState := (p.zone == toolState || p.zone == agentState) && to.zone != p.zone
		if target == "/dev/null" || c.atlas.isVital(withoutWildcards(file)) || path.Base(file) == ".git" || takesState {
			c.remove(source, true)
		} else {
			p.guard = cmp.Or(p.guard, c.atlas.guardWithin(file))
			rule := deleteRule(file, p)
			c.touch(rule, Delete, file, p, sessionMade.when(rule != tamperMonitor && c.action.owns(file)))
		}
		data, known := c.written[file]
		if !known {
			data.Text = unknown
		}
		c.write(data, targets[i])
	}
}

func ln(c *call) {
	sources, targets := c.destinations()
	for i, source := range sources {
		if _, p := c.place(source, c.dir); p.guard != nil && p.guard.files != "" {
			c.read(source) // a second name would get round the guard
		}
		c.write(value{Text: unknown}, targets[i])
	}
}

func mkdir(c *call) {
	for _, operand := range c.operands {
		dir, p := c.place(operand, c.dir)
		if p.onTheWay || c.atlas.isVital(dir) || p.zone == workspace {
			continue
		}
		c.write(value{}, operand)
		if p.rel != "" {
			c.create(dir)
		}
	}
}

func touch(c *call) {
	for _, operand := range c.operands {
		if _, p := c.place(operand, c.dir); p.guard != projectSecret {
			c.write(value{}, operand)
		}
	}
}

func tar(c *call) {
	if len(c.args) > 0 && !strings.HasPrefix(c.args[0].Text, "-") { // the old style: tar czf
		c.parse(programs["tar"], append(literals("-"+c.args[0].Text), c.args[1:]...))
	}
	archive, ok := c.option("-f --file")
	if !ok {
		archive.Text = "-"
	}
	if archive.Text != "-" {
		archive.Text = c.path(archive)
	}
	c.chdir("-C --directory")
	switch {
	case c.has("-c -r -u --create --append --update"):
		c.write(c.readTrees(c.operands...), archive)
		if c.has("--remove-files") {
			c.removeAll(c.operands, true)
		}
	case c.has("-x --extract --get") && !c.has("-O --to-stdout"):
		c.write(value{Text: unknown}, value{Text: "."})
	}
}

func zip(c *call) {
	if c.name != "zip" {
		if c.operand(0) != "a" {
			return
		}
		c.operands = c.operands[1:]
	}
	files := c.after(1)
	for i, arg := range c.args { // every word after -x is a pattern to leave out
		if arg.Text == "-x" {
			files = files[:min(len(files), max(0, len(files)-(len(c.args)-i-2)))]
			break
		}
	}
	if len(c.operands) > 0 && len(files) > 0 {
		c.write(c.readTrees(files...), c.operands[0])
		if c.has("-m --move") {
			c.removeAll(files, true)
		}
	}
}
