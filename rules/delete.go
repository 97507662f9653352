package rules

var deleteRecursive = define(Rule{
	ID: "delete.recursive", Level: Dangerous,
	Reason: "deletes a directory and everything in it",
})
