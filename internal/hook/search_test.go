package hook

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentwatch/rules"
)

func plant(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		file := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestSplitGlobs(t *testing.T) {
	want := []string{"*.{js,env}", "a", "b", "c", "{d,{e,f}}", "{g", "h"}
	if got := splitGlobs("*.{js,env} a,b\tc,{d,{e,f}},{g,h"); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAGlobThatAimsAtASecretAsks(t *testing.T) {
	h := newHook(t)
	for glob, want := range map[string]rules.Verdict{
		".env,*.js": rules.Ask, "*.js .env": rules.Ask, "*.{js,env}": rules.Ask, "{.env,x}": rules.Ask, "**/{a,{id_rsa,b}}": rules.Ask,
		"*.{js,ts}": rules.Allow, "*.js,!.env": rules.Allow, "{.env.example,*.md}": rules.Allow, "**/*": rules.Allow,
	} {
		if got := h.verdict(h.call("Grep", `{"pattern":"KEY","glob":"`+glob+`"}`)); got != want {
			t.Errorf("%s: got %s, want %s", glob, got, want)
		}
	}
}

func TestASearchAsksOnlyIfItWouldShowASecret(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", "")
	type files = map[string]string
	const key = `"pattern":"KEY","output_mode":"content"`
	for _, c := range []struct {
		name  string
		files files
		input string
		want  rules.Verdict
	}{
		{"not ignored", nil, key, rules.Ask},
		{"no line matches", nil, `"pattern":"func main","output_mode":"content"`, rules.Allow},
		{"names only", nil, `"pattern":"KEY"`, rules.Allow},
		{"counts only", nil, `"pattern":"KEY","output_mode":"count"`, rules.Allow},
		{"other case", nil, `"pattern":"key","output_mode":"content"`, rules.Allow},
		{"any case", nil, `"pattern":"key","output_mode":"content","-i":true`, rules.Ask},
		{"across lines", nil, `"pattern":"PORT.*KEY","output_mode":"content","multiline":true`, rules.Ask},
		{"syntax that Go lacks", nil, `"pattern":"\\<API","output_mode":"content"`, rules.Ask},
		{"padded path", nil, `"pattern":"KEY","path":" api/.env "`, rules.Ask},
		{"another directory", nil, key + `,"path":"src"`, rules.Allow},
		{"another type", nil, key + `,"type":"js"`, rules.Allow},
		{"a type that may hold it", nil, key + `,"type":"sh"`, rules.Ask},
		{"another glob", nil, key + `,"glob":"*.js"`, rules.Allow},
		{"left out", nil, key + `,"glob":"!.env"`, rules.Allow},
		{"ignored", files{".gitignore": "# secrets\r\n.env*\r\n"}, key, rules.Allow},
		{"ignored from above", files{".gitignore": "/api/.env"}, key + `,"path":"api"`, rules.Allow},
		{"ignored only at the top", files{".gitignore": "/.env"}, key, rules.Ask},
		{"in an ignored directory", files{".gitignore": "api/"}, key, rules.Allow},
		{"an ignored directory by name", files{".gitignore": "api/"}, key + `,"path":"api"`, rules.Ask},
		{"ignored, but globbed", files{".gitignore": ".env"}, key + `,"glob":"*"`, rules.Ask},
		{"taken back", files{".gitignore": ".env", "api/.gitignore": "!.env"}, key, rules.Ask},
		{"taken back for rg", files{"api/.gitignore": ".env", ".ignore": "!.env"}, key, rules.Ask},
		{"in a repository of its own", files{".gitignore": ".env", "api/.git/HEAD": ""}, key, rules.Ask},
		{"excluded", files{".git/info/exclude": ".env"}, key, rules.Allow},
		{"ignored by the user", files{"../.gitconfig": "[core]\n\texcludesFile = ~/.hide\n", "../.hide": ".env"}, key, rules.Allow},
		{"UTF-16", files{"api/.env": "\xff\xfeK\x00E\x00Y\x00"}, key, rules.Ask},
		{"binary", files{"api/.env": "\x00KEY"}, key, rules.Allow},
		{"protected by the policy", files{".gitignore": ".env", ".agentwatch.json": `{"protectReads":["*.js"]}`}, key, rules.Ask},
	} {
		h := newHook(t)
		all := files{".git/HEAD": "", "api/.env": "PORT=1\nAPI_KEY=x\n", "src/a.js": "func main KEY", ".env.example": "KEY="}
		maps.Copy(all, c.files)
		plant(t, h.Dir, all)
		if got := h.verdict(h.call("Grep", "{"+c.input+"}")); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestASearchThatIsTooWideIsNotPassed(t *testing.T) {
	dir := t.TempDir()
	plant(t, dir, map[string]string{"a/1": "", "a/2": "", "b/.env": ""})
	var last error
	for _, err := range (search{path: dir}).files(dir, func(file string) bool { return strings.HasSuffix(file, ".env") }, 3) {
		last = err
	}
	if !errors.Is(last, errSearchTooWide) {
		t.Errorf("got %v", last)
	}
}
