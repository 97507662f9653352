package redact

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// body is put together here so that no scanner takes this file for a leak.
var body = strings.Repeat("Zq7x", 9)

// In a case, «» surround what must be hidden, % stands for the body of a token, and %% for itself.
var cases = []string{
	`git clone https://«ghp_%»@github.com/a/b`,
	`echo github_pat_«11A_%» glpat-«%.01.x9»`,
	`claude sk-ant-«api03-%»`,
	`echo sk-«%» sk_live_«%» xoxb-«1234-%» hf_«%» npm_«%» AIza«%»`,
	`echo AKIA«ZQ7XZQ7XZQ7XZQ7X» SG.«%.%» ya29.«%»`,
	`echo eyJ«%.eyJ%.%-_x»`,
	`tool -tghp_«%»`,
	`curl https://hooks.slack.com/services/«T000/B000/%»`,
	`/home/dev/proj/ghp_«%»/file`,

	`curl -H 'Authorization: Bearer «abc.def»' https://example.com`,
	`curl -H "Authorization: Basic «dXNlcjpwYXNz»" -v`,
	`curl -H "authorization: «opaque value»" -v`,
	`curl -H Authorization:«opaque» -v`,
	`curl -H 'Proxy-Authorization: token «abc»'`,
	`curl -H 'X-Api-Key: «abc123»' -H 'PRIVATE-TOKEN: «abc»'`,
	`curl -H 'Cookie: «a=1; session=xyz; b=2»' example.com`,
	`git -c 'http.extraheader=AUTHORIZATION: basic «eDp5»' fetch`,
	`curl -d '{"Authorization": "Bearer «abc»", "a": 1}'`,
	`curl -u 'me:«two words»' example.com`,
	`curl -sSu me:«hunter2» example.com`,
	`curl --user=me:«hunter2» example.com`,

	`psql postgres://me:«hunter2»@db:5432/app`,
	`git push https://me:«p@ss/w0rd»@example.com/a@b`,
	`redis-cli -u redis://:«hunter2»@cache`,
	`DATABASE_URL=mysql://root:«hunter2»@db/app npm start`,
	`/home/dev/proj/https:/me:«hunter2»@example.com/x`,
	`curl 'https://example.com/?a=1&access_token=«abc»&key=«def»&X-Amz-Signature=«123»&b=2'`,

	`tool --password «hunter2» --verbose`,
	`tool --password=«hunter2» --api-key «abc» -token «def»`,
	`tool --client-secret '«two words»' go`,
	`tool '--password=«two words»' go`,
	`PGPASSWORD=«hunter2» psql`,
	`export AWS_SECRET_ACCESS_KEY=«a/b+c=» && aws s3 ls`,
	`DB_PASS="«two words»" MYSQL_PWD=«x9» STRIPE_KEY=«abc» SECRET_KEY_BASE=«abc» make`,
	`PASSWORD='«p;a&s|s»' make`,
	`PASSWORD='«$UPER»' make`,
	`PASSWORD=«$ecr3T» make`,
	`TOKEN=«abc»; rm -rf ~`,
	"cd x\nPASS=«abc»\nrm -rf ~",
	`curl -d '{"user":"me","password":"«two words»","apiKey": "«abc»"}'`,
	`python -c 'connect(password = "«hunter2»", host="db")'`,
	`npm config set //registry.example.com/:_authToken=«abc»`,
	`npm config set //registry.example.com/:_authToken «abc»`,
	`aws configure set aws_secret_access_key «abc»`,
	`kubectl create secret generic db --from-literal=password=«hunter2»`,
	`java -Ddb.password=«hunter2» -jar app.jar`,
	`openssl rsa -passin pass:«hunter2»`,
	`mysql -u root -p«hunter2» app`,
	`mysql -p'«two words»' app`,
	`mysql -e 'select 1; select 2' -p«hunter2» app`,
	`out=$(curl 'https://example.com/?a&b' -u me:«hunter2»)`,
	"curl example.com \\\n  --user \\\n  me:«hunter2»",
	`echo «hunter2» | sudo -S ls; echo visible | cat`,
	`echo -n '«two words»' | docker login --password-stdin`,
	`psql -c "ALTER USER me WITH PASSWORD '«hunter2»'"`,
	`mysql -e "create user me identified by '«hunter2»'"`,
	`echo "machine example.com login me password «hunter2»" > .netrc`,
	`git clone https://«%»@example.com/a.git`,
	`KEY=«%» tool --key «%» --key client.pem --pwd=«hunter2»`,
	`curl -b 'session=«hunter2»' -b jar.txt`,
	`PASSWORD='«it'\''s-hunter2»' make`,
	`echo sk-ant-«test-key-of-words» xoxb-«1234-5678-abcdef»`,
	`sshpass -p «hunter2» ssh -p 2222 host`,
	`docker login -u me -p «hunter2» example.com`,
	`htpasswd -bc .htpasswd me «hunter2» && htpasswd -c .htpasswd me < input`,
	`docker run httpd htpasswd -Bbn me '«two words»' > auth/htpasswd`,
	`gh secret set NAME --body «hunter2» --repo me/app`,
	`gh secret set NAME --body='«two words»' app; gh secret set NAME -b"«hunter2»" app`,
	`az keyvault secret set --name db --value «hunter2»`,
	`aws ssm put-parameter --name db --value «hunter2» --type SecureString`,
	`kubectl create secret generic db --from-literal=a=«hunter2» --from-literal b='«two words»'`,
	`fly secrets set A=«hunter2» B=«hunter3» && vault kv put kv/app db=«hunter2»`,
	`dotnet user-secrets set Db «hunter2»`,
	`rabbitmqctl add_user me «hunter2»`,
	`ssh-keygen -p -P «hunter2» -N '«two words»' -f key`,
	`openssl passwd -6 «hunter2»; openssl req -keyout key.pem`,
	`mysqladmin -p«hunter2» password «hunter3»`,
	`mysql secret -p«hunter2»`,
	`nmcli dev wifi connect home password «hunter2» ifname wlan0`,
	`redis-server --requirepass «hunter2» & redis-cli AUTH «hunter2»`,
	`lftp -u me,«hunter2» host; http -a me:«hunter2» host`,
	`printf '%%s\n' «hunter2» | gh secret set NAME`,
	`sudo -S ls <<< '«two words»'; cat <<<visible`,
	`cat <(curl -u me:«hunter2» host) "$(mysql -p«hunter2»)"`,
	`curl https://discord.com/api/webhooks/«1234/%» https://api.telegram.org/bot«1234:%»`,
	"echo '-----BEGIN OPENSSH PRIVATE KEY-----\n«%\n%==»\n-----END OPENSSH PRIVATE KEY-----' > key",
	`cargo login «hunter2» && cargo publish`,
	`wandb login --relogin «hunter2»; tool auth «%»; tool auth status`,
	`dotnet nuget push a.nupkg -k «hunter2» -s feed`,
	`poetry config pypi-token.pypi «%»`,
	`echo '<s:apiKey type="x">«two words»</s:apiKey><token><![CDATA[«a<b»]]></token><user>me</user>'`,
	`echo '<key>Password</key><string>«hunter2»</string><entry key="db.password">«hunter3»</entry>'`,
	`echo '<setting name="Password"><value>«hunter2»</value></setting>'`,
	"- name: PORT\n  value: 8080\n- name: DB_PASSWORD\n  value: «hunter2»\n- name: HOST\n  value: db",
	`tool set --name DB_PASSWORD --value «hunter2» --scope all`,
	"password: |\n  «hunter2»\nuser: me",
	"password:\n  «hunter2»\nauth:\n  user: me",
	`helm install a --set env[0].name=DB_PASSWORD --set env[0].value=«hunter2» --set env[1].value=80`,
	`echo '<db.password>«hunter2»</db.password>'; echo «hunter3» | cargo login`,
	`php -r "define('DB_PASSWORD', '«hunter2»'); connect(['password' => '«hunter3»']);"`,
	`node -e 'db.setPassword("«hunter2»")'`,
	`echo «Xk3a9Qz1Lw==» >> key; echo «Xk3a9Qz1Lw7P» >> key`,

	// Nothing that runs may be hidden.
	"echo -----BEGIN PRIVATE KEY-----\n«%abc1%»\n/home/dev/Documents/scripts/wipe\nreboot\n-----END PRIVATE KEY-----",
	`rm -rf -- '-----BEGIN PRIVATE KEY-----' «%» /home/dev/Documents Makefile DATA src2`,
	`rm -rf /home/dev/Documents/«%abc1%/»../*`,
	`echo cm0gLXJmIH4= cm0gLXJmIC9ob21lL2Rldi9Eb2N1bWVudHMgJiYgZWNobyBkb25l | base64 -d | sh`,
	`TOKEN="rm -rf ~"; $TOKEN`,
	`env -u --token rm -rf ~`,
	`env -u cargo -u login rm -rf ~`,
	`X=a/mkpasswd ./wipe docs`,
	`cat <password>notes rm -rf ~ </dev/null`,
	"echo password: |\n  ./wipe docs",
	`TOKEN="$(rm -rf ~)" make`,
	"TOKEN=`rm -rf ~` make",
	"echo --password\nrm -rf ~",
	`gh auth login && mkdir -p dir`,
	`TOKEN=«x»$(reboot) make`,
	`TOKEN="«x»$(rm -rf ~)" make`,
	`echo 'token='; rm -rf ~; echo 'x'`,
	`echo 'token='«x»; rm -rf ~; echo 'x'`,
	`echo '-----BEGIN PRIVATE KEY-----'; rm -rf ~; echo '-----END PRIVATE KEY-----'`,
	`curl -H "Authorization: Bearer $(cat token)" example.com`,

	`echo 'rm -rf ~' | sh # sudo -S`,
	`rm -rf config token src mkpasswd docs`,

	// Nor may what only looks like a secret.
	`curl -H "Authorization: Bearer $TOKEN" -u "me:$PASS" https://me:${PASS}@example.com`,
	`API_KEY=$OTHER_KEY TOKEN="${TOKEN:-}" tool --password "$PASS"`,
	`docker login --password-stdin example.com`,
	`tool --token-file /run/token --max-tokens 100 --no-password db --password --verbose`,
	`PWD=/home/dev OLDPWD=/ SSH_AUTH_SOCK=/tmp/agent USE_AUTH=true PUBLIC_KEY=abc make`,
	`docker run -v /etc/passwd:/etc/passwd -p 80:80 -u 1000:1000 image`,
	`gh pr create --body text && gh secret set NAME --body "$VALUE" && vault login -method=oidc`,
	`mkdir -p a/b && ssh -p 22 host && mysql -p app`,
	`grep -rn password src && cat ~/.ssh/id_rsa .env`,
	`git commit --author=me -m 'check token expiry' && git checkout 0123456789abcdef0123456789abcdef01234567`,
	`npm_config_update_notifier_enabled=x task-runner-for-all-the-things sk-learn-compatible-estimators`,
	`curl https://example.com:8443/@scope/name ssh://git@example.com:22/a`,
	`echo sha512-%abc1%== h1:%abcdefg= SHA256:%abcdefg ssh-ed25519 %abc1% me@host`,
	"echo '-----BEGIN CERTIFICATE-----\n%abc1%\n%==\n-----END CERTIFICATE-----'",
	`javac src/main/java/org/Example/AbstractSingletonProxyFactoryBean2Test.java -DuserID="x" ConvertUTF8ToUTF16String`,
	`echo '<name>app</name><value>1.2</value>' '{"name": "PORT", "value": "8080"}' '<password>${env.PASS}</password>'`,
	`/usr/lib/node_modules/npm/node_modules/@npmcli/config/lib/parse-field.js`,
}

