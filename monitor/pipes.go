package monitor

import (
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
	for s, ok := p.find(input, true); ok && len(line) < maxPipeline && !slices.Contains(line, s.program); s, ok = p.find(s.input, true) {
		line = slices.Insert(line, 0, s.program)
	}
	for s, ok := p.find(output, false); ok && len(line) < maxPipeline && !slices.Contains(line, s.program); s, ok = p.find(s.output, false) {
		line = append(line, s.program)
	}

	if p.recent == nil || len(p.recent) >= maxPipeEnds {
		p.recent, p.older = map[pipeEnd]stage{}, p.recent
	}
	p.recent[pipeEnd{input, false}] = stage{program, input, output}
	p.recent[pipeEnd{output, true}] = stage{program, input, output}
	if len(line) == 1 {
		return nil
	}
	return line
}

func (p *pipes) find(pipe uint64, writer bool) (stage, bool) {
	s, ok := p.recent[pipeEnd{pipe, writer}]
	if !ok {
		s, ok = p.older[pipeEnd{pipe, writer}]
	}
	return s, ok && pipe != 0
}
