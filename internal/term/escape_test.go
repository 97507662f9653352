package term

import "testing"

func TestEscape(t *testing.T) {
	for input, want := range map[string]string{
		`plain "café" \ 日本`: `plain "café" \ 日本`,
		"a\x1b[2Jb":         `a\x1b[2Jb`,
		"one\ntwo\r":        `one\ntwo\r`,
		"\xff\u009b":        `\xff\u009b`,
		"txt.\u202eexe":     `txt.\u202eexe`,
	} {
		if got := Escape(input); got != want {
			t.Errorf("Escape(%q) = %s, want %s", input, got, want)
		}
	}
}

func TestShortenKeepsBothEnds(t *testing.T) {
	if got, want := Shorten("àbcdefghîj", 4), "àb … îj"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := Shorten("àbcd", 4); got != "àbcd" {
		t.Errorf("text within the limit became %q", got)
	}
}
