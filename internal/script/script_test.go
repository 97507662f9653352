package script

import (
	"slices"
	"strings"
	"testing"

	"agentwatch/internal/shell"
)

func TestLastCall(t *testing.T) {
	for code, want := range map[string]string{
		`os.remove("a")  # os.system("b")`:                   "remove a",
		`print("""os.remove('a')""")`:                        "print os.remove('a')",
		"d = 'a' + 'b'\nrmtree(d, ignore_errors=True)":       "rmtree ab",
		`p = os.path.join(os.environ["HOME"], x); rmtree(p)`: "rmtree /h/?",
		`(Path.home() / ".ssh").unlink()`:                    "/h/.ssh unlink",
		`Path("~/a").expanduser().read_text()`:               "/h/a read_text",
		`run(["git", "push"], check=True)`:                   "run git push",
		"fs.rmSync(`${dir}/out`, {force: true})":             "rmSync ?/out ?",
		`system "ls -l"; 1`:                                  "system ls -l",
		`open(f"{a}.txt", mode="w")`:                         "open ?.txt w",
	} {
		calls := Scan(code, "/h", "/w").Calls
		c := calls[len(calls)-1]
		got := strings.Join(append([]string{c.Receiver, c.Name}, c.Args...), " ")
		if got = strings.ReplaceAll(strings.TrimSpace(got), shell.Unknown, "?"); got != want {
			t.Errorf("%s: got %s, want %s", code, got, want)
		}
	}
}

func TestEnvironment(t *testing.T) {
	for code, whole := range map[string]bool{
		"print(os.environ)":                 true,
		"for k, v in os.environ.items(): 1": true,
		"process.env":                       true,
		"env = dict(os.environ, A='1')":     false,
		"run(x, env=os.environ)":            false,
		"Object.keys(process.env)":          false,
		"print(os.environ.get('A'))":        false,
	} {
		if Scan(code, "/h", "/w").TakesEnvironment() != whole {
			t.Errorf("%s: want %t", code, whole)
		}
	}
}

func TestPrintedVariables(t *testing.T) {
	for code, want := range map[string][]string{
		`print(process.env.A + os.getenv("B") + $ENV{C})`:      {"A", "B", "C"},
		"k = os.environ['A']; j = k\nprint(f'key: {j}')":       {"A"},
		`my $k = $ENV{A}; print "key: $k\n";`:                  {"A"},
		`console.log(JSON.stringify({a: process.env.A ?? 1}))`: {"A"},
		`print('A' in os.environ, os.environ.get("B"))`:        {"B"},
		`print(len(os.environ["A"]), os.getenv("B") is None)`:  nil,
		`c = Client(os.environ["A"]); print(c.list())`:         nil,
		`console.log(process.env.A ? "set" : "unset")`:         nil,
	} {
		if got := Scan(code, "/h", "/w").PrintedVariables(false); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", code, got, want)
		}
	}
}
