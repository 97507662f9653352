package shell

import (
	"path"
	"strings"
)

// The ways in which one program goes by several file names.

// Stem returns name up to its first dot, less trailing digits, so that
// mkfs.ext4 is mkfs and python3.11 is python.
func Stem(name string) string {
	name, _, _ = strings.Cut(name, ".")
	return strings.TrimRight(name, "0123456789")
}

// TrimExe returns name without Windows's extension, and then in lower case: Git.EXE is git.
func TrimExe(name string) string {
	const exe = ".exe"
	if strings.EqualFold(path.Ext(name), exe) {
		return strings.ToLower(name[:len(name)-len(exe)])
	}
	return name
}

// TrimVariant returns name without what tells one build of a program from another: nc.openbsd is nc.
func TrimVariant(name string) string {
	program, variant, _ := strings.Cut(name, ".")
	switch variant {
	case "openbsd", "traditional", "basic", "tiny", "real":
		return program
	}
	return name
}
