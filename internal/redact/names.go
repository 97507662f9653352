package redact

import (
	"slices"
	"strings"
)

// The words that make a variable, flag, header or field a secret.
var (
	// A name may end with these, as PGPASSWORD and authToken do.
	secretEndings = []string{
		"password", "passwd", "passphrase", "secret", "token", "authorization", "cookie", "credential", "credentials",
		"apikey", "accesskey", "secretkey", "privatekey", "accountkey", "sshpass", "storepass", "keypass",
	}
	// These count only as the whole last part of a name.
	secretLastParts = []string{"pass", "pw", "auth", "pat", "jwt", "bearer"}
	// These count as any part, unless the last says that the value is only about a secret.
	secretParts = []string{"password", "passwd", "secret", "token", "apikey"}
	aboutParts  = []string{
		"file", "path", "dir", "stdin", "fd", "env", "name", "id", "ids", "arn", "url", "uri", "endpoint", "type",
		"command", "cmd", "helper", "limit", "count", "length", "size", "ttl", "expiry", "policy", "store", "scanning",
	}
	// These make a secret of "key".
	keyKinds = []string{
		"api", "access", "secret", "private", "auth", "license", "master", "encryption", "signing", "account",
		"subscription", "app", "admin", "service", "deploy", "client",
	}
	publicKeyKinds = []string{"public", "pub", "sort", "cache", "primary", "partition", "foreign", "host"}
)

func isSecretName(name string) bool {
	name = strings.TrimLeft(name, "-_")
	if len(name) > 80 || !hasStem(name) {
		return false
	}
	parts := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '_' || r == '-' })
	last := parts[len(parts)-1]
	switch {
	case parts[0] == "no" || parts[0] == "ask" || parts[0] == "with" || last == "nopasswd" || slices.Contains(aboutParts, last):
		return false
	case slices.Contains(secretLastParts, last), len(parts) > 1 && last == "pwd":
		return true
	case len(parts) > 1 && last == "key":
		kind := parts[len(parts)-2]
		if slices.Contains(keyKinds, kind) || strings.HasSuffix(name, "_KEY") && !slices.Contains(publicKeyKinds, kind) {
			return true
		}
	}
	return slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(last, ending) }) ||
		slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(secretParts, part) })
}

// hasStem rules out most names quickly. Each word above holds one of its stems.
func hasStem(name string) bool {
	lower := strings.ToLower(name)
	for _, stem := range [...]string{"pass", "pw", "secret", "token", "key", "auth", "cookie", "credential", "jwt", "bearer"} {
		if strings.Contains(lower, stem) {
			return true
		}
	}
	return strings.HasSuffix(lower, "pat")
}

// isSecretParameter adds the names that are secrets only in a URL's query.
func isSecretParameter(name string) bool {
	name = strings.ToLower(name)
	return name == "key" || name == "sig" || name == "pwd" || strings.HasSuffix(name, "signature")
}

func isHeader(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, "authorization") || strings.HasSuffix(name, "cookie")
}

func isScheme(word string) bool {
	return slices.Contains([]string{"bearer", "basic", "token", "digest", "negotiate", "apikey", "bot"}, strings.ToLower(word))
}

// passwordFlags gives the short flag that takes a program's password.
var passwordFlags = map[string]string{
	"sshpass": "-p", "login": "-p", "mongo": "-p", "mongosh": "-p", "mongodump": "-p", "mongorestore": "-p", "twine": "-p",
	"redis-cli": "-a", "zip": "-P", "unzip": "-P", "sqlcmd": "-P", "ldapsearch": "-w", "openssl": "-k",
}

// attachedFlags is like passwordFlags, for programs that allow no space after the flag.
var attachedFlags = map[string]string{
	"mysql": "-p", "mysqldump": "-p", "mysqladmin": "-p", "mariadb": "-p", "mariadb-dump": "-p", "7z": "-p", "7za": "-p",
}

// A command follows the arguments of one command, to know which are secrets.
type command struct {
	program  string // the last argument that named a program with a secret flag
	previous string
	setting  bool // as in: aws configure set NAME VALUE
}

func (c *command) attaches(flag string) bool { return attachedFlags[c.program] == flag }

// secretIn takes the next argument, and returns where the secret in it begins, or -1.
func (c *command) secretIn(arg string) int {
	previous := c.previous
	c.previous = arg
	isFlag := strings.HasPrefix(arg, "-")
	switch flag := passwordFlags[c.program]; {
	case arg == "" || isHarmless(arg):
	case flag != "" && previous == flag:
		c.program = "" // sshpass goes on to ssh, whose -p is a port
		return 0
	case len(arg) > 2 && (arg[:2] == flag && c.program != "openssl" || c.attaches(arg[:2])):
		c.program = ""
		return 2
	case !isFlag && (strings.HasPrefix(previous, "-") || c.setting) && namesSecret(previous):
		c.previous = ""
		return 0
	case c.program == "curl" && takesLogin(previous, arg):
		if colon := strings.IndexByte(arg, ':'); colon >= 0 && colon+1 < len(arg) {
			return colon + 1
		}
	case !isFlag:
		name := arg[strings.LastIndexByte(arg, '/')+1:]
		if passwordFlags[name] != "" || attachedFlags[name] != "" || name == "curl" {
			c.program = name
		}
		c.setting = c.setting || arg == "set" || arg == "config"
	}
	return -1
}

// namesSecret reports whether arg is nothing but the name of a secret, after
// any prefix such as npm's registry or git's section.
func namesSecret(arg string) bool {
	name := arg[strings.LastIndexAny(arg, ":.")+1:]
	return wordLength(name) == len(name) && !strings.Contains(arg, "=") && isSecretName(name)
}

// takesLogin reports whether arg holds the user:password of curl's -u.
func takesLogin(previous, arg string) bool {
	short := len(previous) > 1 && previous[0] == '-' && previous[1] != '-' && strings.HasSuffix(strings.ToLower(previous), "u")
	return short || previous == "--user" || previous == "--proxy-user" || strings.HasPrefix(arg, "-u") || strings.HasPrefix(arg, "--user=")
}
