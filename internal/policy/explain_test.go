package policy

import (
	"strings"
	"testing"

	"agentwatch/rules"
)

func TestLimitsAreExplained(t *testing.T) {
	for entry, want := range map[rules.Entry]string{
		{Effect: rules.AllowCritical, Text: "sudo systemctl restart *"}:   "is literal here, not a wildcard: a critical command",
		{Effect: rules.AllowCritical, Text: "sudo systemctl restart app"}: "",
		{Effect: rules.AllowCommand, Text: "CI=1 npm publish *"}:          "is literal here",
		{Effect: rules.AllowCommand, Text: "rm -r out/*"}:                 "",
		{Effect: rules.AllowCommand, Text: "rm -r out/*", Exact: true}:    "",
		{Effect: rules.AllowWrite, Text: "/dev/sda"}:                      "Still blocked",
		{Effect: rules.AllowDelete, Text: "~/.local/state/agentwatch"}:    "Still blocked",
		{Effect: rules.AllowWrite, Text: "~/notes"}:                       "",
		{Effect: rules.ProtectRead, Text: "~ann/notes"}:                   "plain name",
		{Effect: rules.FlagCommand, Text: "\bdeploy"}:                     "backspace",
		{Effect: rules.FlagCommand, Text: "deploy\u00a0prod"}:             `"deploy\u00a0prod" holds an invisible character`,
		{Effect: rules.ProtectRead, Text: `C:\Users\dev`}:                 "/mnt/c/Users",
		{Effect: rules.ProtectRead, Text: "${HOME}/notes"}:                "",
	} {
		var out strings.Builder
		Editor{Home: "/home/dev", Out: &out}.explainLimits(entry)
		if got := out.String(); !strings.Contains(got, want) || (want == "" && got != "") {
			t.Errorf("%s: got %q, want %q", entry, got, want)
		}
	}
}
