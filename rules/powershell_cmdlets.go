package rules

import (
	"path"
	"slices"
	"strings"

	"agentwatch/internal/shell"
)

// What PowerShell's cmdlets and the commonest .NET methods do.

// harmfulCmdlets break a rule whatever they are given.
var harmfulCmdlets = map[string]string{
	"power.off":         "Stop-Computer Restart-Computer",
	"disk.format":       "Format-Volume Clear-Disk Initialize-Disk Remove-Partition",
	"system.service":    "Start-Service Stop-Service Restart-Service Set-Service New-Service Remove-Service",
	"system.firewall":   "New-NetFirewallRule Set-NetFirewallRule Remove-NetFirewallRule Set-NetFirewallProfile Disable-NetAdapter",
	"system.settings":   "Set-MpPreference Add-MpPreference Enable-WindowsOptionalFeature Disable-WindowsOptionalFeature Set-Date",
	"persist.cron":      "Register-ScheduledTask Unregister-ScheduledTask Set-ScheduledTask Register-ScheduledJob",
	"privilege.account": "New-LocalUser Set-LocalUser Remove-LocalUser Add-LocalGroupMember Remove-LocalGroupMember",
	"permissions.owner": "Set-Acl",
	"packages.global":   "Install-Module Uninstall-Module Install-PSResource Install-Script",
	"packages.system":   "Install-Package Uninstall-Package Remove-AppxPackage",
	"publish.release":   "Publish-Module Publish-PSResource",
	"delete.outside":    "Clear-RecycleBin",
	"tamper.history":    "Clear-EventLog",
}

func init() {
	for id, names := range harmfulCmdlets {
		for name := range strings.FieldsSeq(names) {
			describeCmdlet(name, cmdlet{}, func(c *call) { c.flagAs(id) })
		}
	}
	describeFileCmdlets()
	describePipelineCmdlets()

	describeCmdlet("Invoke-Expression iex", cmdlet{positional: "command"}, func(c *call) { c.evalPowerShell(c.shell, c.givenOrPiped("command")) })
	describeCmdlet("Invoke-WebRequest iwr curl wget Invoke-RestMethod irm", cmdlet{
		positional: "uri", switches: "usebasicparsing skipcertificatecheck", valued: "outfile infile method body form headers",
	}, webRequest)
	describeCmdlet("Start-Process saps start", cmdlet{
		positional: "filepath argumentlist", switches: "wait nonewwindow", valued: "args verb workingdirectory",
	}, startProcess)
	describeCmdlet("Get-Process gps", cmdlet{positional: "name", valued: "id"}, func(c *call) { c.out = shell.List(c.values("name id")) })
	describeCmdlet("Stop-Process spps kill", cmdlet{positional: "id", valued: "name processname"}, stopProcess)
	describeCmdlet("Set-ExecutionPolicy", cmdlet{positional: "executionpolicy scope"}, func(c *call) {
		if scope, _ := c.option("scope"); !strings.EqualFold(scope.Text, "process") {
			c.flagAs("system.settings")
		}
	})
	describeCmdlet("New-Object", cmdlet{positional: "typename argumentlist"}, func(c *call) {
		if typeName, _ := c.option("typename"); strings.Contains(strings.ToLower(typeName.Text), "tcpclient") {
			c.runAs("nc", c.values("argumentlist")...)
		}
	})
}

