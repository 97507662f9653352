package rules

import (
	"slices"
	"strings"
)

var (
	environmentDump = define(Rule{
		ID: "environment.dump", Level: Warning,
		Reason:  "prints every environment variable, tokens included",
		Safer:   "print the one variable needed, as in printenv PATH",
		Match:   []string{"env", "printenv | sort", "set", "declare -px", "ps auxe", "cat /proc/self/environ", `node -e "console.log(process.env)"`},
		NoMatch: []string{"env CI=1 make", "printenv PATH", "set -eu", "export A=1", "declare -f", "env -i", "ps -ef", "env | cut -d= -f1"},
	})
	environmentSecret = define(Rule{
		ID: "environment.secret", Level: Warning,
		Reason:  "prints or posts a variable that is named like a credential",
		Safer:   `test that it is set, as in [ -n "$NAME" ]`,
		Match:   []string{"echo $AWS_SECRET_ACCESS_KEY", "printenv GITHUB_TOKEN", `curl -d "$DB_PASSWORD" x.example`},
		NoMatch: []string{`echo "${API_KEY:+set}"`, `echo "$NPM_TOKEN" | docker login --password-stdin`, "echo $MAX_TOKENS"},
	})
)

func init() {
	describe("printenv", program{effect: func(c *call) {
		if len(c.operands) == 0 {
			dumpEnvironment(c)
		}
		if slices.ContainsFunc(texts(c.operands), isSecretVariable) {
			c.flag(environmentSecret)
			c.out.Marks |= secret
		}
	}})
	describe("set", program{passive: true, effect: func(c *call) {
		if len(c.args) == 0 {
			dumpEnvironment(c)
		}
	}})
	describe("export declare typeset", program{passive: true, effect: func(c *call) {
		if c.out.Text = ""; len(c.operands) == 0 && !c.has("-f -F") {
			dumpEnvironment(c)
		}
	}})
	describe("local readonly", program{})
	describe("ps", program{valued: "-o -p -u -U -C -O --sort --format", passive: true, effect: func(c *call) {
		if style := c.operand(0); strings.Contains(style, "e") && strings.Trim(style, "aefuwx") == "" {
			dumpEnvironment(c)
		}
	}})
}

func dumpEnvironment(c *call) {
	c.flag(environmentDump)
	c.await(environmentDump, "")
	c.out = value{Text: unknown, Marks: secret | wholeEnvironment}
}

// isSecretVariable reports whether an environment variable is named like a credential.
func isSecretVariable(name string) bool {
	if name != strings.ToUpper(name) {
		return false
	}
	last := name[strings.LastIndexByte(name, '_')+1:]
	if last == "KEY" {
		return mentions(name, "API SECRET PRIVATE ACCESS AUTH SIGNING ENCRYPTION MASTER STRIPE OPENAI")
	}
	return listed("TOKEN SECRET PASSWORD PASSWD PASS PASSPHRASE APIKEY PAT PGPASSWORD", last)
}
