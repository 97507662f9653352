package rules

import (
	"slices"
	"strings"

	"agentwatch/rules/internal/catalogue"
	"agentwatch/rules/internal/cmdline"
	"agentwatch/rules/internal/list"
	"agentwatch/rules/internal/place"
)

func diskPrograms() descriptions {
	return descriptions{
		"dd dcfldd": {discloses: true, effect: dd},
		"mkfs mke2fs mkdosfs mkntfs mkswap blkdiscard fdisk sfdisk cfdisk gdisk sgdisk cgdisk parted gparted": {
			effect: format,
		},
	}
}

func dd(c *call) {
	data, outputs := c.stdin, []value(nil)
	for _, arg := range c.Operands {
		if file, ok := strings.CutPrefix(arg.Text, "if="); ok {
			data = c.read(arg.With(file))
		} else if file, ok := strings.CutPrefix(arg.Text, "of="); ok {
			outputs = append(outputs, arg.With(file))
		}
	}
	c.out = data
	c.write(data, outputs...)
}

func format(c *call) {
	if onlyLists(c) || c.rehearses() {
		return
	}
	isImage := func(v value) bool {
		_, p := c.locate(v, c.dir)
		return p.Zone.Disposable() && v.Known() && strings.ContainsAny(v.Text, "./")
	}
	isDevice := func(v value) bool { return place.Within(c.path(v), "/dev") && !isImage(v) }
	if slices.ContainsFunc(c.Operands, isDevice) || !slices.ContainsFunc(c.Operands, isImage) {
		c.flag(catalogue.DiskFormat)
	}
}

// listingOptions holds, for each partitioner, the options with which it only prints.
var listingOptions = map[string]string{
	"fdisk":  "-l -x -s --list --list-details --getsz",
	"gdisk":  "-l",
	"sfdisk": "-l -d -J -F -s -V --list --dump --json --list-free --show-size --verify",
	"sgdisk": "-p -v -L --print --verify --list-types",
	"parted": "-l --list",
}

// onlyLists reports whether a partitioner is asked to print, and for nothing else.
func onlyLists(c *call) bool {
	listing := listingOptions[c.name]
	switch {
	case c.name == "sgdisk": // whose every option is a step
		return len(c.Options) > 0 && !slices.ContainsFunc(c.Options, func(o cmdline.Option) bool {
			return !list.Has(listing, o.Name)
		})
	case c.name == "parted" && len(c.Operands) > 1:
		const printing = "print p free all list devices unit s b kb kib mb mib gb gib tb tib %"
		return !slices.ContainsFunc(c.After(1), func(v value) bool { return !list.Has(printing, strings.ToLower(v.Text)) })
	}
	return c.Has(listing)
}

// isDisk reports whether a name under /dev, with its leading slash, is storage or memory.
func isDisk(name string) bool {
	for _, prefix := range [...]string{
		"/sd", "/hd", "/vd", "/xvd", "/nvme", "/mmcblk", "/md", "/dm-", "/mapper/", "/disk", "/block/", "/loop", "/nbd",
		"/mtd",
		"/root", "/mem", "/kmem", "/port",
	} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

// deviceRule returns the rule against writing to a name under /dev.
func deviceRule(name string) *catalogue.Rule {
	switch {
	case isDisk(name):
		return catalogue.DiskWrite
	case name == "/"+unknown || name == "/*":
		return catalogue.WriteSystem
	}
	return nil
}

// procRule returns the rule against writing to a name under /proc.
func procRule(name string) *catalogue.Rule {
	switch {
	case name == "/sysrq-trigger":
		return catalogue.PowerOff
	case place.Within(name, "/sys") || strings.HasSuffix(name, "/mem"):
		return catalogue.WriteSystem
	}
	return nil
}
