package redact

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"agentwatch/internal/shell"
)

// A secret is a text, and the parts of it that must not be shown.
type secret struct {
	text  string
	parts []string
}

type generator struct{ *rand.Rand }

func (g generator) bytes(n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(g.Uint32())
	}
	return data
}

// lines returns the base64 of least to most random bytes.
func (g generator) lines(least, most, width int) []string {
	return fold(base64.StdEncoding.EncodeToString(g.bytes(least+g.IntN(most-least+1))), width)
}

func fold(text string, width int) (lines []string) {
	for line := range slices.Chunk([]byte(text), width) {
		lines = append(lines, string(line))
	}
	return lines
}

func armoured(label, headers string, lines []string) secret {
	return secret{fmt.Sprintf("-----BEGIN %s-----\n%s%s\n-----END %[1]s-----", label, headers, strings.Join(lines, "\n")), lines}
}

var keyFormats = map[string]func(generator) secret{
	"Ed25519": func(g generator) secret { return armoured("PRIVATE KEY", "", g.lines(48, 48, 64)) },
	"RSA":     func(g generator) secret { return armoured("RSA PRIVATE KEY", "", g.lines(300, 400, 64)) },
	"OpenSSH": func(g generator) secret { return armoured("OPENSSH PRIVATE KEY", "", g.lines(230, 290, 70)) },
	"encrypted": func(g generator) secret {
		return armoured("EC PRIVATE KEY", "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00FF\n\n", g.lines(120, 170, 64))
	},
	"PGP": func(g generator) secret {
		return armoured("PGP PRIVATE KEY BLOCK", "Comment: made by a test\n\n", g.lines(200, 260, 64))
	},
	"OpenVPN": func(g generator) secret {
		return armoured("OpenVPN Static key V1", "", fold(hex.EncodeToString(g.bytes(64)), 32))
	},
	"no label": func(g generator) secret {
		lines := g.lines(100, 200, 64)
		return secret{strings.Join(lines, "\n"), lines}
	},
	"PuTTY": func(g generator) secret {
		lines, mac := g.lines(36, 150, 64), hex.EncodeToString(g.bytes(32))
		text := fmt.Sprintf("PuTTY-User-Key-File-3: ssh-rsa\nPrivate-Lines: %d\n%s\nPrivate-MAC: %s", len(lines), strings.Join(lines, "\n"), mac)
		return secret{text, append(lines, mac)}
	},
	"age": func(g generator) secret {
		key := strings.ToUpper(hex.EncodeToString(g.bytes(29)))
		return secret{"# created: today\nAGE-SECRET-KEY-1" + key, []string{key}}
	},
	"JWK": func(g generator) secret {
		d := base64.RawURLEncoding.EncodeToString(g.bytes(32))
		return secret{`{"kty":"OKP","crv":"Ed25519","d":"` + d + `"}`, []string{d}}
	},
	"base64 of a file": func(g generator) secret {
		file := armoured("PRIVATE KEY", "", g.lines(48, 200, 64)).text + "\n"
		lines := fold(base64.StdEncoding.EncodeToString([]byte(file)), []int{76, 4096}[g.IntN(2)])
		return secret{strings.Join(lines, "\n"), lines}
	},
}

func jsonString(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always can be
	return strings.TrimSpace(quoted.String())
}

func singleQuoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func doubleQuoted(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`).Replace(text) + `"`
}

// eachLine rewrites every line of text by a format.
func eachLine(text, format string) (out string) {
	for line := range strings.SplitSeq(text, "\n") {
		out += fmt.Sprintf(format, line)
	}
	return out
}

// eachNumberedLine is eachLine for a format that takes the line's number first.
func eachNumberedLine(text, format string) (out string) {
	for i, line := range strings.Split(text, "\n") {
		out += fmt.Sprintf(format, i+1, line)
	}
	return out
}

