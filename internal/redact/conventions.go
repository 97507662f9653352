package redact

import "strings"

// A convention is a way in which some programs take a secret that no name gives away.
// Its lists are of words with spaces between.
type convention struct {
	programs string
	// after is an argument that must come first, such as a subcommand.
	after string
	// flags have the secret as their value. Without any, it is every operand
	// but the first plainOperands.
	flags         string
	spacing       spacing
	plainOperands int
	// onlyRandom leaves alone what does not look like a token.
	onlyRandom bool
	// separator ends a name that comes in front of the secret.
	separator string
}

// spacing is how a short flag takes its value.
type spacing uint8

const (
	either spacing = iota
	attached
	apart
)

var conventions = [...]convention{
	{programs: "sshpass login twine useradd usermod cqlsh " +
		"mongo mongosh mongodump mongorestore mongoexport mongoimport", flags: "-p"},
	{programs: "mysql mysqldump mysqladmin mysqlimport mariadb mariadb-dump mariadb-admin " +
		"7z 7za rar unrar", flags: "-p", spacing: attached},
	{programs: "zip unzip sqlcmd bcp ipmitool mosquitto_pub mosquitto_sub ssh-keygen", flags: "-P"},
	{programs: "ssh-keygen", flags: "-N"},
	{programs: "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd", flags: "-w"},
	{programs: "ldappasswd slappasswd", flags: "-s"},
	{programs: "redis-cli valkey-cli", flags: "-a AUTH auth"},
	{programs: "openssl", flags: "-k -K -hmac", spacing: apart},
	{programs: "mysqladmin mariadb-admin nmcli", flags: "password wifi-sec.psk"},
	{programs: "ngrok", flags: "authtoken add-authtoken add-api-key"},
	{programs: "vault bao", flags: "login"},
	{programs: "nuget choco", flags: "-k -ApiKey setapikey setApiKey", spacing: apart},
	{programs: "vsce ovsx", flags: "-p"},
	{programs: "doctl codecov", flags: "-t"},

	// Programs that log in with an operand.
	{programs: "cargo", after: "login"},
	{programs: "wandb", after: "login"},
	{programs: "snyk", after: "auth"},
	{programs: "cf", after: "auth", plainOperands: 1},
	{programs: "bw", after: "login", plainOperands: 1},
	{programs: "bw", after: "unlock"},
	{programs: "mc", after: "set", plainOperands: 3},
	{programs: "rclone", after: "obscure"},
	{programs: "login signin auth authenticate set-token add-token poetry composer", onlyRandom: true},

	// A user's name and password in one argument.
	{programs: "curl", flags: "-u -U --user --proxy-user", separator: ":"},
	{programs: "http https xh", flags: "-a", separator: ":"},
	{programs: "smbclient rpcclient", flags: "-U --user", separator: "%"},
	{programs: "lftp", flags: "-u", separator: ","},
	{programs: "curl", flags: "-b", separator: "="},

	// Programs that set or hash a password.
	{programs: "htpasswd mosquitto_passwd", plainOperands: 2},
	// The last three of these are rabbitmqctl's.
	{programs: "wpa_passphrase add_user change_password authenticate_user", plainOperands: 1},
	{programs: "mkpasswd"},
	{programs: "openssl", after: "passwd"},

	// Stores of secrets, where a subcommand says more than the program's name.
	{programs: "secret", after: "set", flags: "-b --body --value"}, // gh, az
	{programs: "secret", flags: "--from-literal", separator: "="},  // kubectl
	{programs: "secrets", after: "set", separator: "="},            // fly, doppler, supabase
	{programs: "user-secrets", after: "set", plainOperands: 1},     // dotnet
	{programs: "put-parameter", flags: "--value"},                  // aws
	{programs: "vault", after: "put", separator: "="},
	{programs: "pulumi", after: "--secret"},
}

// A conventionSet has a bit for each of conventions.
type conventionSet uint64

const _ conventionSet = 1<<len(conventions) - 1 // or it has too few

var conventionsOf = func() map[string]conventionSet {
	sets := map[string]conventionSet{}
	for i, way := range conventions {
		for program := range strings.FieldsSeq(way.programs) {
			sets[program] |= 1 << i
		}
	}
	return sets
}()

// valueIn returns where the value of one of way's flags begins in arg, or -1.
func (way *convention) valueIn(previous, arg string) int {
	for flag := range strings.FieldsSeq(way.flags) {
		dashed := flag[0] == '-'
		short := dashed && len(flag) == 2
		switch {
		case previous == flag && way.spacing != attached && (dashed || arg[0] != '-'),
			short && way.separator != "" && isShortFlags(previous) && strings.HasSuffix(previous, flag[1:]):
			return 0
		case !dashed || !strings.HasPrefix(arg, flag):
		case short && way.spacing != apart:
			return len(flag)
		case strings.HasPrefix(arg[len(flag):], "="):
			return len(flag) + 1
		}
	}
	return -1
}

// isShortFlags reports whether arg is like -v or -sSu.
func isShortFlags(arg string) bool { return len(arg) > 1 && arg[0] == '-' && arg[1] != '-' }

// passwordReaders mark the commands that take a secret on their input.
var passwordReaders = []string{
	"sudo -S", "--password-stdin", "--with-token", "--with-api-key", "--passphrase-fd",
	"chpasswd", "passwd --stdin", "htpasswd -i",
	"secret set", "secret put", "secret create", "secrets create", "secrets versions add",
	"vercel env add", "cargo login",
}

func readsPassword(command string) bool {
	for _, sign := range passwordReaders {
		if strings.Contains(command, sign) {
			return true
		}
	}
	return false
}