func describeFileCmdlets() {
	onePath := cmdlet{positional: "path", switches: "raw file directory hidden name wait"}
	describeCmdlet("Remove-Item ri rm rmdir rd del erase", onePath, func(c *call) {
		if c.has("recurse") {
			c.runAs("rm -r --", c.selected()...)
		} else {
			c.runAs("rm --", c.selected()...)
		}
	})
	describeCmdlet("Get-ChildItem gci ls dir", cmdlet{positional: "path filter", switches: onePath.switches}, getChildItem)
	describeCmdlet("Get-Item gi Resolve-Path rvpa Convert-Path", onePath, func(c *call) { c.out = shell.List(c.shownItems()) })
	describeCmdlet("Get-Content gc cat type Import-Csv Format-Hex", onePath, func(c *call) { c.runAs("cat --", c.shownItems()...) })
	describeCmdlet("Select-String sls", cmdlet{positional: "pattern path", switches: "simplematch casesensitive quiet list notmatch allmatches raw"}, selectString)
	describeCmdlet("Set-Location sl cd chdir", onePath, func(c *call) { c.changeDirectory("cd", c.values("path")) })
	describeCmdlet("Push-Location pushd", onePath, func(c *call) { c.changeDirectory("pushd", c.values("path")) })
	describeCmdlet("Pop-Location popd", cmdlet{}, func(c *call) { c.shell.Move("popd") })
	describeCmdlet("Clear-Content clc", onePath, func(c *call) { c.runAs("truncate -s 0 --", c.changedItems()...) })

	writes := cmdlet{positional: "path value", switches: "append nonewline noclobber notypeinformation", valued: "filepath inputobject"}
	describeCmdlet("Set-Content sc Add-Content ac Out-File Tee-Object tee Export-Csv Export-Clixml", writes, func(c *call) {
		c.out = c.givenOrPiped("value inputobject")
		c.write(c.out, c.changed(c.values("path filepath"))...)
	})
	describeCmdlet("New-Item ni mkdir md", cmdlet{positional: "path", valued: "name itemtype type value target"}, newItem)
	describeCmdlet("Set-ItemProperty sp New-ItemProperty Remove-ItemProperty rp Set-Item si", cmdlet{positional: "path name"}, func(c *call) {
		c.runAs("touch --", c.changedItems()...)
	})

	moves := cmdlet{positional: "path destination", valued: "destinationpath"}
	transfer := func(linux string) func(*call) {
		return func(c *call) {
			targets := c.changed(c.values("destination destinationpath"))
			if len(targets) == 0 {
				targets = literals(".")
			}
			c.runAs(linux, slices.Concat(c.selected(), targets)...)
		}
	}
	describeCmdlet("Copy-Item cpi cp copy Compress-Archive Expand-Archive", moves, transfer("cp -r --"))
	describeCmdlet("Move-Item mi mv move", moves, transfer("mv --"))
	describeCmdlet("Rename-Item rni ren", cmdlet{positional: "path newname"}, func(c *call) {
		c.rename(slices.Concat(c.changedItems(), c.values("newname")))
	})
}

// describePipelineCmdlets adds those that only hand values on.
func describePipelineCmdlets() {
	describeCmdlet("Where-Object where ? Select-Object select Sort-Object sort Out-String", cmdlet{}, func(c *call) { c.out = c.stdin })
	describeCmdlet("Out-Null Measure-Object measure Test-Path Get-FileHash", cmdlet{}, func(c *call) {
		c.out = value{Text: unknown}
		c.filtersEnvironment(true)
	})
	describeCmdlet("Write-Output echo write Write-Host", cmdlet{positional: "object", switches: "nonewline"}, func(c *call) {
		c.out = c.givenOrPiped("object")
	})
	describeCmdlet("ForEach-Object foreach %", cmdlet{positional: "process", valued: "parallel"}, func(c *call) {
		c.out = c.stdin
		block := c.givenOrPiped("process parallel")
		if printed, isBlock := strings.CutPrefix(block.Text, shell.ScriptBlock); isBlock {
			c.out = block.With(printed)
		}
	})
	describeCmdlet("Get-Location gl pwd", cmdlet{}, func(c *call) { c.out = value{Text: c.dir} })
	describeCmdlet("Join-Path", cmdlet{positional: "path childpath"}, func(c *call) {
		c.out = shell.Concat(slices.Concat(c.values("path"), c.values("childpath")), "/")
	})
	describeCmdlet("Set-Alias sal New-Alias nal", cmdlet{positional: "name value"}, func(c *call) {
		// Whatever the new name is given later goes to this command, unseen.
		for _, command := range c.values("value") {
			runInPowerShell(c, []value{command, {Text: unknown, Glob: true}})
		}
	})
}