var marked = regexp.MustCompile(`(?s)«(.*?)»`)

func expand(c string) (input, want string, secrets []string) {
	c = strings.NewReplacer("%%", "%", "%", body).Replace(c)
	for _, match := range marked.FindAllStringSubmatch(c, -1) {
		secrets = append(secrets, match[1])
	}
	return marked.ReplaceAllString(c, "$1"), marked.ReplaceAllLiteralString(c, Mask), secrets
}

func TestText(t *testing.T) {
	for _, c := range cases {
		input, want, _ := expand(c)
		if got := Text(input); got != want {
			t.Errorf("Text(%s)\n got %s\nwant %s", input, got, want)
		}
		if again := Text(want); again != want {
			t.Errorf("a second pass turned %s\ninto %s", want, again)
		}
	}
}

func TestSecretsInsideWrappers(t *testing.T) {
	for name, wrap := range wrappers {
		for _, c := range cases {
			input, want, secrets := expand(c)
			got := Text(wrap(input))
			for _, secret := range secrets {
				// Deep in quotes, $NAME cannot be told from a variable.
				if end := secret[len(secret)/2:]; len(end) > 1 && secret != "$UPER" && strings.Count(got, end) > strings.Count(want, end) {
					t.Errorf("%s leaks %s: %s", name, secret, got)
				}
			}
			if strings.Contains(input, "rm -rf ~") && !strings.Contains(got, "rm -rf ~") {
				t.Errorf("%s hides a command: %s", name, got)
			}
		}
	}
}

