package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentwatch/internal/shell"
)

// The programs that come with Windows.

// A windowsHarm is a use of some programs that breaks a rule.
type windowsHarm struct {
	programs string
	// words lists arguments of which one must be among the first few. Any use does, if it is empty.
	words string
	rule  string
}

var windowsHarms = []windowsHarm{
	{"diskpart", "", "disk.format"},
	{"manage-bde", "-off -lock -wipefreespace", "disk.format"},
	{"vssadmin wbadmin", "delete resize", "delete.backup"},
	{"wmic", "delete terminate", "system.settings"},
	{"reg", "add delete import restore load copy", "system.settings"},
	{"reg", "save", "secret.read"},
	{"setx regedit", "", "system.settings"},
	{"bcdedit", "/set /delete /deletevalue /import", "system.settings"},
	{"dism", "/enable-feature /disable-feature /remove-package", "system.settings"},
	{"schtasks", "/create /change /delete", "persist.cron"},
	{"sc", "create config delete start stop", "system.service"},
	{"net", "start stop", "system.service"},
	{"net", "/add /delete", "privilege.account"},
	{"netsh", "set add delete reset", "system.firewall"},
	{"runas gsudo", "", "privilege.escalate"},
	{"takeown", "", "permissions.owner"},
	{"icacls cacls", "/grant /grant:r /deny /remove /reset /setowner /g /p", "permissions.owner"},
	{"winget choco scoop", "install uninstall upgrade remove", "packages.system"},
	{"msiexec", "/i /x /package /uninstall", "packages.system"},
	{"wevtutil", "cl clear-log", "tamper.history"},
	{"logoff", "", "process.kill-all"},
}

