package launch

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"agentwatch/internal/account"
	"agentwatch/internal/forward"
)

// terminationGrace is how long a command stays watched after it is told to end.
const terminationGrace = 2 * time.Second

// A launch is the two children, as their parent sees them.
type launch struct {
	command     *os.Process
	monitorLink *os.File
	signals     chan os.Signal
	exited      chan int // the command's status
	unwatched   chan error
}

// Run runs command as user, watched by this program started again with the same
// arguments. It returns the command's exit status once the session has ended.
func Run(command []string, user account.Account) (status int, err error) {
	l := &launch{signals: make(chan os.Signal, 4), exited: make(chan int, 1), unwatched: make(chan error, 1)}
	for _, sig := range []os.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP, unix.SIGTSTP} {
		if !signal.Ignored(sig) { // as under nohup, which the command should inherit
			signal.Notify(l.signals, sig)
		}
	}
	if user.UID != os.Getuid() {
		takeBack := lendStreams(user.UID)
		defer takeBack()
	}
	start, err := l.startLauncher(command, user)
	if err != nil {
		return 0, fmt.Errorf("starting the command as user %d: %w", user.UID, err)
	}
	defer start.Close()
	if err := l.startMonitor(); err != nil {
		return 0, fmt.Errorf("starting the monitor: %w", err)
	}
	defer l.monitorLink.Close()

	armed := make(chan error, 1)
	go func() {
		_, err := l.monitorLink.Read(make([]byte, 1))
		armed <- err
	}()
	select {
	case err = <-armed:
	case <-l.signals:
		err = errors.Join(os.ErrClosed, l.monitorLink.Close())
	}
	if err != nil {
		return statusOf(<-l.unwatched), nil // the monitor has said why
	}
	if _, err := start.Write([]byte{0}); err != nil {
		return 0, err
	}
	go l.waitForCommand()
	return l.supervise(), nil
}

func (l *launch) startLauncher(command []string, user account.Account) (start *os.File, err error) {
	start, link, err := newLink()
	if err != nil {
		return nil, err
	}
	defer link.Close()
	var identity *syscall.Credential
	if user.UID != os.Getuid() {
		identity = &syscall.Credential{Uid: uint32(user.UID), Gid: uint32(user.GID)}
		for _, group := range user.Groups {
			identity.Groups = append(identity.Groups, uint32(group))
		}
	}
	l.command, err = os.StartProcess("/proc/self/exe", append([]string{launcherName}, command...), &os.ProcAttr{
		Dir:   user.Dir,
		Env:   withoutWebhook(user.Env),
		Files: []*os.File{os.Stdin, os.Stdout, os.Stderr, link},
		Sys:   &syscall.SysProcAttr{Credential: identity},
	})
	return start, err
}

// withoutWebhook keeps the monitor's one secret from the command. It never
// returns nil, which would stand for this process's own environment.
func withoutWebhook(env []string) []string {
	return slices.DeleteFunc(append([]string{}, env...), func(entry string) bool {
		return strings.HasPrefix(entry, forward.WebhookVariable+"=")
	})
}

func (l *launch) startMonitor() (err error) {
	// By its real name, which is what ps then shows.
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var link *os.File
	l.monitorLink, link, err = newLink()
	if err != nil {
		return err
	}
	defer link.Close()
	monitor := &exec.Cmd{
		Path: self, Args: os.Args, Env: append(os.Environ(), launcherVariable+"="+strconv.Itoa(l.command.Pid)),
		Stderr: os.Stderr, ExtraFiles: []*os.File{link}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := monitor.Start(); err != nil {
		return err
	}
	go func() { l.unwatched <- monitor.Wait() }()
	return nil
}

// waitForCommand stops this process whenever the command stops, which is how
// the user's shell learns to take the terminal back.
func (l *launch) waitForCommand() {
	for {
		var status unix.WaitStatus
		_, err := unix.Wait4(l.command.Pid, &status, unix.WUNTRACED, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case status.Stopped():
			if _, hasTerminal := foregroundGroup(); hasTerminal {
				runtime.LockOSThread() // a signal to this very thread stops it before the call returns
				_ = unix.Tgkill(os.Getpid(), unix.Gettid(), unix.SIGSTOP)
				runtime.UnlockOSThread()
				_ = l.command.Signal(unix.SIGCONT)
			}
		case status.Signaled():
			l.exited <- 128 + int(status.Signal())
			return
		default:
			l.exited <- status.ExitStatus()
			return
		}
	}
}

func (l *launch) supervise() (status int) {
	var grace <-chan time.Time
	for running, watching := true, true; running || watching; {
		select {
		case status = <-l.exited:
			running = false
			if grace != nil {
				grace = time.After(0)
			}
		case err := <-l.unwatched:
			watching = false
			if running && err != nil {
				fmt.Fprintf(os.Stderr,
					"agentwatch: the monitor ended (%v), and the command is no longer watched\r\n", err)
			}
		case <-grace:
			l.monitorLink.Close()
			if watching {
				<-l.unwatched
			}
			return status
		case sig := <-l.signals:
			if sig == unix.SIGTSTP {
				continue
			}
			_, _ = l.monitorLink.Write([]byte{0})
			// A key's signal has reached the command too, and is its to act on.
			group, _ := foregroundGroup()
			typed := group == unix.Getpgrp() && (sig == unix.SIGINT || sig == unix.SIGQUIT)
			if !running {
				grace = time.After(0)
			} else if !typed {
				_ = l.command.Signal(sig)
				grace = time.After(terminationGrace)
				status = 128 + int(sig.(syscall.Signal))
			}
		}
	}
	return status
}

func foregroundGroup() (group int, hasTerminal bool) {
	self, err := procfs.Self()
	if err != nil {
		return 0, false
	}
	stat, err := self.Stat()
	return stat.TPGID, err == nil && stat.TTY != 0
}

func statusOf(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 {
		return exit.ExitCode()
	}
	return 1
}
