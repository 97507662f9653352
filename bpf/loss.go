package bpf

// Losses counts what the programs could not report, since they were attached.
type Losses struct {
	// These found the ring full.
	Commands, Files, Connects, Forks, Notices uint64
	// Holds had no event, and wait in Holds.Unannounced.
	Holds uint64
	// Processes found the tree full, and are not watched at all.
	Processes uint64
	// Skipped counts the times that the kernel did not run a program because it
	// was already running on that CPU. The event need not have been the tree's.
	Skipped uint64
}

// Losses returns the current counts.
func (p *Probes) Losses() (Losses, error) {
	var lost [probesLossLOSSES]uint64
	if err := p.objects.Lost.Get(&lost); err != nil {
		return Losses{}, err
	}
	losses := Losses{
		Commands:  lost[probesLossLOSS_COMMAND],
		Files:     lost[probesLossLOSS_FILE],
		Connects:  lost[probesLossLOSS_NETWORK],
		Forks:     lost[probesLossLOSS_FORK],
		Notices:   lost[probesLossLOSS_NOTICE],
		Holds:     lost[probesLossLOSS_HOLD],
		Processes: lost[probesLossLOSS_PROCESS],
	}
	for _, program := range p.programs() {
		stats, err := program.Stats()
		if err != nil {
			return Losses{}, err
		}
		losses.Skipped += stats.RecursionMisses
	}
	return losses, nil
}