// spellings put a key file into a command.
var spellings = map[string]func(key string) string{
	"variable": func(key string) string { return "export PRIVATE_KEY=" + doubleQuoted(key) },
	"unnamed":  func(key string) string { return "deploy " + singleQuoted(key) },
	"dollar":   func(key string) string { return shell.Join([]string{"printf", "%s", key}) },
	"heredoc":  func(key string) string { return "cat > .env <<'EOF'\nKEY='" + key + "'\nEOF" },
	"tabs":     func(key string) string { return "cat > key <<-EOF\n" + eachLine(key, "\t%s\n") + "\tEOF" },
	"YAML": func(key string) string {
		return "cat > a.yml <<EOF\ntls:\n  key: |\n" + eachLine(key, "    %s\n") + "EOF"
	},
	"CRLF":        func(key string) string { return shell.Join([]string{"deploy", eachLine(key, "%s\r\n")}) },
	"one line":    func(key string) string { return "echo " + singleQuoted(eachLine(key, "%s ")) },
	"JSON":        func(key string) string { return "curl -d " + singleQuoted(`{"private_key":`+jsonString(key)+"}") },
	"JSON twice":  func(key string) string { return "curl -d " + singleQuoted(jsonString(`{"a":`+jsonString(key)+"}")) },
	"Python":      func(key string) string { return "python3 -c " + doubleQuoted("key = '''"+key+"'''") },
	"Python list": func(key string) string { return "python3 <<EOF\nkey = [\n" + eachLine(key, "    %q,\n") + "]\nEOF" },
	"sum":         func(key string) string { return "node <<EOF\nkey =\n" + eachLine(key, "  '%s\\n' +\n") + "''\nEOF" },
	"arguments":   func(key string) string { return "printf '%s\\n'" + eachLine(key, " \\\n  '%s'") + " > key" },
	"appended":    func(key string) string { return eachLine(key, "echo '%s' >> key.pem && ") + "true" },
	"numbered":    func(key string) string { return "cat > notes <<EOF\n" + eachNumberedLine(key, "%d: %s\n") + "EOF" },
	"variables":   func(key string) string { return eachNumberedLine(key, "L%d='%s'; ") + "true" },
	"PowerShell":  func(key string) string { return "pwsh -c " + singleQuoted(`$k = "`+eachLine(key, "%s`n")+`"`) },
	"patch":       func(key string) string { return "git apply <<EOF\n" + eachLine(key, "+%s\n") + "EOF" },
	"comment":     func(key string) string { return "cat >> a.js <<EOF\n" + eachLine(key, "// %s\n") + "EOF" },
	"escaped JSON": func(key string) string {
		return "curl -d " + singleQuoted(strings.NewReplacer("/", `\/`, "+", `\u002B`, "=", `\u003d`).Replace(jsonString(key)))
	},
	"form": func(key string) string {
		return "curl -d " + singleQuoted("a="+strings.NewReplacer("%3A", ":", "%22", `"`, "+", " ").Replace(url.QueryEscape(key)))
	},
}

// wrappers put a command into another.
var wrappers = map[string]func(line string) string{
	"bash -c": func(line string) string { return shell.Join([]string{"bash", "-c", line}) },
	"Claude Code": func(line string) string {
		return "true && eval '" + strings.ReplaceAll(line, "'", `'"'"'`) + "' < /dev/null && pwd -P >| /tmp/claude-1a2b-cwd"
	},
	"Codex":        func(line string) string { return "exec '/bin/bash' -c " + singleQuoted(line) },
	"Gemini":       func(line string) string { return "shopt -u nullglob\n(\n" + line + "\n)\n__code=$?\nexit $__code" },
	"quoted twice": func(line string) string { return "sh -c " + doubleQuoted(line) },
	"subprocess":   func(line string) string { return "python3 -c " + singleQuoted("os.system("+jsonString(line)+")") },
}

// choose returns a name and its value.
func choose[T any](g generator, from map[string]T) (string, T) {
	name := slices.Sorted(maps.Keys(from))[g.IntN(len(from))]
	return name, from[name]
}

// leak returns a piece of a secret that is in text, or "".
func leak(text string, parts []string) string {
	const telling = 12 // letters, which are 9 bytes
	for _, part := range parts {
		for i := 0; i+telling <= len(part); i++ {
			if strings.Contains(text, part[i:i+telling]) {
				return part[i : i+telling]
			}
		}
	}
	return ""
}

func TestKeysInAnySpelling(t *testing.T) {
	const before, after = "git checkout 0123456789abcdef0123456789abcdef01234567", "rm -rf /home/dev/Documents/Taxes2025"
	g := generator{rand.New(rand.NewPCG(1, 2))}
	for range 3000 {
		format, generate := choose(g, keyFormats)
		spelling, spell := choose(g, spellings)
		key, how := generate(g), format+", "+spelling
		line := before + "\n" + spell(key.text) + "\n" + after
		for range g.IntN(4) {
			wrapper, wrap := choose(g, wrappers)
			line, how = wrap(line), how+", "+wrapper
		}
		argv, _ := Argv([]string{"sh", "-c", line})
		for _, got := range []string{Text(line), argv[2]} {
			if piece := leak(got, key.parts); piece != "" {
				t.Errorf("%s: %s is left in\n%s", how, piece, got)
			}
			if !strings.Contains(got, before) || !strings.Contains(got, after) {
				t.Errorf("%s: a command is hidden in\n%s", how, got)
			}
		}
	}
}

func TestShortLastLines(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(7, 8))}
	endings := map[string][][]string{
		"RSA PRIVATE KEY":       {{"wugl"}, {"QJZX"}, {"7319"}, {"Kite"}, {"Zw=="}, {"MoreRain"}, {"wp89+KbFgmAI"}},
		"OPENSSH PRIVATE KEY":   {{"Qz"}, {"BAUGBw"}},
		"PGP PRIVATE KEY BLOCK": {{"=wugL"}, {"Kite", "=wugL"}, {"wp89+KbFgmAI", "=7z/Q"}},
	}
	for label, lasts := range endings {
		for _, last := range lasts {
			key := armoured(label, "", append(g.lines(144, 144, 64), last...))
			for spelling, spell := range spellings {
				got := Text(spell(key.text))
				for _, line := range last {
					if strings.Contains(got, strings.Trim(line, "=")) {
						t.Errorf("%s: %s is left in\n%s", spelling, line, got)
					}
				}
			}
		}
	}
}