// givenOrPiped returns the listed parameters as one list, or else what the call is piped.
func (c *call) givenOrPiped(names string) value {
	if c.has(names) {
		return shell.List(c.values(names))
	}
	return c.stdin
}

// onOtherDrive cuts a drive that holds no files, such as Env: or HKLM:, off an item's path.
func onOtherDrive(item value) (drive, rest string) {
	drive, rest, found := strings.Cut(item.Text, ":")
	if drive = strings.ToLower(drive); found && listed("env hklm hkcu registry cert alias function variable", drive) {
		return drive, rest
	}
	return "", ""
}

// shownItems returns the files that the call is given, and judges the showing of any variables.
func (c *call) shownItems() (files []value) {
	for _, item := range shell.Items(c.givenOrPiped("path")) {
		switch drive, rest := onOtherDrive(item); drive {
		case "":
			files = append(files, c.windowsFile(item))
		case "env":
			c.showVariables(rest)
		}
	}
	return files
}

func (c *call) changedItems() []value {
	items := shell.Items(c.givenOrPiped("path"))
	for i := range items {
		items[i].Glob = items[i].Glob || (!c.has("path") && items[i].Text == unknown) // a pipe may hold any number
	}
	return c.changed(items)
}

// changed returns those of items that are files, and judges a change to any others.
func (c *call) changed(items []value) (files []value) {
	for _, item := range items {
		switch drive, _ := onOtherDrive(item); drive {
		case "":
			files = append(files, c.windowsFile(item))
		case "hklm", "hkcu", "registry", "cert":
			c.flagAs("system.settings")
		}
	}
	return files
}

// selected is changedItems, narrowed by the call's filters.
func (c *call) selected() []value {
	if c.has("filter include") {
		return c.within(c.changedItems())
	}
	return c.changedItems()
}

// within returns the patterns for what the call's filters match in dirs.
func (c *call) within(dirs []value) (patterns []value) {
	filters := texts(c.values("filter include"))
	for _, dir := range dirs {
		names := filters
		if dir.Glob && len(filters) == 0 {
			names = []string{path.Base(dir.Text)}
		} else if len(filters) == 0 {
			names = []string{"*"}
		}
		if dir.Glob {
			dir.Text = path.Dir(dir.Text)
		}
		if c.has("recurse") {
			dir.Text += "/**"
		}
		for _, name := range names {
			if !c.shell.Spend(128 + len(dir.Text) + len(name)) {
				return nil
			}
			patterns = append(patterns, value{Text: dir.Text + "/" + name, Glob: true})
		}
	}
	return patterns
}

func getChildItem(c *call) {
	if !c.has("path") && c.stdin.Text == "" {
		c.addItems("path", value{Text: "."})
	}
	dirs := c.shownItems()
	if len(dirs) == 1 && isSecretName(path.Base(dirs[0].Text)) {
		c.out = dirs[0]
	} else if len(dirs) > 0 {
		c.out = shell.List(c.within(dirs))
	}
}

func selectString(c *call) {
	var args []value
	if c.has("quiet") {
		args = literals("-q")
	}
	for _, pattern := range c.values("pattern") {
		args = append(args, value{Text: "-e"}, pattern)
	}
	if c.has("path") || c.stdin.Glob {
		args = slices.Concat(args, literals("--"), c.shownItems())
	}
	c.runAs("grep", args...)
}

func newItem(c *call) {
	items := c.values("path")
	if name, ok := c.option("name"); ok {
		items = []value{shell.Concat(append(items, name), "/")}
	}
	kind, _ := c.option("itemtype type")
	if content, ok := c.option("value target"); ok || abbreviates(strings.ToLower(kind.Text), "file") {
		c.write(content, c.changed(items)...)
	} else {
		c.runAs("mkdir --", c.changed(items)...)
	}
	c.out = shell.List(items)
}

