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
		"requirepass", "masterauth", "authkey",
	}
	// These count only as the whole last part of a name.
	secretLastParts = []string{"pass", "pw", "auth", "pat", "jwt", "bearer", "psk"}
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
	case parts[0] == "no", parts[0] == "ask", parts[0] == "with":
		return false
	case last == "nopasswd", slices.Contains(aboutParts, last):
		return false
	case slices.Contains(secretLastParts, last), last == "pwd" && name != "PWD":
		return true
	case len(parts) > 1 && last == "key":
		kind := parts[len(parts)-2]
		isKeyVariable := strings.HasSuffix(name, "_KEY") && !slices.Contains(publicKeyKinds, kind)
		if isKeyVariable || slices.Contains(keyKinds, kind) {
			return true
		}
	}
	return slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(last, ending) }) ||
		slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(secretParts, part) })
}

var stems = []string{"pass", "pw", "secret", "token", "key", "auth", "cookie", "credential", "jwt", "bearer", "psk"}

// hasStem rules out most names quickly. Each word above holds one of the stems.
func hasStem(name string) bool {
	lower := strings.ToLower(name)
	for _, stem := range stems {
		if strings.Contains(lower, stem) {
			return true
		}
	}
	return strings.HasSuffix(lower, "pat")
}

// isSecretParameter adds the names that are secrets only in a URL's query.
func isSecretParameter(name string) bool {
	name = strings.ToLower(name)
	return name == "key" || name == "sig" || strings.HasSuffix(name, "signature")
}

func isHeader(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, "authorization") || strings.HasSuffix(name, "cookie")
}

func isScheme(word string) bool {
	schemes := []string{"bearer", "basic", "token", "digest", "negotiate", "apikey", "bot"}
	return slices.Contains(schemes, strings.ToLower(word))
}

func introducesSQLPassword(before string) bool {
	return strings.HasSuffix(before, " PASSWORD") || endsWithAny(before, "with password", "identified by")
}
