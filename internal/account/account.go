// Package account finds out whose a process is, and who is behind sudo.
package account

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// An Account is a user, as one of their processes has them.
type Account struct {
	UID, GID int
	Groups   []int
	Env      []string
}

// Of returns a process's real user and groups, and the environment that it started with.
func Of(pid int) (Account, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return Account{}, err
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return Account{}, err
	}
	uids, gids := numbers(status, "Uid"), numbers(status, "Gid")
	if len(uids) == 0 || len(gids) == 0 {
		return Account{}, fmt.Errorf("process %d has no owner in /proc", pid)
	}
	env, _ := process.Environ() // a kernel thread has none
	return Account{UID: uids[0], GID: gids[0], Groups: numbers(status, "Groups"), Env: env}, nil
}

// numbers reads a line of /proc/PID/status, where procfs leaves out the groups.
func numbers(status []byte, key string) []int {
	_, line, _ := bytes.Cut(status, []byte("\n"+key+":"))
	line, _, _ = bytes.Cut(line, []byte("\n"))
	return atois(strings.Fields(string(line)))
}

func atois(words []string) (all []int) {
	for _, word := range words {
		if n, err := strconv.Atoi(word); err == nil {
			all = append(all, n)
		}
	}
	return all
}

// Home returns what ~ means to the user's programs, with its symlinks resolved.
func (a Account) Home() string {
	home := a.Getenv("HOME")
	if !filepath.IsAbs(home) {
		home = "/nonexistent"
		if entry, err := user.LookupId(strconv.Itoa(a.UID)); err == nil {
			home = entry.HomeDir
		}
	}
	resolved, _ := filepath.EvalSymlinks(home)
	return cmp.Or(resolved, filepath.Clean(home))
}

// Getenv returns a variable of the environment, or "".
func (a Account) Getenv(name string) string {
	for _, entry := range a.Env {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// InvokerUID returns the user who ran sudo, or else the caller's own.
func InvokerUID() int {
	if uid, err := strconv.Atoi(os.Getenv("SUDO_UID")); err == nil && os.Getuid() == 0 {
		return uid
	}
	return os.Getuid()
}

// Invoker returns the user who ran sudo as they were before it, or else the caller.
func Invoker() (Account, error) {
	if os.Getenv("SUDO_UID") == "" {
		return Of(os.Getpid())
	}
	invoker := Account{UID: InvokerUID()}
	var err error
	if invoker.GID, err = strconv.Atoi(os.Getenv("SUDO_GID")); err != nil {
		return invoker, fmt.Errorf("SUDO_GID: %w", err)
	}
	entry, lookupErr := user.LookupId(strconv.Itoa(invoker.UID))
	if lookupErr == nil {
		names, _ := entry.GroupIds()
		invoker.Groups = atois(names)
	}

	// sudo strips the environment that it passes on, but still has its own.
	sudo, caller := findSudo()
	if original, err := Of(sudo); err == nil {
		invoker.Env = original.Env
	} else if invoker.Env = os.Environ(); lookupErr == nil {
		invoker.Env = slices.DeleteFunc(invoker.Env, func(v string) bool {
			name, _, _ := strings.Cut(v, "=")
			return name == "HOME" || name == "USER" || name == "LOGNAME"
		})
		invoker.Env = append(invoker.Env, "HOME="+entry.HomeDir, "USER="+entry.Username, "LOGNAME="+entry.Username)
	}
	// The user database here is only /etc/group, and a login may have given more.
	if shell, err := Of(caller); err == nil && shell.UID == invoker.UID {
		invoker.Groups = shell.Groups
	}
	return invoker, nil
}

// findSudo returns the nearest sudo above this process, and its parent. With a
// terminal of its own sudo is two processes, and the upper one is meant.
func findSudo() (sudo, caller int) {
	for pid := os.Getppid(); pid != 0; {
		process, err := procfs.NewProc(pid)
		if err != nil {
			break
		}
		stat, err := process.Stat()
		if err != nil {
			break
		}
		status, err := process.NewStatus()
		if err == nil && strings.HasPrefix(stat.Comm, "sudo") && status.UIDs[1] == 0 {
			sudo, caller = pid, stat.PPID
		} else if sudo != 0 {
			break
		}
		pid = stat.PPID
	}
	return sudo, caller
}
