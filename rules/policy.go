package rules

// Policy is what a person has added to the built-in rules.
type Policy struct{}
