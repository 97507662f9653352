package rules

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

var databaseDestroy = define(Rule{
	ID: "database.destroy", Level: Dangerous,
	Reason: "drops, empties or overwrites a database or a table",
	Safer:  "take a dump first, or use a throwaway database",
	commands: []string{
		"dropdb !*_test|test_*|*_tests|testdb", "dropuser|pg_dropcluster|pg_resetwal", "mysqladmin ... drop|shutdown", "pg_restore -c|--clean", "mongorestore --drop",
		"redis-cli|valkey-cli ... flushall|flushdb|shutdown", "etcdctl del --prefix", "kafka-topics|kafka-topics.sh --delete",
		"prisma migrate reset", "prisma db push --force-reset|--accept-data-loss", "supabase db reset", "drizzle-kit drop",
		"rails|rake ... db:drop*|db:reset|db:purge|db:schema:load|db:migrate:reset|db:truncate_all|db:seed:replant",
		"manage.py|django-admin flush|reset_db", "manage.py|django-admin migrate * zero", "alembic downgrade base",
		"artisan migrate:fresh|migrate:reset|migrate:refresh|db:wipe", "mix ecto.drop|ecto.reset", "console doctrine:*:drop",
		"sequelize|sequelize-cli db:drop|db:migrate:undo:all", "typeorm ... schema:drop", "knex migrate:rollback --all",
		"flyway ... clean", "liquibase ... dropAll|drop-all", "dotnet ef database drop", "diesel|sqlx database|db reset|drop", "dbmate drop",
		"manage.py|django-admin shell ... *objects.all().delete()*", "rails runner ... *.delete_all|*.destroy_all",
		"goose ... reset", "migrate ... drop", "migrate ... down -all", "atlas schema clean", "npm|pnpm|yarn|bun ... db:reset|db:drop",
		"rabbitmqctl ... purge_queue|delete_*|reset|force_reset", "celery ... purge", "consul kv delete", "nats stream purge|rm|delete",
	},
	Match: []string{
		"dropdb app", "sqlite3 a.db 'delete from users'", "echo 'DROP DATABASE app' | mysql", "docker compose exec db psql -c 'truncate t'",
		`mongosh app --eval 'db.dropDatabase()'`, "python manage.py flush", "bundle exec rails db:reset", "psql -c 'update users set admin = true'",
	},
	NoMatch: []string{
		"psql -c 'delete from users where id = 1'", `psql -c "select 'drop table x'"`, "prisma migrate dev", "redis-cli get key",
		"psql -f schema.sql", "sqlite3 :memory: 'create table t(a); drop table t'",
	},
})

func init() {
	describe("psql pgcli mysql mariadb mycli sqlite3 duckdb clickhouse-client cockroach sqlcmd cqlsh usql snowsql bq", program{effect: func(c *call) {
		if slices.Contains(texts(c.operands), ":memory:") {
			return
		}
		if c.name == "sqlite3" && len(c.operands) > 0 {
			c.out.Marks |= c.read(c.operands[0]).Marks
			if _, p := c.place(c.operands[0], c.dir); p.zone == scratch {
				return
			}
		}
		for _, arg := range append(slices.Clip(c.args), c.stdin) {
			text := arg.Text
			if option, rest, _ := strings.Cut(text, "="); strings.HasPrefix(option, "--") {
				text = rest
			} else if strings.HasPrefix(text, "-") && !strings.HasPrefix(text, "--") {
				text = text[min(2, len(text)):]
			}
			c.checkSQL(text)
		}
	}})
	describe("migrate", program{oneDash: true})
	describe("mongo mongosh", program{effect: func(c *call) {
		code := strings.ReplaceAll(strings.Join(texts(c.args), "")+c.stdin.Text, " ", "")
		if mentions(code, ".dropDatabase( .drop( .deleteMany({}) .deleteMany() .remove({}) .updateMany({},") {
			c.flag(databaseDestroy)
		}
	}})
	describe("redis-cli valkey-cli", program{effect: func(c *call) {
		wholesale := strings.EqualFold(c.operand(0), "del") && slices.ContainsFunc(c.operands, func(v value) bool { return v.Glob })
		if wholesale || mentions(strings.ToLower(c.stdin.Text), "flushall flushdb") {
			c.flag(databaseDestroy)
		}
	}})
}

var sqlStringsAndComments = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`'[^']*'|--[^\n]*|(?s:/\*.*?\*/)`) })

// checkSQL flags statements that drop something, or change every row of a table.
func (c *call) checkSQL(sql string) {
	if !strings.ContainsAny(sql, " \n") {
		return
	}
	sql = strings.Trim(strings.ToLower(sqlStringsAndComments().ReplaceAllString(sql, " ")), "; \n")
	// MySQL commits as it drops or truncates, so only changes to rows can be taken back.
	if strings.HasPrefix(sql, "begin;") && strings.HasSuffix(sql, "rollback") && !mentions(sql, "commit end; drop truncate") {
		return
	}
	for statement := range strings.SplitSeq(strings.ReplaceAll(sql, "(delete ", ";delete "), ";") {
		words := strings.Fields(statement)
		if len(words) < 2 {
			continue
		}
		everyRow := !slices.Contains(words, "where") || strings.HasSuffix(strings.Join(words, ""), "where1=1") || words[len(words)-1] == "true" && words[len(words)-2] == "where"
		switch {
		case words[0] == "drop" && listed("table database schema keyspace owned user role", words[1]),
			words[0] == "truncate",
			words[0] == "alter" && dropsColumn(words),
			(words[0] == "delete" || words[0] == "update") && everyRow:
			c.flag(databaseDestroy)
			return
		}
	}
}

// dropsColumn reports whether the words of an ALTER statement drop data, rather than a constraint on it.
func dropsColumn(words []string) bool {
	i := slices.Index(words, "drop")
	return i >= 0 && i+1 < len(words) && !listed("constraint default not index key foreign primary check identity expression", words[i+1])
}
