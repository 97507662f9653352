package main

import (
	"runtime"
	"testing"
)

var garbage []byte

func TestALargeHeapDoesNotMakeTheCollectorThrash(t *testing.T) {
	const block, live, churn = 16 << 10, 3 * usualMemory, 12 * usualMemory
	collections := func() uint32 {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return stats.NumGC
	}
	limitMemory()
	index := make([][]byte, live/block)
	for i := range index {
		index[i] = make([]byte, block)
		runtime.Gosched()
	}
	before := collections()
	for range churn / block {
		garbage = make([]byte, block)
		runtime.Gosched()
	}
	// About 8 are due. With a fixed limit there are hundreds.
	if n := collections() - before; n > 40 {
		t.Errorf("%d collections", n)
	}
	runtime.KeepAlive(index)
}