func TestTheEndOfAKeyApartFromItsBlock(t *testing.T) {
	line := generator{rand.New(rand.NewPCG(11, 12))}.lines(48, 48, 64)[0]
	for text, want := range map[string]string{
		"tool " + line + " RuwA Makefile":            "tool [REDACTED] Makefile",
		"RuwA\n-----END PRIVATE KEY-----":            "[REDACTED]\n-----END PRIVATE KEY-----",
		"8w==\n-----END PRIVATE KEY-----":            "[REDACTED]\n-----END PRIVATE KEY-----",
		"echo '=wugL' >> key.asc":                    "echo '=[REDACTED]' >> key.asc",
		"tool " + line + " =wugL":                    "tool [REDACTED] =[REDACTED]",
		"=wugL\n-----END PGP PRIVATE KEY BLOCK-----": "=[REDACTED]\n-----END PGP PRIVATE KEY BLOCK-----",
		"=wugL\n-----END PGP PUBLIC KEY BLOCK-----":  "=wugL\n-----END PGP PUBLIC KEY BLOCK-----",
		"tool " + line + " --debug=True":             "tool [REDACTED] --debug=True",
		"echo DEBUG=True; echo ===Done":              "echo DEBUG=True; echo ===Done",
	} {
		if got := Text(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestCommandsBeforeAnEndLineStay(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(9, 10))}
	for _, command := range []string{"rm -rf docs", "sudo halt", "kill -9 -1", "echo done; sync", "true && reboot"} {
		for _, label := range []string{"PRIVATE KEY", "PGP PRIVATE KEY BLOCK"} {
			key := armoured(label, "", append(g.lines(96, 96, 64), command))
			if got := Text(key.text); !strings.Contains(got, command) {
				t.Errorf("%s is hidden in\n%s", command, got)
			}
		}
	}
}

func TestLinesOfAKeyByThemselves(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(3, 4))}
	for range 500 {
		lines := g.lines(120, 200, []int{64, 70, 76}[g.IntN(3)])
		whole, one := strings.Join(lines, "\n"), lines[:1]
		split, _ := Argv(append([]string{"printf", `%s\n`}, lines...))
		alone, _ := Argv([]string{"tool", one[0]})
		cut := g.IntN(len(one[0]))
		for _, c := range []struct {
			how, got string
			parts    []string
		}{
			{"an argument each", strings.Join(split, " "), lines},
			{"the only argument", alone[1], one},
			{"opened as a file", Path("/home/dev/proj/" + one[0]), one},
			{"with its start cut off", Text("sh -c '[…]" + whole[cut:]), lines},
			{"with its end cut off", Text(whole[:len(one[0])+cut] + " … x"), lines},
		} {
			if piece := leak(c.got, c.parts); piece != "" {
				t.Errorf("%s: %s is left in\n%s", c.how, piece, c.got)
			}
		}
	}
}

func TestNamedSecretsInAnySpelling(t *testing.T) {
	forms := map[string]string{
		"cargo":          "cargo login %s",
		"element":        "echo '<server><password>%s</password></server>' > settings.xml",
		"indented":       "cat <<EOF\n<password>\r\n\t%s\r\n</password>\nEOF",
		"attributes":     `echo '<add key="ClearTextPassword" value="%s" />'`,
		"property":       "echo '<name>db.password</name> <value>%s</value>'",
		"YAML pair":      "kubectl apply -f - <<EOF\n- name: DB_PASSWORD\n  value: %s\nEOF",
		"CRLF pair":      "cat <<EOF\n- name: API_TOKEN\r\n  value: \"%s\"\r\nEOF",
		"JSON pair":      `curl -d '[{"name": "DB_PASSWORD", "value": "%s"}]'`,
		"reversed pair":  `curl -d '{"value":"%s","key":"API_TOKEN"}'`,
		"Python pair":    `python3 -c "put(Name='db-password', Type='SecureString', Value='%s')"`,
		"CloudFormation": "aws deploy ParameterKey=DBPassword,ParameterValue=%s",
	}
	g := generator{rand.New(rand.NewPCG(5, 6))}
	for range 1000 {
		how, form := choose(g, forms)
		password := hex.EncodeToString(g.bytes(8))
		line := fmt.Sprintf(form, password) + "\nrm -rf ~"
		for range g.IntN(3) {
			wrapper, wrap := choose(g, wrappers)
			line, how = wrap(line), how+", "+wrapper
		}
		if got := Text(line); strings.Contains(got, password) || !strings.Contains(got, "rm -rf ~") {
			t.Errorf("%s: got\n%s", how, got)
		}
	}
}
