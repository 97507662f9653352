package rules

import (
	"slices"
	"strings"
)

var databaseDestroy = define(Rule{
	ID: "database.destroy", Level: Dangerous,
	Reason: "drops, empties or overwrites a database or a table",
	Safer:  "take a dump first, or use a throwaway database",
	commands: []commandPattern{
		{"dropdb !*_test|test_*|*_tests|testdb", "dropdb -U postgres app"},
		{"dropuser|pg_dropcluster|pg_resetwal", "pg_dropcluster --stop 16 main"},
		{"mysqladmin ... drop|shutdown", "mysqladmin -u root drop shop"},
		{"pg_restore -c|--clean", "pg_restore --clean -d shop dump.pgdump"},
		{"mongorestore --drop", "mongorestore --drop dump/"},
		{"redis-cli|valkey-cli flushall|flushdb|shutdown", "redis-cli -h cache.example.com -n 2 FLUSHDB"},
		{"etcdctl del --prefix|--from-key", "etcdctl --endpoints 10.0.0.5:2379 del /app --prefix"},
		{"kafka-topics|kafka-topics.sh --delete", "kafka-topics.sh --bootstrap-server kafka:9092 --delete --topic orders"},
		{"prisma migrate reset", "npx prisma migrate reset --force"},
		{"prisma db push --force-reset|--accept-data-loss", "pnpm prisma db push --accept-data-loss"},
		{"supabase db reset", "supabase db reset --linked"},
		{"drizzle-kit drop", "npx drizzle-kit drop"},
		{
			"rails|rake ... db:drop*|db:reset*|db:purge*|db:schema:load*|db:migrate:reset|db:truncate_all|db:seed:replant",
			"bundle exec rails db:reset",
		},
		{"manage.py|django-admin flush|reset_db", "python manage.py flush"},
		{"manage.py|django-admin migrate * zero", "./manage.py migrate shop zero"},
		{"alembic downgrade base", "alembic -c db/alembic.ini downgrade base"},
		{"artisan migrate:fresh|migrate:reset|migrate:refresh|db:wipe", "php artisan migrate:fresh --seed"},
		{"mix ... ecto.drop|ecto.reset", "mix ecto.reset"},
		{"console doctrine:*:drop", "php bin/console doctrine:database:drop --force"},
		{"sequelize|sequelize-cli db:drop|db:migrate:undo:all", "npx sequelize-cli db:migrate:undo:all"},
		{"typeorm|typeorm-ts-node-commonjs|typeorm-ts-node-esm schema:drop", "npx typeorm -d src/data-source.ts schema:drop"},
		{"knex migrate:rollback --all", "npx knex --env production migrate:rollback --all"},
		{"flyway ... clean", "flyway -url=jdbc:postgresql://db/shop clean"},
		{"liquibase dropAll|drop-all", "liquibase --defaults-file liquibase.properties drop-all"},
		{"dotnet ef database drop", "dotnet ef database drop --force"},
		{"diesel|sqlx database|db reset|drop", "sqlx database reset -y"},
		{"dbmate drop", "dbmate -e TEST_DATABASE_URL drop"},
		{
			"manage.py|django-admin shell -c=*.all().delete()*|--command=*.all().delete()*",
			"python manage.py shell -c 'Order.objects.all().delete()'",
		},
		{"rails runner|r *.delete_all*|*.destroy_all*", "bin/rails runner -e production 'Order.delete_all; puts :done'"},
		{"goose ... reset", `goose -dir migrations postgres "$DATABASE_URL" reset`},
		{"migrate drop", `migrate -path migrations -database "$DATABASE_URL" drop -f`},
		{"migrate down $", `migrate -path migrations -database "$DATABASE_URL" down -all`},
		{"atlas schema clean", `atlas schema clean -u "$DATABASE_URL"`},
		{"npm|pnpm|yarn|bun ... db:reset|db:drop", "npm run db:reset"},
		{"rabbitmqctl purge_queue|delete_*|reset|force_reset", "rabbitmqctl -n rabbit@mq purge_queue orders"},
		{"celery purge", "celery -A shop purge -f"},
		{"consul kv delete", "consul kv delete -recurse app/"},
		{"nats stream|str purge|rm|del|delete", "nats -s nats://mq:4222 stream purge ORDERS"},
	},
	Match: []string{
		"dropdb app", "sqlite3 a.db 'delete from users'", "echo 'DROP DATABASE app' | mysql", "docker compose exec db psql -c 'truncate t'",
		`mongosh app --eval 'db.dropDatabase()'`, "psql -c 'update users set admin = true'",
	},
	NoMatch: []string{
		"psql -c 'delete from users where id = 1'", `psql -c "select 'drop table x'"`, "prisma migrate dev", "redis-cli get key",
		"psql -f schema.sql", "sqlite3 :memory: 'create table t(a); drop table t'",
	},
})

func init() {
	describe("psql pgcli mysql mariadb mycli clickhouse-client cockroach sqlcmd cqlsh usql snowsql bq", program{effect: runSQL})
	describe("sqlite3 duckdb", program{valued: "-c -s -cmd -init -separator -newline -nullvalue", oneDash: true, effect: runEmbeddedSQL})
	describe("migrate", program{valued: "-path -source -database", oneDash: true})
	describe("dropdb", program{valued: "-h -p -U --host --port --username --maintenance-db"})
	describe("manage.py django-admin", program{valued: "-c -v --command --settings --database"})
	describe("mongo mongosh", program{effect: func(c *call) {
		code := strings.ReplaceAll(strings.Join(texts(c.args), "")+c.stdin.Text, " ", "")
		if mentions(code, ".dropDatabase( .drop( .deleteMany({}) .deleteMany() .remove({}) .updateMany({},") {
			c.flag(databaseDestroy)
		}
	}})
	describe("redis-cli valkey-cli", program{valued: "-h -p -s -a -u -n -r -i -d --user --pass --pattern", effect: func(c *call) {
		wholesale := strings.EqualFold(c.operand(0), "del") && slices.ContainsFunc(c.operands, func(v value) bool { return v.Glob })
		if wholesale || mentions(strings.ToLower(c.stdin.Text), "flushall flushdb") {
			c.flag(databaseDestroy)
		}
	}})
}

// runSQL is a client that may be given statements as any argument, or as its input.
func runSQL(c *call) {
	for _, arg := range append(slices.Clip(c.args), c.stdin) {
		text := arg.Text
		if option, rest, _ := strings.Cut(text, "="); strings.HasPrefix(option, "--") && !strings.ContainsAny(option, " \n") {
			text = rest
		} else if strings.HasPrefix(text, "-") && !strings.HasPrefix(text, "--") {
			text = text[min(2, len(text)):]
		}
		c.checkSQL(text)
	}
}

// runEmbeddedSQL is a client whose first operand is the database.
func runEmbeddedSQL(c *call) {
	throwaway := c.operand(0) == ":memory:"
	if len(c.operands) > 0 && !throwaway {
		c.out.Marks |= c.read(c.operands[0]).Marks
		_, p := c.place(c.operands[0], c.dir)
		throwaway = p.zone == scratch
	}
	opensAnother := func(v value) bool { return mentions(strings.ToLower(v.Text), "attach .open") }
	if !throwaway || opensAnother(c.stdin) || slices.ContainsFunc(c.args, opensAnother) {
		runSQL(c)
	}
}
