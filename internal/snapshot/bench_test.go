package snapshot_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"
)

const benchFiles = 50_000

func benchFile(w *world, i int) string {
	return w.path(fmt.Sprintf("module%02d/package%03d/source_file_%05d.go", i/1000, i/20, i))
}

// benchWorld has 50,000 distinct files of up to 8 KiB, 20 to a directory.
func benchWorld(b *testing.B) *world {
	w := newWorld(b, "")
	source := rand.NewChaCha8([32]byte{})
	for i := range benchFiles {
		data := make([]byte, 16+source.Uint64()%8176)
		_, _ = source.Read(data)
		must(b, os.MkdirAll(filepath.Dir(benchFile(w, i)), 0o755))
		must(b, os.WriteFile(benchFile(w, i), data, 0o644))
	}
	return w
}

func heap() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1e6
}

func BenchmarkWorkspace(b *testing.B) {
	w := benchWorld(b)
	for i := range 40 {
		w.options.Protected = append(w.options.Protected, fmt.Sprintf("%s/.protected%d", w.home, i))
	}
	copies := 0
	b.Run("FirstBaseline", func(b *testing.B) {
		var copying time.Duration
		for b.Loop() {
			b.StopTimer()
			copies++
			w.options.Dir = fmt.Sprintf("%s/store%d", w.base, copies)
			started := time.Now()
			must(b, exec.Command("cp", "-a", w.ws, w.options.Dir+".cp").Run())
			copying += time.Since(started)
			b.StartTimer()
			w.begin().end()
		}
		b.ReportMetric(float64(b.Elapsed())/float64(copying), "x-cp")
	})
	w.begin().end()
	b.Run("LaterBaseline", func(b *testing.B) {
		for b.Loop() {
			w.begin().end()
		}
	})
	idle := heap()
	w.begin()
	b.Run("CheckpointAfterTenChanges", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			b.StopTimer()
			for n := range 10 {
				must(b, os.WriteFile(benchFile(w, (i*10+n)*997%benchFiles), fmt.Appendf(nil, "%4000d %d", i, n), 0o644))
			}
			b.StartTimer()
			w.checkpoint()
		}
	})
	b.Run("CheckpointAfterNone", func(b *testing.B) {
		for b.Loop() {
			w.checkpoint()
		}
		b.ReportMetric(heap()-idle, "heap-MB")
	})
}
