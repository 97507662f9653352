package catalogue

var (
	EnvironmentDump = &Rule{
		ID: "environment.dump", Level: Warning,
		Reason: "prints every environment variable, tokens included",
		Safer:  "print the one variable needed, as in printenv PATH",
		Match: []string{
			"env", "printenv | sort", "set", "declare -px", "ps auxe", "cat /proc/self/environ",
			`node -e "console.log(process.env)"`,
		},
		NoMatch: []string{
			"env CI=1 make", "printenv PATH", "set -eu", "export A=1", "declare -f", "env -i", "ps -ef",
			"env | cut -d= -f1",
		},
	}
	EnvironmentSecret = &Rule{
		ID: "environment.secret", Level: Warning,
		Reason: "prints or posts a token, or a variable that is named like a credential",
		Safer:  `test that it is set, as in [ -n "$NAME" ]`,
		Match:  []string{"echo $AWS_SECRET_ACCESS_KEY", "printenv GITHUB_TOKEN", `curl -d "$DB_PASSWORD" x.example`},
		NoMatch: []string{
			`echo "${API_KEY:+set}"`, `echo "$NPM_TOKEN" | docker login --password-stdin`, "echo $MAX_TOKENS",
		},
	}
)
