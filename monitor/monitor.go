// Package monitor runs a session: it follows a process tree, and takes each
// event through the rules and the gate to the audit log.
//
// One goroutine does all of that, in the order that things happened. Whatever
// comes from elsewhere, such as a person's answer, is posted to it.
package monitor

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"agentwatch/audit"
	"agentwatch/bpf"
	"agentwatch/internal/account"
	"agentwatch/internal/console"
	"agentwatch/internal/forward"
	"agentwatch/internal/gate"
	"agentwatch/internal/policy"
	"agentwatch/internal/prompt"
	"agentwatch/internal/realpath"
	"agentwatch/internal/snapshot"
	"agentwatch/rules"
)

// Config describes a session.
type Config struct {
	// Roots are the processes to watch, unless All is set.
	Roots []int
	All   bool
	// Workspaces are shared by all roots. By default each has the repository around it.
	Workspaces []string
	Mode       Mode
	PolicyFile string
	Timeout    time.Duration // for an answer; zero is none

	Log         audit.Options
	Forward     forward.Options
	Snapshots   snapshot.Options
	NoSnapshots bool

	Console *os.File
	// Terminal is where to ask questions, or nil.
	Terminal *os.File
	// SharedScreen keeps alerts off the console until the roots have exited.
	SharedScreen bool
	Verbose      bool
	Version      string
}

// A Monitor is one session.
type Monitor struct {
	Config
	user      account.Account
	places    rules.Places // without workspaces, which are each project's
	owners    []*owner     // one for each root
	projects  []*project
	startDirs []string // the roots' working directories

	console   *console.Console
	log       *audit.Writer
	forwarder *forward.Forwarder
	policy    *policy.Live
	probes    *bpf.Probes
	gate      *gate.Gate // nil in audit mode, as is desk
	desk      *prompt.Desk
	recorder  *snapshot.Recorder // nil without snapshots
	closers   []func() error

	mu      sync.Mutex
	posted  []func()
	stopped chan struct{} // closed once nothing posted will run

	// The rest belongs to the goroutine in Run.
	resolver    *realpath.Resolver
	aliases     []alias
	programs    []string // that some rule names
	processes   map[int]*process
	born        int // processes so far
	actions     int
	lastRuled   *action // the latest to end with a ruling
	owned       ownedPaths
	found       foundPaths
	placed      ownedPaths // its files that it has renamed, over older ones
	handMade    ownedPaths // what it has written, moved or linked, other than by an installer
	owns, put   func(path string) bool
	pipes       pipes
	routine     incident
	questions   map[*ruling]struct{}
	losses      bpf.Losses
	tally       tally
	liveRoots   int
	unheldOpens bool // some protected files cannot be held
	ending      bool
	failure     error
}

// Start arms everything, and returns once the start record is on disk. Run must follow.
func Start(ctx context.Context, config Config) (*Monitor, error) {
	m := &Monitor{
		Config: config, console: console.New(config.Console), stopped: make(chan struct{}),
		processes: map[int]*process{}, questions: map[*ruling]struct{}{},
	}
	m.owns, m.put = m.owned.contains, m.placed.contains
	if err := m.start(ctx); err != nil {
		close(m.stopped)
		err = errors.Join(err, m.close())
		m.console.Close()
		return nil, err
	}
	return m, nil
}

// Run watches until the tree is empty or ctx is done. Whatever is still held
// then is refused, and the log is closed, even after a panic.
func (m *Monitor) Run(ctx context.Context) (err error) {
	defer func() {
		close(m.stopped)
		err = errors.Join(err, m.close())
		m.console.Close(m.summary()...)
	}()
	defer context.AfterFunc(ctx, func() { m.post(func() { m.ending = true }) })()
	return errors.Join(m.loop(), m.finish(), m.failure)
}

// Interrupt refuses everything that is waiting for an answer.
func (m *Monitor) Interrupt() {
	m.post(func() { m.denyQuestions("interrupt") })
}

func (m *Monitor) onClose(closer func() error) {
	m.closers = append(m.closers, closer)
}

func (m *Monitor) close() (err error) {
	for i := len(m.closers) - 1; i >= 0; i-- {
		err = errors.Join(err, m.closers[i]())
	}
	return err
}

// fail ends the session with an error.
func (m *Monitor) fail(err error) {
	if err != nil {
		m.failure, m.ending = errors.Join(m.failure, err), true
	}
}
