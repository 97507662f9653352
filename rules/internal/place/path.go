package place

import (
	"path"
	"strings"
)

// Within reports whether file is dir or lies beneath it.
func Within(file, dir string) bool {
	rest, ok := strings.CutPrefix(file, dir)
	return ok && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}

// Extension returns what follows the last dot in the last element of file.
func Extension(file string) string { return strings.TrimPrefix(path.Ext(file), ".") }

// Parent returns what comes before the last slash in file, or "".
func Parent(file string) string { return file[:max(strings.LastIndexByte(file, '/'), 0)] }
