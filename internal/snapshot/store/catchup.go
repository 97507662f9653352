package store

import (
	"fmt"
	"io"
	"net"
	"time"
)

// catchUpPatience is how long CatchUp waits for a session.
const catchUpPatience = 10 * time.Second

// AnswerCatchUps has catchUp called for each CatchUp on this session, which waits
// until done is called. It goes on until the returned Closer is closed.
func (j *Journal) AnswerCatchUps(catchUp func(done func())) (io.Closer, error) {
	var listener *net.UnixListener
	err := j.store.withSocket(j.session, func(address *net.UnixAddr) (err error) {
		listener, err = net.ListenUnix(address.Net, address)
		return err
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // the address was good only in withSocket
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			catchUp(func() { conn.Close() })
		}
	}()
	return listener, nil
}

// CatchUp waits until a running session's journal has all that happened before the call.
func (s *Store) CatchUp(session string) error {
	var conn net.Conn
	err := s.withSocket(session, func(address *net.UnixAddr) (err error) {
		conn, err = net.DialUnix(address.Net, nil, address)
		return err
	})
	if err != nil {
		return nil //nolint:nilerr // it is not running
	}
	defer conn.Close()
	deadline := time.Now().Add(catchUpPatience)
	_ = conn.SetDeadline(deadline)
	_, _ = conn.Read(make([]byte, 1)) // the answer is to hang up
	if time.Now().After(deadline) {
		return fmt.Errorf("session %s: it is still busy, so its latest changes may be missing", session)
	}
	return nil
}

// withSocket gives use an address that is short enough however deep the store is.
func (s *Store) withSocket(session string, use func(*net.UnixAddr) error) error {
	dir, err := s.root.Open(sessionPath(session, ""))
	if err != nil {
		return err
	}
	defer dir.Close()
	return use(&net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/socket", dir.Fd())})
}
