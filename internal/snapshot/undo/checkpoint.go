package undo

import (
	"crypto/sha256"
	"io"
	"strings"

	"agentwatch/internal/snapshot/database"
	"agentwatch/internal/snapshot/store"
)

// adoptCheckpoint adopts what has happened to a SQLite database since, if that was only a checkpoint.
func (p *Plan) adoptCheckpoint(db database.Database, logPath string) {
	since := p.changesSince(db.Files)
	if since == nil {
		return
	}
	main, log := since[db.Path], since[logPath]
	if p.onlyCheckpointed(main, log) {
		p.adopt(since)
	} else if p.changes(logPath) && !p.changes(db.Path) && !main.After.SameContent(main.Before) {
		// What the entries wrote to the log may be in here by now, with someone else's work.
		p.items[db.Path] = &Item{Path: db.Path, want: main.Before, changedSince: true}
		p.items[db.Path].fail(errChanged)
	}
}

// onlyCheckpointed reports whether a SQLite database's files have changed, but hold the same pages as before.
func (p *Plan) onlyCheckpointed(main, log *store.Span) bool {
	sameOwner := main.Before.UID == main.After.UID && main.Before.GID == main.After.GID
	sameAttributes := sameOwner && main.Before.Mode == main.After.Mode
	rewritten := matters(main) || matters(log)
	if !rewritten || !sameAttributes || !main.After.Exists() {
		return false
	}
	then, err := checkpointed(main, log, p.openBefore)
	if err != nil {
		return false
	}
	now, err := checkpointed(main, log, p.openAfter)
	return err == nil && now == then
}

// contents is one version of a file, open for reading.
type contents struct {
	*io.SectionReader
	io.Closer
}

func noContents() contents {
	return contents{io.NewSectionReader(strings.NewReader(""), 0, 0), io.NopCloser(nil)}
}

func checkpointed(main, log *store.Span, open func(*store.Span) (contents, error)) ([sha256.Size]byte, error) {
	mainFile, err := open(main)
	if err != nil {
		return [sha256.Size]byte{}, err
	}
	defer mainFile.Close()
	logFile, err := open(log)
	if err != nil {
		return [sha256.Size]byte{}, err
	}
	defer logFile.Close()
	return database.Checkpointed(mainFile.SectionReader, logFile.SectionReader)
}

func (p *Plan) openBefore(change *store.Span) (contents, error) {
	if !change.Before.Exists() {
		return noContents(), nil
	}
	object, err := p.store.OpenCopy(change.Before.Hash)
	if err != nil {
		return contents{}, err
	}
	return contents{io.NewSectionReader(object, 0, change.Before.Size), object}, nil
}

func (p *Plan) openAfter(change *store.Span) (contents, error) {
	if !change.After.Exists() {
		return noContents(), nil
	}
	file, _, err := p.user.Open(string(change.Path))
	if err != nil {
		return contents{}, err
	}
	return contents{io.NewSectionReader(file, 0, change.After.Size), file}, nil
}