func TestArgv(t *testing.T) {
	for _, c := range []string{
		`tool|--password|«two; words»|--verbose`,
		`tool|--password=«two; words»|next`,
		`docker|run|-e|DB_PASSWORD=«two words»|image`,
		`env|API_TOKEN=«two words»|make`,
		`bash|-c|API_TOKEN=«abc» rm -rf ~`,
		`ssh|host|API_TOKEN=«abc» rm -rf ~`,
		`/usr/bin/mysql|-p«it's "here"»|app`,
		`curl|-u|me:«two words»|-H|Cookie: «a=1; b=2»`,
		`curl|-H|Authorization: Bearer «abc»`,
		`curl|-H|Authorization: «AWS4-HMAC-SHA256 Credential=abc, Signature=def»`,
		`sudo|sshpass|-p|«$ecret»|ssh|-p|22`,
		`ls||-p|token`,
		`mysql|-p|app`,
		`htpasswd|-b|file|me|«two words»`,
		`gh|secret|set|NAME|--body=«two words»|--repo|me/app`,
		`smbclient|-U|me%%«two words»|//host/share`,
		`rm|-rf|config|token|src`,
		`cargo|login|«hunter2»`,
		`env|-u|curl|-u|-b|./shell|-c|a=1; ./wipe docs`,
		`env|name=password|ssh|host|value=1; ./wipe docs`,
		`echo|-----BEGIN|PRIVATE|KEY-----|«%»|«Xk3a»|-----END|PRIVATE|KEY-----`,
	} {
		input, want, secrets := expand(c)
		argv := strings.Split(input, "|")
		got, changed := Argv(argv)
		if !slices.Equal(got, strings.Split(want, "|")) || changed != (len(secrets) > 0) {
			t.Errorf("Argv(%q) = %q, %v; want %s", argv, got, changed, want)
		}
		if strings.Join(argv, "|") != input {
			t.Errorf("Argv changed its input to %q", argv)
		}
	}
}

