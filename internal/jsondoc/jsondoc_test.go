package jsondoc

import (
	"strings"
	"testing"
)

func TestFaultsNameTheirPlace(t *testing.T) {
	for input, want := range map[string]string{
		"{\n  \"a\": [1,]\n}":           "line 2, column 11: broken JSON",
		"\uFEFF{\r\n\"é\": x}":          "line 2, column 6: broken JSON",
		"{\"a\": 1":                     "line 1, column 7: broken JSON: unexpected end",
		"{} {}":                         "line 1, column 4: broken JSON",
		"{\"a\": 1,\n \"a\": 2}":        `line 2, column 2: key "a" is given twice`,
		"\n [1]":                        "line 2, column 2: not a JSON object",
		"\xff\xfe{\x00}\x00":            "save it as UTF-8",
		strings.Repeat(`{"a":`, 100000): "exceeded max depth",
	} {
		if _, err := Parse([]byte(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.30q) = %v, want %q", input, err, want)
		}
	}
}

func TestEditKeepsOrderAndSpelling(t *testing.T) {
	root, err := Parse([]byte(`{"z":12345678901234567890,"a":["\u00e9 && <b>",1.50,true],"n":null,"e":{}}`))
	if err != nil {
		t.Fatal(err)
	}
	root.Ensure("n", Object).Set("new", String, "x > y")
	got, err := root.Format()
	const want = `{
  "z": 12345678901234567890,
  "a": [
    "\u00e9 && <b>",
    1.50,
    true
  ],
  "n": {
    "new": "x > y"
  },
  "e": {}
}
`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestFormatRefusesWhatJSONWouldChange(t *testing.T) {
	root := &Value{Kind: Object}
	root.Set("path", String, "/tmp/\xff")
	if got, err := root.Format(); err == nil {
		t.Errorf("got %s, want an error", got)
	}
}
