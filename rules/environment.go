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
		Reason:  "prints or posts a token, or a variable that is named like a credential",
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
		c.printVariables(texts(c.operands))
	}})
	describe("set", program{passive: true, effect: func(c *call) {
		if len(c.args) == 0 {
			dumpEnvironment(c)
		}
	}})
	describe("export declare typeset", program{passive: true, effect: func(c *call) {
		if c.out.Text = ""; len(c.operands) == 0 && !c.has("-f -F") {
			dumpEnvironment(c)
		} else if c.has("-p") {
			c.printVariables(texts(c.operands))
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

func (c *call) printVariables(names []string) {
	if slices.ContainsFunc(names, c.holdsSecret) {
		c.flag(environmentSecret)
		c.out.Marks |= secret
	}
}

// holdsSecret reports whether a variable is named like a credential, or may have come from a file of them.
func (t *trial) holdsSecret(name string) bool {
	return isSecretVariable(name) ||
		len(t.sourced) > 0 && len(name) > 1 && name == strings.ToUpper(name) && !namesPlainVariables(value{Text: name})
}

// isSecretVariable reports whether an environment variable is named like a credential.
func isSecretVariable(name string) bool {
	if name != strings.ToUpper(name) {
		return false
	}
	// What a key may be other than a credential. Vendors' names are too many to list.
	const plainKeys = "PUBLIC PUB PUBLISHABLE SITE CACHE PRIMARY FOREIGN SORT PARTITION ROUTING IDEMPOTENCY " +
		"OBJECT S3 FILE PROJECT ISSUE TICKET CONFIG SSH GPG"
	rest, last := cutLastWord(strings.TrimSuffix(name, "_BASE"))
	if last == "KEY" {
		_, kind := cutLastWord(rest)
		return kind != "" && !listed(plainKeys, kind)
	}
	return listed(credentialWords, last)
}

// credentialWords end the names of variables that hold credentials.
const credentialWords = "TOKEN SECRET PASSWORD PASSWD PASS PASSPHRASE APIKEY PAT PGPASSWORD"

// cutLastWord cuts a variable's name at its last underscore.
func cutLastWord(name string) (rest, last string) {
	i := strings.LastIndexByte(name, '_')
	return name[:max(i, 0)], name[i+1:]
}
