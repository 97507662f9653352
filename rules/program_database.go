package rules

import (
	"slices"
	"strings"

	"agentwatch/rules/internal/catalogue"
	"agentwatch/rules/internal/list"
	"agentwatch/rules/internal/place"
)

func databasePrograms() descriptions {
	return descriptions{
		"psql pgcli mysql mariadb mycli clickhouse-client cockroach sqlcmd cqlsh usql snowsql bq": {effect: runSQL},
		"sqlite3 duckdb": {
			valued: "-c -s -cmd -init -separator -newline -nullvalue", oneDash: true, effect: runEmbeddedSQL,
		},
		"migrate":                {valued: "-path -source -database", oneDash: true},
		"dropdb":                 {valued: "-h -p -U --host --port --username --maintenance-db"},
		"manage.py django-admin": {valued: "-c -v --command --settings --database"},
		"mongo mongosh": {effect: func(c *call) {
			code := strings.ReplaceAll(strings.Join(texts(c.args), "")+c.stdin.Text, " ", "")
			if list.Mentions(code, ".dropDatabase( .drop( .deleteMany({}) .deleteMany() .remove({}) .updateMany({},") {
				c.flag(catalogue.DatabaseDestroy)
			}
		}},
		"redis-cli valkey-cli": {valued: "-h -p -s -a -u -n -r -i -d --user --pass --pattern", effect: func(c *call) {
			wholesale := strings.EqualFold(c.Operand(0), "del") && slices.ContainsFunc(c.Operands, func(v value) bool {
				return v.Glob
			})
			if wholesale || list.Mentions(strings.ToLower(c.stdin.Text), "flushall flushdb") {
				c.flag(catalogue.DatabaseDestroy)
			}
		}},
	}
}

// runSQL is a client that may be given statements as any argument, or as its input.
func runSQL(c *call) {
	for _, arg := range append(slices.Clip(c.args), c.stdin) {
		text := arg.Text
		option, rest, _ := strings.Cut(text, "=")
		if strings.HasPrefix(option, "--") && !strings.ContainsAny(option, " \n") {
			text = rest
		} else if strings.HasPrefix(text, "-") && !strings.HasPrefix(text, "--") {
			text = text[min(2, len(text)):]
		}
		c.checkSQL(text)
	}
}

// runEmbeddedSQL is a client whose first operand is the database.
func runEmbeddedSQL(c *call) {
	throwaway := c.Operand(0) == ":memory:"
	if len(c.Operands) > 0 && !throwaway {
		c.out.Marks |= c.read(c.Operands[0]).Marks
		_, p := c.locate(c.Operands[0], c.dir)
		throwaway = p.Zone == place.Scratch
	}
	opensAnother := func(v value) bool { return list.Mentions(strings.ToLower(v.Text), "attach .open") }
	if !throwaway || opensAnother(c.stdin) || slices.ContainsFunc(c.args, opensAnother) {
		runSQL(c)
	}
}
