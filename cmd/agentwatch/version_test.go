package main

import (
	"runtime/debug"
	"testing"
)

func TestDevelopmentVersionNamesTheCommit(t *testing.T) {
	commit := debug.BuildSetting{Key: "vcs.revision", Value: "5f0c1e9a77b2c3d4e5f60718293a4b5c6d7e8f90"}
	for suffix, settings := range map[string][]debug.BuildSetting{
		"-dev":                    nil,
		"-dev+5f0c1e9a77b2":       {commit, {Key: "vcs.modified", Value: "false"}},
		"-dev+5f0c1e9a77b2.dirty": {commit, {Key: "vcs.modified", Value: "true"}},
	} {
		if got := developmentVersion(settings); got != upcoming+suffix {
			t.Errorf("got %s, want %s", got, upcoming+suffix)
		}
	}
}