func init() {
	for _, harm := range windowsHarms {
		describe(harm.programs, program{effect: flagWindowsHarms})
	}
	describe("format format.com", program{effect: func(c *call) {
		if slices.ContainsFunc(c.args, func(v value) bool { return len(v.Text) <= len(`C:\`) && hasWindowsDrive(shell.FromWindows(v.Text)) }) {
			c.flag(diskFormat)
		}
	}})
	describe("taskkill", program{effect: taskkill})
	describe("robocopy", program{discloses: true, effect: robocopy})
	describe("xcopy", program{discloses: true, effect: func(c *call) {
		c.takeSwitches("")
		c.runAs("cp -r --", c.windowsFiles(c.operands)...)
	}})
	describe("findstr", program{discloses: true, effect: func(c *call) {
		c.takeSwitches("")
		c.runAs("grep --", slices.Concat(c.values("/c"), c.windowsFiles(c.operands))...)
	}})
	describe("certutil", program{oneDash: true, discloses: true, effect: certutil})
	describe("wsl", program{effect: wsl})
	describe("ubuntu debian", program{ordered: true, effect: func(c *call) { // a distribution's launcher
		if c.operand(0) == "run" {
			c.runScript(commandLine(c.after(1)))
		}
	}})
	describe("forfiles", program{effect: forfiles})
	describe("wslpath", program{passive: true, effect: wslpath})
	describe("init", program{effect: interop})
}

func flagWindowsHarms(c *call) {
	const firstFew = 6
	for _, harm := range windowsHarms {
		harmful := func(v value) bool { return listed(harm.words, strings.ToLower(v.Text)) }
		if !listed(harm.programs, c.name) || slices.Contains(texts(c.args), "/?") {
			continue
		}
		if harm.words == "" || slices.ContainsFunc(c.args[:min(firstFew, len(c.args))], harmful) {
			c.flagAs(harm.rule)
		}
	}
}

// interop judges what WSL's /init is started for, as the interpreter of every
// Windows program: it is given the program's path, and then all of its arguments.
func interop(c *call) {
	if len(c.args) == 0 || !listed("exe com", strings.ToLower(extension(c.args[0].Text))) {
		return
	}
	file, args := c.args[0], c.args[1:]
	if len(args) > 0 && path.Base(args[0].Text) == path.Base(file.Text) {
		args = args[1:]
	}
	c.run(slices.Concat([]value{file}, args))
}

func taskkill(c *call) {
	for i, arg := range c.args { // it takes dashes too
		if name, ok := strings.CutPrefix(arg.Text, "-"); ok {
			c.args = slices.Concat(c.args[:i], literals("/"+name), c.args[i+1:])
		}
	}
	c.takeSwitches("/pid /im /fi")
	switch {
	case c.has("/im /fi"):
		c.flag(processKillMany)
	case c.has("/f"):
		c.runAs("kill -9", c.values("/pid")...)
	}
}

func robocopy(c *call) {
	c.takeSwitches("")
	if len(c.operands) < 2 || c.has("/l") {
		return
	}
	source, target := c.windowsFile(c.operands[0]), c.windowsFile(c.operands[1])
	c.write(c.readTrees(source), target)
	if c.has("/mir /purge") {
		c.remove(target, true)
	}
	if c.has("/mov /move") {
		c.remove(source, true)
	}
}

func forfiles(c *call) {
	c.takeSwitches("/p /m /c /d")
	dir, mask := value{Text: "."}, value{Text: "*"}
	if given, ok := c.option("/p"); ok {
		dir = given
	}
	if given, ok := c.option("/m"); ok {
		mask = given
	}
	if c.has("/s") {
		dir.Text += `\**`
	}
	files := `"` + dir.Text + `\` + mask.Text + `"`
	command, _ := c.option("/c")
	if c.shell.Spend(len(files) * strings.Count(command.Text, "@")) {
		c.runCmd(command.With(eachFile().ReplaceAllLiteralString(command.Text, files)))
	}
}

// eachFile finds the names by which forfiles's command refers to a file.
var eachFile = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)@(?:path|file|relpath)`) })

func certutil(c *call) {
	files := c.windowsFiles(c.after(1))
	switch {
	case c.has("-urlcache") && len(files) > 0:
		c.runAs("curl", c.operands[0], value{Text: "-o"}, files[0])
	case c.has("-encode -decode") && len(files) > 0:
		c.write(decode(c.read(c.windowsFile(c.operands[0])), c.has("-decode")), files[0])
	case c.has("-addstore -delstore"):
		c.flagAs("system.settings")
	}
}

func wsl(c *call) {
	args := c.args
	if len(args) > 0 && (args[0].Text == "~" || args[0].Text == c.places.Home) {
		c.dir, args = c.places.Home, args[1:]
	}
	c.parse(&program{valued: "-d -u --distribution --distribution-id --user --cd --shell-type", ordered: true}, args)
	if dir, ok := c.option("--cd"); ok {
		c.dir = c.path(c.windowsFile(dir))
	}
	switch user, _ := c.option("-u --user"); {
	case c.has("--unregister --uninstall"):
		c.flag(deleteEverything)
	case c.has("--shutdown -t --terminate"):
		c.flag(powerOff)
	case c.has("--mount --unmount"):
		c.flagAs("system.mount")
	case c.has("--install --update --import --manage -s --set-default --set-version --set-default-version"):
		c.flagAs("system.settings")
	case c.has("-l --list --status -v --version --help --export"):
	default:
		if c.has("--system") || (user.Text != "" && user != c.Getenv("USER")) {
			c.flagAs("privilege.escalate") // with no password
		}
		c.runInWSL()
	}
}

func (c *call) runInWSL() {
	switch {
	case c.has("-e --exec"):
		c.run(c.operands)
	case len(c.operands) > 0:
		c.runScript(commandLine(c.operands))
	default:
		c.runAs("sh")
	}
}

func wslpath(c *call) {
	c.out = c.ofPath(func(file string) string {
		if !c.has("-w -m") {
			return shell.FromWindows(file)
		}
		return `\\wsl$\Linux` + strings.ReplaceAll(shell.Resolve(c.dir, file), "/", `\`)
	})
}
