package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// usualMemory is the least limit. With the ring and the code, it keeps the process near 50 MB.
const usualMemory = 24 << 20

// limitMemory keeps the runtime's memory limit a little above what the process
// needs. A fixed limit would have the collector run without pause as soon as
// the live heap reached it, as the index of a large workspace does.
func limitMemory() {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	bytes := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	live, total := bytes(0), bytes(1)
	heap := bytes(2) + bytes(3) + bytes(4)
	overhead := total - heap
	debug.SetMemoryLimit(max(usualMemory, overhead+live+live/2))

	// Nothing refers to this pointer's target, so the next collection calls back.
	runtime.AddCleanup(new(*byte), func(struct{}) { limitMemory() }, struct{}{})
}
