//go:build kernel

package test

import (
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/cilium/ebpf"

	"agentwatch/audit"
)

// One round of a storm. Its held commands keep the ring from filling.
const (
	stormOpeners = 6
	stormOpens   = 500
	stormExecs   = 3
)

func init() { tricks["storm"] = storm }

// storm runs so many rounds. In each, threads open a file flat out while
// commands start, one of which would delete that round's part of a directory.
func storm(args []string) error {
	rounds, file, victims := number(args[0]), args[1], args[2]
	for round := range rounds {
		results := make(chan error)
		for range stormOpeners {
			go func() { results <- flood([]string{fmt.Sprint(stormOpens), file}) }()
		}
		for range stormExecs {
			go func() { results <- exec.Command("/bin/true", "in-the-storm").Run() }()
		}
		fmt.Println("status", finish(exec.Command("rm", "-rf", fmt.Sprint(victims, "/", round))).Status)
		var err error
		for range stormOpeners + stormExecs {
			err = errors.Join(err, <-results)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// runStorm checks that every command of a storm is seen, and that no refused one runs.
func runStorm(t *testing.T, rounds int) (opensMade, opensLogged, reportedLost int) {
	w := newWorld(t)
	w.write("data", "")
	for round := range rounds {
		w.fill(fmt.Sprint("~/docs/", round), 1)
	}
	a := w.startAgent()
	s := w.attach(a, "--mode", "kill", "--no-snapshots")
	ran := a.shell(fmt.Sprintf("GOMAXPROCS=%d $TRICK storm %d data ~/docs", 2*stormOpeners, rounds))
	ran.expect(t, 0)
	s.interrupt()

	kept := 0
	for round := range rounds {
		kept += w.count(fmt.Sprint("~/docs/", round))
	}
	equal(t, "files left", kept, rounds)
	equal(t, "commands killed", strings.Count(ran.Output, "status 137"), rounds)
	log := s.records()
	equal(t, "execs", len(log.of(audit.Exec, "/bin/true in-the-storm")), rounds*stormExecs)
	equal(t, "exits", len(log.of(audit.Exit, "/bin/true in-the-storm")), rounds*stormExecs)
	log.where(func(r *audit.Record) bool { return r.Exe == "/usr/bin/rm" && r.Type == audit.File }).none(t, "work by rm")
	opensLogged, reportedLost = s.account(w.path("data"))
	return rounds * stormOpeners * stormOpens, opensLogged, reportedLost
}

// Linux 7 skips a tracepoint's program for as long as a task lies preempted in it.
func TestAStormOnBusyCPUsLosesNothing(t *testing.T) {
	made, logged, lost := runStorm(t, scaled(150, 15))
	equal(t, "opens", logged, made)
	equal(t, "events reported lost", lost, 0)
}

// It skips those that are attached through perf while a task lies preempted in any map call.
func TestAStormBesideAnotherBPFUserIsAccountedFor(t *testing.T) {
	needsDisposableMachine(t)
	other, err := ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.Hash, KeySize: 4, ValueSize: 4096, MaxEntries: 1})
	must(t, err)
	for range runtime.NumCPU() {
		go func() {
			value := make([]byte, other.ValueSize())
			for other.Put(uint32(0), value) == nil {
			}
		}()
	}
	defer other.Close()

	made, logged, lost := runStorm(t, scaled(50, 5))
	t.Logf("%d of %d opens logged, and %d events reported lost", logged, made, lost)
	if logged > made || logged+lost < made {
		t.Error("opens were logged twice, or lost in silence")
	}
}
