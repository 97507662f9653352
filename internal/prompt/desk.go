package prompt

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// DirVariable names the environment variable that overrides where the control sockets are.
const DirVariable = "AGENTWATCH_RUN_DIR"

// RunDir returns the directory that running sessions share.
func RunDir() string { return cmp.Or(os.Getenv(DirVariable), "/run/agentwatch") }

func socketDir(dir string) string { return cmp.Or(dir, RunDir()) }

// Options configure a [Desk].
type Options struct {
	Dir     string // for the control socket; by default $AGENTWATCH_RUN_DIR, or /run/agentwatch
	Session string
	Timeout time.Duration // counted from Question.Held; 0 waits for ever
	// Terminal is where to ask, or nil. While the desk has it, Ctrl-Z does
	// nothing, because a stopped monitor would leave the tree frozen.
	Terminal *os.File
	// Bell is rung, and the desktop of UID notified, when a question cannot
	// be shown on Terminal. Bell may be nil or block. Root is never notified.
	Bell io.Writer
	UID  int
	// InTree reports whether a live process is watched, even one that was
	// forked a moment ago. It is called from many goroutines.
	InTree func(pid int) bool
}

// A Desk holds a session's questions until they are answered.
// Its methods are safe for concurrent use.
type Desk struct {
	options   Options
	control   *control
	announcer *announcer
	console   *console // nil without a terminal
	suspends  chan os.Signal
	close     func() error

	mu     sync.Mutex
	queue  []*waiter // oldest first
	asked  int
	closed bool
}

// A waiter is a call of Ask that waits for its answer.
type waiter struct {
	Pending
	answer chan Answer // has room for the one answer
}

// Open creates the session's control socket and gets ready to ask.
func Open(options Options) (*Desk, error) {
	options.Dir = socketDir(options.Dir)
	d := &Desk{options: options, suspends: make(chan os.Signal, 1)}
	d.close = sync.OnceValue(d.shutDown)

	var err error
	d.control, err = listen(d)
	if err != nil {
		return nil, fmt.Errorf("cannot create the control socket: %w", err)
	}
	if options.Terminal != nil {
		by := person() + " (terminal)"
		d.console, err = openConsole(options.Terminal, func(id string, choice Choice) {
			// This fails only if the question was settled first, which the console is told.
			_ = d.settle(id, Answer{choice, by})
		})
		if err != nil {
			d.control.close()
			return nil, err
		}
		signal.Notify(d.suspends, syscall.SIGTSTP)
	}
	d.announcer = startAnnouncer(options.Bell, desktopOf(options.UID), d.unseen)
	d.control.start()
	return d, nil
}

// Ask queues q and blocks until it is answered, times out, is withdrawn by
// cancelling ctx, or the desk closes. All but a person's yes deny.
func (d *Desk) Ask(ctx context.Context, q Question) Answer {
	w := d.enqueue(q)
	if w == nil {
		return Answer{Deny, ByShutdown}
	}
	var expired <-chan time.Time
	if d.options.Timeout > 0 {
		expired = time.After(time.Until(w.Deadline))
	}
	var by string
	select {
	case answer := <-w.answer:
		return answer
	case <-expired:
		by = ByTimeout
	case <-ctx.Done():
		by = ByWithdrawal
	}
	// If a person got there first, they were told that their answer counts.
	_ = d.settle(w.ID, Answer{Deny, by})
	return <-w.answer
}

// Console returns the writer to use in place of w. If w is the desk's terminal,
// it never blocks, and keeps lines back while a question is on the screen.
// Otherwise, and after Close, it is as good as w.
func (d *Desk) Console(w *os.File) io.Writer {
	if d.console == nil || !d.console.tty.is(w) {
		return w
	}
	return consoleWriter{d.console, w}
}

// Close denies what is pending and all later questions, restores the terminal
// and removes the socket. It waits a second at most for a blocked terminal.
func (d *Desk) Close() error { return d.close() }

func (d *Desk) shutDown() error {
	d.mu.Lock()
	d.closed = true
	for len(d.queue) > 0 {
		d.remove(len(d.queue)-1, Answer{Deny, ByShutdown})
	}
	d.mu.Unlock()

	d.announcer.stop()
	if d.console != nil {
		d.console.close()
		signal.Stop(d.suspends)
	}
	return d.control.close()
}

// enqueue returns nil if the desk is closed.
func (d *Desk) enqueue(q Question) *waiter {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return nil
	}
	d.asked++
	w := &waiter{
		Pending: Pending{
			ID:       d.control.tag + strconv.Itoa(d.asked),
			Session:  d.options.Session,
			Question: q,
			Asked:    cmp.Or(q.Held, time.Now()),
		},
		answer: make(chan Answer, 1),
	}
	if d.options.Timeout > 0 {
		w.Deadline = w.Asked.Add(d.options.Timeout)
	}
	d.queue = append(d.queue, w)
	d.showOldest()
	d.announcer.announce()
	return w
}

// settle gives a question its answer, unless it has one.
func (d *Desk) settle(id string, answer Answer) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	i := slices.IndexFunc(d.queue, func(w *waiter) bool { return w.ID == id })
	if i < 0 {
		return notWaiting(id)
	}
	if err := d.queue[i].check(answer.Choice); err != nil {
		return err
	}
	d.remove(i, answer)
	return nil
}

func notWaiting(id string) error {
	return fmt.Errorf("no question %q is waiting; agentwatch pending lists those that are", id)
}

// remove needs d.mu.
func (d *Desk) remove(i int, answer Answer) {
	w := d.queue[i]
	d.queue = slices.Delete(d.queue, i, i+1)
	w.answer <- answer
	if d.console != nil {
		d.console.conclude(w.ID, answer.String())
	}
	d.showOldest()
}

// showOldest needs d.mu.
func (d *Desk) showOldest() {
	switch {
	case d.console == nil:
	case len(d.queue) == 0:
		d.console.show(nil, 0)
	default:
		d.console.show(&d.queue[0].Pending, len(d.queue))
	}
}

// oldest returns up to limit questions, and how many there are in all.
func (d *Desk) oldest(limit int) (questions []Pending, waiting int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, w := range d.queue[:max(0, min(limit, len(d.queue)))] {
		questions = append(questions, w.Pending)
	}
	return questions, len(d.queue)
}

// unseen is like oldest(1), but finds nothing while the terminal shows the questions.
func (d *Desk) unseen() (questions []Pending, waiting int) {
	if d.console != nil && d.console.tty.foreground() {
		return nil, 0
	}
	return d.oldest(1)
}
