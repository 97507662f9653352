package monitor

import (
	"cmp"
	"slices"

	"agentwatch/rules"
)

const (
	maxPipeline = 16
	// A pipeline's programs start together, so only recent ends need keeping.
	maxPipeEnds = 256
)

// pipes knows the latest program on each end of a pipe, even one that has exited.
type pipes struct {
	recent, older map[pipeEnd]stage
}

type pipeEnd struct {
	pipe   uint64
	writes bool
}

type stage struct {
	program       *rules.Process
	input, output uint64
}

// add returns the pipeline that a new program is in, or nil if it is alone.
func (p *pipes) add(program *rules.Process, input, output uint64) []*rules.Process {
	if input == 0 && output == 0 {
		return nil
	}
	line := []*rules.Process{program}
	isNew := func(s stage) bool {
		return s.program != nil && len(line) < maxPipeline && !slices.Contains(line, s.program)
	}
	for s := p.writerOf(input); isNew(s); s = p.writerOf(s.input) {
		line = slices.Insert(line, 0, s.program)
	}
	for s := p.readerOf(output); isNew(s); s = p.readerOf(s.output) {
		line = append(line, s.program)
	}

	if p.recent == nil || len(p.recent) >= maxPipeEnds {
		p.recent, p.older = map[pipeEnd]stage{}, p.recent
	}
	p.recent[pipeEnd{pipe: input}] = stage{program, input, output}
	p.recent[pipeEnd{pipe: output, writes: true}] = stage{program, input, output}
	if len(line) == 1 {
		return nil
	}
	return line
}

func (p *pipes) readerOf(pipe uint64) stage { return p.find(pipeEnd{pipe: pipe}) }
func (p *pipes) writerOf(pipe uint64) stage { return p.find(pipeEnd{pipe: pipe, writes: true}) }

// find returns the zero stage for an end that is unknown, or is no pipe's.
func (p *pipes) find(end pipeEnd) stage {
	if end.pipe == 0 {
		return stage{}
	}
	return cmp.Or(p.recent[end], p.older[end])
}
