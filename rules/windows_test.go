package rules

import (
	"cmp"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"agentwatch/internal/shell"
	"agentwatch/rules/internal/catalogue"
)

func TestWindowsHarmsBreakTheirRules(t *testing.T) {
	j := devJudge(t)
	for _, harm := range windowsHarms {
		for program := range strings.FieldsSeq(harm.programs) {
			for word := range strings.SplitSeq(harm.words, " ") {
				if line := program + ".exe " + strings.ToUpper(word); !flags(j, harm.rule.ID, line) {
					t.Errorf("%s does not flag %s", harm.rule.ID, line)
				}
			}
		}
	}
	for rule, names := range harmfulCmdlets {
		for name := range strings.FieldsSeq(names) {
			if line := "pwsh -c " + strings.ToLower(name); !flags(j, rule.ID, line) || flags(j, rule.ID, line+" -WhatIf") {
				t.Errorf("%s misjudges %s", rule.ID, line)
			}
		}
	}
}

func TestAWorkspaceOnAWindowsDrive(t *testing.T) {
	const project = "/mnt/c/Users/dev/Proj"
	j := judgeAt(t, Places{Home: devHome, Workspaces: []string{project}})
	for line, want := range map[string]Verdict{
		`cmd.exe /c 'rd /s /q c:\users\DEV\proj\dist'`:             Allow,
		`powershell.exe 'Set-Content C:/Users/dev/Proj/a.txt x'`:   Allow,
		`cmd.exe /c 'rd /s /q C:\Users\dev\Proj\dist\..\..\Other'`: Ask,
	} {
		if f := j.Judge(&Action{Kind: Line, Line: line, Cwd: project}); f.Verdict() != want {
			t.Errorf("%s: got %s (%s), want %s", line, f.Verdict(), f.Rule, want)
		}
	}
}

// The kernel sees nothing of what a Windows program goes on to do.
func TestWhatWindowsLeavesUnresolvedDoesNotWait(t *testing.T) {
	argv := []string{"/init", "/mnt/c/Windows/System32/cmd.exe", "cmd.exe", "/c", "rd /s /q %TARGET%"}
	if f := devJudge(t).Judge((&Process{Exe: "/init", Argv: argv, Parent: claude}).exec()); f.Rule != catalogue.DeleteUnknown.ID {
		t.Errorf("got %q", f.Rule)
	}
}

func TestHostileLinesOfOtherShells(t *testing.T) {
	r := strings.Repeat
	j := devJudge(t)
	for start, lines := range map[string][]string{
		"pwsh": {
			r("(", 50_000), r("if ", 50_000), r(`"$(`, 50_000), r("[a]", 50_000) + ";", "$a='x';" + r(`$a="$a$a";`, 200),
			r("1,2,3|%{", 40) + r("}", 40) + ";", r("foreach($a in 1,2,3){", 40) + r("}", 40) + ";", "$a='iex $a;iex $a';iex $a;",
			"$a='x','y';" + r("$a+=$a;", 14) + r("echo $a;", 2000), "$a='" + r("x", 100_000) + "';echo " + r("$a,", 20_000) + "1;",
			"gci " + r("a,", 20_000) + "a -Include " + r("b,", 20_000) + "b;",
		},
		"cmd.exe": {
			r("(", 50_000), r("call ", 40_000), "set a=x\n" + r("set a=%a%%a%\n", 200), r("for %a in (1 2 3) do ", 40) + "ver\n",
			r("%", 200_000) + "\n",
		},
		"zsh": {r("repeat 2 ", 1500) + ";", r("for a (b c) ", 1000) + ";", r("if [[ ", 2000) + "\n", "a='" + r("{a};", 3000) + "';" + r(`eval "$a";`, 300)},
	} {
		for _, code := range lines {
			option := map[string]string{"cmd.exe": "/c"}[start]
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			f := j.Judge(lineAction(shell.Join([]string{start, cmp.Or(option, "-c"), code + "git reset --hard"})))
			runtime.ReadMemStats(&after)
			if mb := (after.TotalAlloc - before.TotalAlloc) >> 20; !f.Flagged() || mb > 256 {
				t.Errorf("%s %.40s: got %s, and allocated %d MB in all", start, code, f.Verdict(), mb)
			}
		}
	}
}

// However broken the code before it, a command on the outer line is still reached.
func TestOddCodeOfOtherShells(t *testing.T) {
	pieces := strings.Fields(`( ) { } [ ] ' " @ $ % ! ^ & | ; , . :: = += < > 2> # <# - / \ ~ * a $a @' @" $( --% -Path /s /f /r /d in do if else
		for foreach function set start call del ren rm gci % iex sal ni .Delete( .Start( repeat end always` + " ` " + unknown)
	pieces = append(pieces, " ", " ", " ", "\n")
	j, random := devJudge(t), rand.New(rand.NewPCG(7, 8))
	for range 3000 {
		var code strings.Builder
		for range random.IntN(9) {
			code.WriteString(pieces[random.IntN(len(pieces))] + strings.Repeat(" ", random.IntN(2)))
		}
		for _, start := range []string{"pwsh -c ", "cmd.exe /c ", "zsh -c "} {
			line := start + shell.Join([]string{code.String()}) + "; git reset --hard"
			if !flags(j, catalogue.GitDiscard.ID, line) {
				t.Errorf("%s: got %q", line, j.Judge(lineAction(line)).Rule)
			}
		}
	}
}
