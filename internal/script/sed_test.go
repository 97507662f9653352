package script

import (
	"slices"
	"testing"
)

func TestParseSed(t *testing.T) {
	for code, want := range map[string][]SedCommand{
		"/debug/d":          {{Address: "/debug/", Name: 'd'}},
		`\,a/b,I,+2 !p; $q`: {{Address: `\,a/b,I,+2 !`, Name: 'p'}, {Address: "$", Name: 'q'}},
		"s/a; w b/c/g":      {{Name: 's', Pattern: "a; w b", Replacement: "c", Flags: "g"}},
		`s/[]/[:alpha:]]/[\//w out;1`: {
			{Name: 's', Pattern: "[]/[:alpha:]]", Replacement: `[\/`, Flags: "w", Argument: "out;1"},
		},
		"1{w/tmp/a\n}":      {{Address: "1", Name: '{'}, {Name: 'w', Argument: "/tmp/a"}, {Name: '}'}},
		"2a\\\nw one\ne id": {{Address: "2", Name: 'a', Argument: "\\\nw one"}, {Name: 'e', Argument: "id"}},
		":a;N;ba":           {{Name: ':', Argument: "a"}, {Name: 'N'}, {Name: 'b', Argument: "a"}},
	} {
		if got, valid := ParseSed(code); !valid || !slices.Equal(got, want) {
			t.Errorf("%q: got %+v, %t; want %+v", code, got, valid, want)
		}
	}
}

func TestPathsAreNotSedScripts(t *testing.T) {
	for _, file := range []string{"/etc/hosts", "/home/dev/.bashrc", "src/app.js", "../notes.md", "/debug", `\`, "s"} {
		if _, valid := ParseSed(file); valid {
			t.Errorf("%s is taken for a script", file)
		}
	}
}
