package prompt

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"strconv"

	"golang.org/x/sys/unix"
)

// ownersProcess returns the PID that made conn, provided that it had the uid owner.
func ownersProcess(conn *net.UnixConn, owner int) (int, error) {
	var peer *unix.Ucred
	err := withDescriptor(conn, func(fd int) (err error) {
		peer, err = unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
		return err
	})
	switch {
	case err != nil:
		return 0, err
	case int(peer.Uid) != owner:
		return 0, errors.New("refused: only root may answer; use sudo")
	case peer.Pid == 0:
		return 0, errors.New("refused: this process is outside the session's PID namespace")
	}
	return int(peer.Pid), nil
}

var errImpostor = errors.New("refused: the process that connected is not the one that is speaking")

// authenticate runs vet on the process that made conn, and proves that the
// verdict was about whoever is speaking.
//
// A watched process could connect, hand the socket to a child and exit, so that
// vet finds its PID in no tree. So the process is pinned before it is vetted,
// and must afterwards echo a challenge, which the kernel stamps with the
// sender's PID. If the pinned process is then still alive, the PID was its own
// throughout, and it had not begun to exit when it was vetted.
func authenticate(conn *net.UnixConn, pid int, vet func(pid int) error) error {
	pinned, err := unix.PidfdOpen(pid, 0)
	if errors.Is(err, unix.ESRCH) {
		return errImpostor
	}
	if err != nil {
		return fmt.Errorf("cannot identify process %d: %w", pid, err)
	}
	defer unix.Close(pinned)

	if err := vet(pid); err != nil {
		return err
	}
	sender, err := challenge(conn)
	if err != nil {
		return err
	}
	if sender != pid || unix.PidfdSendSignal(pinned, 0, nil, 0) != nil {
		return errImpostor
	}
	return nil
}

// challenge returns the PID of the process that echoes a fresh random text.
func challenge(conn *net.UnixConn) (int, error) {
	err := withDescriptor(conn, func(fd int) error {
		return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_PASSCRED, 1)
	})
	if err != nil {
		return 0, err
	}
	text := rand.Text()
	if err := json.NewEncoder(conn).Encode(reply{Challenge: text}); err != nil {
		return 0, err
	}
	// One read never joins the writes of two senders, and the stamp has no room for descriptors.
	echo, stamp := make([]byte, len(text)), make([]byte, unix.CmsgSpace(unix.SizeofUcred))
	n, stampSize, _, _, err := conn.ReadMsgUnix(echo, stamp)
	if err != nil {
		return 0, err
	}
	messages, err := unix.ParseSocketControlMessage(stamp[:stampSize])
	if err != nil || len(messages) != 1 || string(echo[:n]) != text {
		return 0, errImpostor
	}
	sender, err := unix.ParseUnixCredentials(&messages[0])
	if err != nil {
		return 0, err
	}
	return int(sender.Pid), nil
}

func withDescriptor(conn *net.UnixConn, use func(fd int) error) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var useErr error
	err = raw.Control(func(fd uintptr) { useErr = use(int(fd)) })
	return errors.Join(err, useErr)
}

// person names whoever started this process, seeing through sudo and su.
func person() string {
	if name := cmp.Or(os.Getenv("SUDO_USER"), os.Getenv("DOAS_USER")); name != "" {
		return name
	}
	const noLogin = "4294967295"
	uid := strconv.Itoa(os.Getuid())
	if login, err := os.ReadFile("/proc/self/loginuid"); err == nil && string(login) != noLogin {
		uid = string(login)
	}
	if account, err := user.LookupId(uid); err == nil {
		return account.Username
	}
	return "uid " + uid
}
