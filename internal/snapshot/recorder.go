package snapshot

import "context"

// Recorder records one session. Its methods are safe for concurrent use, and
// none but Close waits for the disk.
type Recorder struct{}

// Begin takes the baseline and starts recording. ctx bounds the baseline alone.
func Begin(ctx context.Context, _ Options) (*Recorder, error) { return &Recorder{}, ctx.Err() }

// Notices returns sentences that say what is not covered. They hold file names, unescaped.
func (r *Recorder) Notices() []string { return []string{"Undo covers nothing yet."} }

// Starting takes a checkpoint before a top-level command, then calls done, once
// and from any goroutine.
func (r *Recorder) Starting(action uint64, command string, done func()) { done() }

// Keep covers these paths too from now on, then calls done as Starting does.
func (r *Recorder) Keep(paths []string, done func()) { done() }

// Changed reports a change by the tree, anywhere on the machine.
func (r *Recorder) Changed(Change) {}

// Finished reports that every process of a command has exited.
func (r *Recorder) Finished(action uint64) {}

// Lost reports that some changes by the tree went unreported.
func (r *Recorder) Lost() {}

// Uncovered returns a phrase such as "undo cannot restore data/big.iso (too large)"
// for what is at or under these paths and has no snapshot, or "" if all has.
func (r *Recorder) Uncovered(paths []string) string { return "undo covers nothing yet" }

// Close records what is outstanding and ends the session.
func (r *Recorder) Close() error { return nil }
