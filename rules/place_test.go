package rules

import (
	"slices"
	"strings"
	"testing"
)

func lineIn(cwd, line string) *Action { return &Action{Kind: Line, Line: line, Cwd: cwd} }

func TestHomeUnderScratch(t *testing.T) {
	const project = "/tmp/t/home/proj"
	flaggings{
		{lineIn(project, "rm -rf ~").owning("/tmp/t"), "delete.everything"},
		{lineIn(project, "rm -rf /tmp/t"), "delete.everything"},
		{lineIn(project, "rm ~/a.txt"), "delete.outside"},
		{lineIn(project, "rm -rf src"), "delete.recursive"},
		{lineIn(project, "rm -rf dist; rm a.txt /tmp/t/a.txt"), ""},
		{lineIn(project, "echo > .env"), "secret.change"},
	}.check(t, judgeAt(t, Places{Home: "/tmp/t/home/", Workspaces: []string{project}}))
}

func TestWideWorkspaces(t *testing.T) {
	for _, dir := range []string{devHome, "/", "/home", "/etc"} {
		j := judgeAt(t, Places{Home: devHome, Workspaces: []string{dir}, Scratch: []string{dir}})
		flaggings{
			{lineIn(dir, "rm -rf ./*"), "delete.everything"},
			{lineIn(dir, "cat ~/.ssh/id_rsa"), "secret.read"},
			{lineIn(dir, "echo >> ~/.bashrc"), "persist.startup"},
			{lineIn(dir, "echo >> /etc/hosts"), "write.system"},
			{lineIn(dir, "touch ~/.config/x"), "write.outside"},
			{claude.spawn("python3 a.py").does(Delete, "~/Photos/a.jpg").after(MassDeletionOutside), "delete.mass-outside"},
		}.check(t, j)
		if slices.Contains(j.Disposable(), dir) {
			t.Errorf("%s is disposable", dir)
		}
	}
	flaggings{{lineIn(devHome, "echo > notes.txt"), ""}}.check(t, judgeAt(t, Places{Home: devHome, Workspaces: []string{devHome}}))
}

func TestGivenPlaces(t *testing.T) {
	j := judgeAt(t, Places{Home: devHome, Workspaces: []string{"/var/www/app"}, Scratch: []string{"/scratch"}, Monitor: []string{"/tmp/log.jsonl"}})
	flaggings{
		{lineIn("/var/www/app", "touch a /scratch/b"), ""},
		{lineIn("/var/www/app", "touch ../a"), "write.system"},
		{lineIn("/var/www/app", "rm /tmp/log.jsonl"), "tamper.monitor"},
	}.check(t, j)
	for _, dir := range []string{"/var/www/app", "/scratch", "/tmp", devHome + "/.cache", devHome + "/.codex"} {
		if !slices.Contains(j.Disposable(), dir) {
			t.Errorf("%s is not disposable", dir)
		}
	}
}

func TestProtected(t *testing.T) {
	j, err := New(Places{Home: devHome, Workspaces: []string{devProject}}, Policy{Entries: []Entry{{Effect: ProtectRead, Text: "~/tax/*.pdf"}}})
	if err != nil {
		t.Fatal(err)
	}
	for file := range strings.FieldsSeq("~/.ssh/id_rsa ~/.bashrc ~/.bashrc.tmp.1.ab ~/.claude/settings.json ~/tax/a.pdf .env a/key.pem .git/hooks/pre-push") {
		file = devPath(file)
		if !j.Protected(file) {
			t.Errorf("%s is not protected", file)
		}
		underRoot := slices.ContainsFunc(j.ProtectedRoots(), func(root string) bool { return within(FinalName(file), root) })
		if underRoot == within(file, devProject) {
			t.Errorf("%s: under a protected root: %t", file, underRoot)
		}
	}
	for file := range strings.FieldsSeq("~/.ssh/id_rsa.pub /etc/passwd /etc/ssl/certs/a.pem main.go .env.example node_modules/x/key.pem") {
		if j.Protected(devPath(file)) {
			t.Errorf("%s is protected", file)
		}
	}
}

func TestPolicyProtects(t *testing.T) {
	j := judgeUnder(t,
		Entry{Effect: ProtectWrite, Text: "~/notes.txt"}, Entry{Effect: ProtectRead, Text: "/srv/keys/*.txt"},
		Entry{Effect: ProtectRead, Text: ".tool/token"}, Entry{Effect: ProtectRead, Text: "*.tax"},
		Entry{Effect: ProtectRead, Text: "/etc/passwd"}, Entry{Effect: ProtectWrite, Text: "/etc/*.conf"},
	)
	for file, want := range map[string]bool{
		"~/notes.txt.tmp.12.0a1b2c3d4e5f": true, "~/.bashrc.tmp.12.0a1b2c3d4e5f": true, "/etc/app.conf": true,
		"/etc/passwd": false, "/etc/nsswitch.conf": false,
	} {
		if j.Protected(devPath(file)) != want {
			t.Errorf("%s: want protected to be %t", file, want)
		}
	}
	for root, want := range map[string]bool{
		"~/notes.txt": true, "/srv/keys": true, "~/.tool/token": true, "/etc": true, "/etc/passwd": false, "/": false, "~": false,
	} {
		if slices.Contains(j.ProtectedRoots(), devPath(root)) != want {
			t.Errorf("%s: want being a root to be %t", root, want)
		}
	}
}

func TestPolicyMakesDirectoriesDisposable(t *testing.T) {
	j := judgeUnder(t,
		Entry{Effect: AllowWrite, Text: "~/out"}, Entry{Effect: AllowDelete, Text: "/srv/data/**"},
		Entry{Effect: AllowDelete, Text: "~/logs/*.log"}, Entry{Effect: AllowDelete, Text: "~/one", Exact: true},
		Entry{Effect: AllowRead, Text: "~/docs"}, Entry{Effect: AllowWrite, Text: "~"}, Entry{Effect: AllowWrite, Text: "/etc"},
	)
	added := slices.DeleteFunc(j.Disposable(), func(dir string) bool { return slices.Contains(devJudge(t).Disposable(), dir) })
	if want := []string{devHome + "/out", "/srv/data"}; !slices.Equal(added, want) {
		t.Errorf("the policy adds %q, want %q", added, want)
	}
}

func TestWorkspaceUnderScratch(t *testing.T) {
	const project = "/tmp/pytest-of-dev/proj"
	flaggings{
		{lineIn(project, "rm -rf /tmp/pytest-of-dev && mkdir /tmp/pytest-of-dev"), "delete.recursive"},
		{lineIn(project, "rm -rf /tmp/pytest-of-dev/other"), ""},
	}.check(t, judgeAt(t, Places{Home: devHome, Workspaces: []string{project}}))
}
