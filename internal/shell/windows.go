package shell

import (
	"path"
	"slices"
	"strings"
)

// What cmd.exe and PowerShell share. Under WSL a Linux shell can start either,
// and their paths name the same files as Linux's do.

// A Runner is a Host's Run for the commands of another shell.
type Runner func(Command) Value

// FromWindows returns the path by which WSL knows a file that Windows names.
func FromWindows(file string) string {
	file = strings.ReplaceAll(file, `\`, "/")
	file = strings.TrimPrefix(file, "//?/")
	if hasDrive(file) {
		return "/mnt/" + strings.ToLower(file[:1]) + usualCase(path.Clean("/"+file[2:]))
	}
	if share, ok := strings.CutPrefix(file, "//"); ok {
		server, below, _ := strings.Cut(share, "/")
		if strings.EqualFold(server, "wsl$") || strings.EqualFold(server, "wsl.localhost") {
			_, inDistribution, _ := strings.Cut(below, "/")
			return "/" + inDistribution
		}
	}
	return file
}

func hasDrive(file string) bool {
	if len(file) < 2 || file[1] != ':' || file[0]|0x20 < 'a' || file[0]|0x20 > 'z' {
		return false
	}
	return len(file) == 2 || file[2] == '/' || file[2] == '\\'
}

// isWindowsPath reports whether file cannot sensibly be anything else, whichever program is given it.
func isWindowsPath(file string) bool {
	if strings.Contains(file, "/..") {
		return false // it might pass through a directory that is called C:
	}
	return (len(file) > 2 && hasDrive(file)) || strings.HasPrefix(file, `\\wsl`)
}

var windowsDirs = []string{"Users", "Windows", "Program Files", "Program Files (x86)", "ProgramData"}

// usualCase spells the first element of a path on a drive as Windows does, which ignores case.
func usualCase(onDrive string) string {
	first, _, _ := strings.Cut(onDrive[1:], "/")
	if i := slices.IndexFunc(windowsDirs, func(dir string) bool { return strings.EqualFold(dir, first) }); i >= 0 {
		return "/" + windowsDirs[i] + onDrive[1+len(first):]
	}
	return onDrive
}

// WindowsVariable returns an environment variable as a Windows program has it.
// The user is taken to have the same name there.
func (s *Shell) WindowsVariable(variableName string) Value {
	variableName = strings.ToUpper(variableName)
	if b, ok := s.names[name{variable, variableName}]; ok {
		return Concat(b.values, " ")
	}
	user := path.Base(s.host.Getenv("HOME").Text)
	profile := `C:\Users\` + user
	switch variableName {
	case "USERNAME":
		return Value{Text: user}
	case "USERPROFILE":
		return Value{Text: profile}
	case "HOMEPATH":
		return Value{Text: profile[len("C:"):]}
	case "APPDATA":
		return Value{Text: profile + `\AppData\Roaming`}
	case "LOCALAPPDATA":
		return Value{Text: profile + `\AppData\Local`}
	case "ONEDRIVE":
		return Value{Text: profile + `\OneDrive`}
	case "HOMEDRIVE", "SYSTEMDRIVE":
		return Value{Text: "C:"}
	case "SYSTEMROOT", "WINDIR":
		return Value{Text: `C:\Windows`}
	case "PROGRAMFILES":
		return Value{Text: `C:\Program Files`}
	case "PROGRAMDATA":
		return Value{Text: `C:\ProgramData`}
	case "COMSPEC":
		return Value{Text: "cmd.exe"}
	case "TEMP", "TMP":
		return s.host.Getenv("TMPDIR")
	case "CD":
		return Value{Text: s.dir}
	}
	return s.host.Getenv(variableName)
}

// Move applies cd, pushd or popd to the commands that follow.
func (s *Shell) Move(builtin string, dirs ...Value) { s.builtin(builtin, dirs, nil) }

// A scanner reads the code of a shell that has no parser here. It runs each
// command as soon as it has read it, and goes on past whatever it cannot read.
type scanner struct {
	shell *Shell
	run   Runner
	rest  string
}

func (s *Shell) newScanner(code Value, run Runner) scanner {
	const byteWork = 16
	s.source = code
	if !s.Spend(byteWork * len(code.Text)) {
		return scanner{shell: s}
	}
	return scanner{shell: s, run: run, rest: code.Text}
}

// at reports whether the next byte is one of chars.
func (sc *scanner) at(chars string) bool {
	return sc.rest != "" && strings.IndexByte(chars, sc.rest[0]) >= 0
}

func (sc *scanner) accept(prefix string) (ok bool) {
	sc.rest, ok = strings.CutPrefix(sc.rest, prefix)
	return ok
}

func (sc *scanner) skip(chars string) { sc.rest = strings.TrimLeft(sc.rest, chars) }

func (sc *scanner) take(n int) (text string) {
	n = min(n, len(sc.rest))
	text, sc.rest = sc.rest[:n], sc.rest[n:]
	return text
}

// until takes all that comes before the first of chars.
func (sc *scanner) until(chars string) string {
	if end := strings.IndexAny(sc.rest, chars); end >= 0 {
		return sc.take(end)
	}
	return sc.take(len(sc.rest))
}

// through takes all up to the end of delimiter, and returns what came before it.
func (sc *scanner) through(delimiter string) (text string) {
	text, sc.rest, _ = strings.Cut(sc.rest, delimiter)
	return text
}

// enter reports whether the line's limits allow one more level. If so, leave must follow.
func (sc *scanner) enter() bool {
	if sc.shell.depth >= maxDepth || !sc.shell.Spend(commandWork/8) {
		sc.shell.host.Notice(TooComplex)
		sc.rest = ""
		return false
	}
	sc.shell.depth++
	return true
}

func (sc *scanner) leave() { sc.shell.depth-- }

// gather adds v to a word, within the line's limits.
func (sc *scanner) gather(word *stream, v Value) {
	if sc.shell.Spend(listWork(v)) {
		word.add(v)
	}
}

// eachOf runs body, which reads on from here, once for each item.
func (sc *scanner) eachOf(items []Value, body func(item Value) Value) Value {
	if len(items) == 0 {
		items = []Value{{Text: Unknown}}
	}
	var out stream
	start := sc.rest
	for _, item := range items {
		sc.rest = start
		out.add(body(item))
		if !sc.shell.Spend(commandWork + len(start) - len(sc.rest)) {
			break
		}
	}
	return out.value()
}

// atRedirection reports whether a redirection of output comes next.
func (sc *scanner) atRedirection() bool {
	return sc.at(">") || (sc.at("123456*") && strings.HasPrefix(sc.rest[1:], ">"))
}

// redirection reads one, and returns its file unless it only joins two streams.
func (sc *scanner) redirection(word func() Value) []Value {
	sc.through(">")
	sc.accept(">")
	if sc.accept("&") {
		sc.take(1)
		return nil
	}
	sc.skip(" \t")
	return []Value{word()}
}

// deliver writes out to files, and returns what is left to print.
func (sc *scanner) deliver(out Value, files []Value) Value {
	for _, file := range files {
		if file.Text != "" && !strings.EqualFold(file.Text, "nul") {
			sc.shell.host.Write(sc.shell.WindowsFile(file), sc.shell.dir, out)
		}
	}
	if len(files) > 0 {
		return Value{Marks: out.Marks} // it may have been only the errors that went there
	}
	return out
}

// WindowsFile returns the Linux path for a file that is named to cmd.exe or PowerShell.
func (s *Shell) WindowsFile(file Value) Value {
	text := file.Text
	if strings.HasPrefix(text, `\`) && !strings.HasPrefix(text, `\\`) {
		text = "C:" + text
	}
	text = FromWindows(text)
	if text == "~" || strings.HasPrefix(text, "~/") {
		text = s.host.Getenv("HOME").Text + text[1:]
	}
	return Value{Text: text, Glob: file.Glob || strings.ContainsAny(text, "*?"), Marks: file.Marks}
}

func (sc *scanner) command(args []Value, stdin Value) Value {
	work := commandWork + listWork(stdin)
	for _, arg := range args {
		work += listWork(arg)
	}
	if len(args) == 0 || !sc.shell.Spend(work) {
		return Value{}
	}
	return sc.run(Command{Args: args, Dir: sc.shell.dir, Stdin: stdin, Shell: sc.shell})
}
