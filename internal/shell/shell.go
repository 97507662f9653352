// Package shell works out which commands a shell line runs, without running any.
package shell
