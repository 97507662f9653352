// Package rules judges commands and file accesses. It does no I/O and runs nothing.
package rules

// Policy is what a person has added to the built-in rules.
type Policy struct{}

// A Judge applies the rules for one user and policy. It is safe for concurrent use.
type Judge struct {
	places Places
}

// New returns a Judge, or an error naming the entry of policy that is wrong.
func New(places Places, _ Policy) (*Judge, error) {
	return &Judge{places: places}, nil
}

// Judge returns the worst finding about a.
func (j *Judge) Judge(_ *Action) Finding { return Finding{} }