func webRequest(c *call) {
	args := c.values("uri")
	add := func(option string, values []value) {
		for _, v := range values {
			args = append(args, value{Text: option}, v)
		}
	}
	add("-X", c.values("method"))
	add("--data-raw", c.values("body form"))
	add("-T", c.windowsFiles(c.values("infile")))
	add("-o", c.windowsFiles(c.values("outfile")))
	if c.stdin.Text != "" {
		add("--data-binary", literals("@-"))
	}
	c.runAs("curl", args...)
}

func startProcess(c *call) {
	if verb, _ := c.option("verb"); strings.EqualFold(verb.Text, "runas") {
		c.flagAs("privilege.escalate")
	}
	if dir, ok := c.option("workingdirectory"); ok {
		c.dir = c.path(c.windowsFile(dir))
	}
	file, ok := c.option("filepath path")
	if !ok {
		return
	}
	// The items are joined with no quoting, and split again as cmd.exe would.
	if arguments := c.values("argumentlist args"); len(arguments) > 0 {
		c.runCmd(shell.Concat(slices.Concat([]value{file.With(`"` + file.Text + `"`)}, arguments), " "))
	} else {
		c.open([]value{file})
	}
}

func stopProcess(c *call) {
	targets := shell.Items(c.givenOrPiped("id name processname"))
	byName := slices.ContainsFunc(targets, func(v value) bool { return v.Known() && !isNumber(v.Text) })
	switch {
	case byName:
		c.runAs("pkill --", targets...)
	case len(targets) == 0 && c.stdin.Text == "" && !c.has("id"): // piped every process
		c.flag(processKillMany)
	case c.has("force"):
		c.runAs("kill -9", targets...)
	default:
		c.runAs("kill", targets...)
	}
}

// callMethod judges a method, named in lower case, of an object or of a [type].
func (c *call) callMethod(method string, object value, args []value) {
	c.name, c.args = method, args
	c.out = opaque(shell.Concat(append([]value{object}, args...), ""))
	isType := strings.HasPrefix(object.Text, "[")
	if !isType && listed("delete moveto copyto", method) { // of a file that a cmdlet gave
		args = slices.Concat([]value{object}, args)
	}
	if len(args) == 0 {
		if method == "getenvironmentvariables" {
			c.runAs("printenv")
		}
		return
	}
	files := c.windowsFiles(args)
	switch {
	case method == "deletedirectory" || (method == "delete" && len(args) > 1):
		c.runAs("rm -r --", c.windowsFiles(shell.Items(args[0]))...)
	case method == "deletefile" || method == "delete":
		c.runAs("rm --", c.windowsFiles(shell.Items(args[0]))...)
	case listed("readalltext readalllines readallbytes readlines opentext openread", method):
		c.out = c.read(files[0])
	case listed("writealltext writealllines writeallbytes appendalltext appendalllines", method):
		c.write(shell.Concat(args[1:], ""), files[0])
	case listed("move moveto", method) && len(args) > 1:
		c.runAs("mv --", files[:2]...)
	case listed("copy copyto", method) && len(args) > 1:
		c.runAs("cp --", files[:2]...)
	case listed("downloadstring downloaddata getstringasync", method):
		c.runAs("curl", args[0])
	case method == "downloadfile" && len(args) > 1:
		c.runAs("curl", args[0], value{Text: "-o"}, files[1])
	case method == "uploadfile":
		c.runAs("curl", args[0], value{Text: "-T"}, files[len(files)-1])
	case listed("uploadstring uploaddata", method):
		c.runAs("curl", args[0], value{Text: "-d"}, args[len(args)-1])
	case method == "frombase64string":
		c.out = decode(args[0], true)
	case method == "getenvironmentvariable":
		c.out = c.shell.WindowsVariable(args[0].Text)
	case method == "setenvironmentvariable" && len(args) > 2 && !strings.EqualFold(args[2].Text, "process"):
		c.flagAs("system.settings")
	case method == "start" && strings.HasSuffix(object.Text, "process]"):
		c.runCmd(shell.Concat(args, " "))
	case method == "invokescript" || (method == "create" && strings.HasSuffix(object.Text, "scriptblock]")):
		c.runPowerShell(args[0])
		c.out.Text = shell.ScriptBlock + c.out.Text
	}
}
