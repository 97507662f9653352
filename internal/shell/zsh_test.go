package shell

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestWhatZshRunsIsSeen(t *testing.T) {
	for _, line := range []string{
		"repeat 2 show a",
		"repeat 1; do show a; done; repeat 1 { show b; show c }",
		"foreach x (a b) show $x; end",
		"foreach x (a\nb)\nshow $x\nend; show c",
		"for x (a b) show $x",
		"true && for x (a b) { show $x }",
		"for x in a b; show $x",
		"for x (a b) for y (c d) show $x$y",
		"for ((i = 0; i < 1; i++)) show a",
		"{ show a } always { show b }",
		"{show a}",
		"if [[ -n a ]] show a",
		"if (( 0 )) { show a } elif [[ -z a ]] && (( 1 )) { show b } else { show c }",
		"if [[ -n a ]] then show a; fi; repeat 1 show b",
		"case a { a) show a ;; }",
		"() { show a }",
		"show a &! show b",
		"noglob show a; - show b",
		"x='show a'; $=x",
		"x='$(show a)'; : ${(e)x}",
		": /(e:'show a':)",
		"repeat 1 show a; : <<E",
		"repeat 1 show a; : <<end\nend\nshow b",
	} {
		zsh := exec.Command("zsh", "-fc", `exec 3>&1; show() { print -r -u3 -- "show,$1"; }; `+line)
		out, err := zsh.Output()
		if err != nil || len(out) == 0 {
			t.Errorf("%s: zsh printed %q: %v", line, out, err)
		}
		seen := record(line).effects
		for ran := range strings.FieldsSeq(string(out)) {
			if !slices.Contains(seen, ran) {
				t.Errorf("%s: zsh ran %s, which is not in %q", line, ran, seen)
			}
		}
	}
}
