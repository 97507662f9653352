package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"agentwatch/audit"
	"agentwatch/internal/account"
)

// currentDir returns the working directory without links, as a session records
// its workspaces. It works in a directory that the agent has deleted, too.
func currentDir() (string, error) {
	if dir, err := unix.Getwd(); err == nil {
		return dir, nil
	}
	dir, err := os.Readlink("/proc/self/cwd")
	if err != nil {
		return "", fmt.Errorf("find the current directory: %w", err)
	}
	return strings.TrimSuffix(dir, " (deleted)"), nil
}

// invokersLogs leaves out the logs that sudo lets one person read of another's.
func invokersLogs(logs []audit.Log) []audit.Log {
	invoker := account.InvokerUID()
	return slices.DeleteFunc(slices.Clone(logs), func(log audit.Log) bool {
		return invoker != 0 && log.Reader != 0 && log.Reader != invoker
	})
}