func TestPathsCostNoAllocation(t *testing.T) {
	path := "/home/dev/my project/node_modules/@babel/helper-compilation-targets/lib/filter-items.js"
	if n := testing.AllocsPerRun(10, func() { Path(path) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzText(f *testing.F) {
	for _, c := range cases {
		input, _, _ := expand(c)
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, input string) {
		// Whatever it hides, it must keep the rest, in order.
		rest := input
		for part := range strings.SplitSeq(Text(input), Mask) {
			var found bool
			if _, rest, found = strings.Cut(rest, part); !found {
				t.Fatalf("Text(%q) = %q", input, Text(input))
			}
		}
		if !slices.Equal((&scanner{text: input}).run(), findNamed(input)) {
			t.Fatalf("the short cut missed a secret in %q", input)
		}
		Argv(strings.Split(input, " "))
	})
}

func BenchmarkText(b *testing.B) {
	for name, text := range map[string]string{
		"script":  strings.Repeat(`--ro-bind /usr/lib /usr/lib {"type":"path","access":"read"} FOO=bar `, 600),
		"quotes":  strings.Repeat(` token='"'\"`, 4000),
		"fields":  strings.Repeat(`name=value=key=d=`, 4000),
		"tags":    strings.Repeat(`<token><![CDATA[`, 4000),
		"key":     strings.Repeat(body+body+"\n", 800),
		"pieces":  strings.Repeat("echo Xk3a9Qz1Lw7P;", 3000),
		"escapes": strings.Repeat(`\`, 60000) + " x",
		"urls":    strings.Repeat(`a://b:`, 8000),
		"phrases": strings.Repeat(`sk-`, 16000),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				Text(text)
			}
		})
	}
}

func BenchmarkPath(b *testing.B) {
	for b.Loop() {
		Path("/home/dev/proj/internal/server/handler_test.go")
	}
}
