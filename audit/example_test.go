package audit_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"agentwatch/audit"
)

const exampleLog = "testdata/released/session.jsonl"

// A session is a start record, what happened, and a stop record.
func ExampleCreate() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	w, err := audit.Create(audit.Options{Path: filepath.Join(dir, "session.jsonl"), Dir: dir})
	if err != nil {
		log.Fatal(err)
	}
	command := audit.Record{Type: audit.Command, Operation: audit.Exec, Target: "deploy --password hunter2"}
	w.Write(&audit.Record{Type: audit.Session, Operation: audit.Start})
	w.Write(&command)
	w.Write(&audit.Record{Type: audit.Session, Operation: audit.Stop})
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}

	// Write has redacted the record, and filled in what it lacked.
	fmt.Println(command.Level, command.Status, command.Target)
	// Output: safe allowed deploy --password [REDACTED]
}

// A Filter picks records as a Reader streams them.
func ExampleReader() {
	reader, err := audit.Open(exampleLog)
	if err != nil {
		log.Fatal(err)
	}
	defer reader.Close()

	filter := audit.Filter{Level: audit.Dangerous, Operations: []audit.Operation{audit.Exec}}
	for {
		record, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			return
		case err != nil:
			log.Print(err) // a bad line does not end the log
		case filter.Match(record):
			fmt.Println(record.Status, record.Rule, record.Target)
		}
	}
	// Output: killed delete.outside rm -rf /home/dev/Documents
}

// A Verifier must be shown every record and every fault, in order.
func ExampleVerifier() {
	reader, err := audit.Open(exampleLog)
	if err != nil {
		log.Fatal(err)
	}
	defer reader.Close()

	verifier := audit.NewVerifier(reader)
	for {
		record, err := reader.Next()
		if fault, ok := errors.AsType[*audit.Fault](err); ok {
			verifier.Fault(fault)
			continue
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			log.Fatal(err)
		}
		verifier.Add(record)
	}
	found := verifier.Finish()
	fmt.Printf("%d records, %d faults, head %s\n", found.Records, found.FaultCount, found.Head)
	// Output: 32 records, 0 faults, head d3acae599ad99ffb2743d1e45b980524
}
