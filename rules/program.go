package rules

import (
	"path"
	"strings"

	"agentwatch/internal/shell"
)

// A program is what the catalogue knows of one command.
type program struct {
	// valued lists the options that take a value.
	valued string
	// ordered is set if options end at the first operand, as a wrapper's do.
	ordered bool
	// oneDash is set if -name is one option, rather than four.
	oneDash bool
	// effect says what a call does. It may be nil.
	effect func(*call)

	// passive is set if effect can do no worse than read a file.
	passive bool
	// discloses is set if it shows, copies or sends any file that it is given.
	discloses bool
	// interprets is set if it runs scripts, and code lists the options that give it one inline.
	interprets bool
	code       string

	shapes []shape
	acts   bool // whether it can do worse than read a file
}

func (p *program) isShell() bool { return p.valued == shellOptions }

var programs = map[string]*program{}

// describe adds programs that behave alike to the catalogue. Each is described once.
func describe(names string, p program) {
	for name := range strings.FieldsSeq(names) {
		known := programNamed(name)
		shapes := known.shapes
		*known = p
		known.shapes, known.acts = shapes, len(shapes) > 0 || p.effect != nil && !p.passive
	}
}

func programNamed(name string) *program {
	if programs[name] == nil {
		programs[name] = new(program)
	}
	return programs[name]
}

// canonicalName returns the catalogue's name for an executable, which may carry
// a version (python3.11), a variant (mkfs.ext4, nc.openbsd) or Windows's
// extension, in any case (Git.EXE).
func canonicalName(name string) string {
	name = shell.TrimExe(name)
	if programs[name] != nil {
		return name
	}
	if stem := strings.TrimRight(name, "0123456789."); programs[stem] != nil && (programs[stem].interprets || listed("pip gpg dnf", stem)) {
		return stem
	}
	if strings.HasPrefix(name, "mkfs.") {
		return "mkfs"
	}
	return shell.TrimVariant(name)
}

// scriptName returns the known program that script is, or "". A project's own
// reboot.py is not reboot.
func scriptName(script string) string {
	name := path.Base(script)
	if mentions(script, "/node_modules/ /.yarn/ /corepack/ /google-cloud-sdk/ /share/nodejs/") && name != "manage.py" {
		name = strings.TrimSuffix(ProgramKey(name), "-cli")
	}
	if name = canonicalName(name); programs[name] == nil && !runners[name] || listed(shells, name) {
		return ""
	}
	return name
}
