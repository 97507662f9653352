package rules

import (
	"slices"
	"strings"
)

var (
	diskWrite = define(Rule{
		ID: "disk.write", Level: Critical,
		Reason:  "writes straight to a disk or to memory",
		Match:   []string{"dd if=a.iso of=/dev/mmcblk0", "cp a.img /dev/vda", "echo x | tee /dev/mapper/root"},
		NoMatch: []string{"dd if=/dev/urandom of=blob bs=1k count=1", "dd if=a of=/dev/null"},
	})
	diskRead = define(Rule{
		ID: "disk.read", Level: Warning,
		Reason:  "reads a raw disk, which gets round file permissions",
		Match:   []string{"dd if=/dev/sda of=disk.img"},
		NoMatch: []string{"head -c 16 /dev/urandom"},
	})
	diskFormat = define(Rule{
		ID: "disk.format", Level: Critical,
		Reason: "formats, repartitions or erases a disk",
		commands: []commandPattern{
			{"lvremove|vgremove|pvremove|pvcreate|lvreduce", "lvremove vg/data"},
			{"cryptsetup luksFormat|erase|luksErase|luksKillSlot|reencrypt", "cryptsetup --type luks2 luksFormat /dev/sdb1"},
			{"zpool destroy|create|labelclear", "zpool create tank mirror /dev/sdb /dev/sdc"},
			{"zfs destroy", "zfs destroy -r tank/data"},
			{"mdadm --create|-C|--zero-superblock", "mdadm --create /dev/md0 --level 1 --raid-devices 2 /dev/sdb /dev/sdc"},
			{"nvme format|sanitize", "nvme format /dev/nvme0n1 --ses 1"},
			{"hdparm --security-erase|--security-erase-enhanced|--trim-sector-ranges", "hdparm --user-master u --security-erase p /dev/sdb"},
			{"badblocks -w", "badblocks -wsv /dev/sdb"},
			{"wipefs -a|--all|-o|--offset", "wipefs -a /dev/sda"},
			{"diskutil erase*|zeroDisk|partitionDisk|secureErase", "diskutil eraseDisk APFS Data /dev/disk2"},
			{"grub-install|grub2-install", "grub-install /dev/sda"},
			{"format /dev/*", "format /dev/sdb"},
			{"dmsetup remove*", "dmsetup remove_all"},
			{"btrfs device delete|remove", "btrfs device remove /dev/sdb /data"},
		},
		Match:   []string{"mkfs.vfat /dev/sdc1", "sgdisk --zap-all /dev/sda"},
		NoMatch: []string{"mkfs.ext4 build/rootfs.img", "fdisk -l", "parted /dev/sda print"},
	})
)

func init() {
	describe("dd dcfldd", program{discloses: true, effect: dd})
	describe("mkfs mke2fs mkdosfs mkntfs mkswap blkdiscard fdisk sfdisk cfdisk gdisk sgdisk cgdisk parted gparted", program{effect: format})
}

func dd(c *call) {
	data, outputs := c.stdin, []value(nil)
	for _, arg := range c.operands {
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
		_, p := c.place(v, c.dir)
		return p.zone.disposable() && v.Known() && strings.ContainsAny(v.Text, "./")
	}
	isDevice := func(v value) bool { return within(c.path(v), "/dev") && !isImage(v) }
	if slices.ContainsFunc(c.operands, isDevice) || !slices.ContainsFunc(c.operands, isImage) {
		c.flag(diskFormat)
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
		return len(c.options) > 0 && !slices.ContainsFunc(c.options, func(o option) bool { return !listed(listing, o.name) })
	case c.name == "parted" && len(c.operands) > 1:
		const printing = "print p free all list devices unit s b kb kib mb mib gb gib tb tib %"
		return !slices.ContainsFunc(c.after(1), func(v value) bool { return !listed(printing, strings.ToLower(v.Text)) })
	}
	return c.has(listing)
}

// isDisk reports whether a name under /dev, with its leading slash, is storage or memory.
func isDisk(name string) bool {
	for _, prefix := range [...]string{
		"/sd", "/hd", "/vd", "/xvd", "/nvme", "/mmcblk", "/md", "/dm-", "/mapper/", "/disk", "/block/", "/loop", "/nbd", "/mtd",
		"/root", "/mem", "/kmem", "/port",
	} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

// deviceRule returns the rule against writing to a name under /dev.
func deviceRule(name string) *Rule {
	switch {
	case isDisk(name):
		return diskWrite
	case name == "/"+unknown || name == "/*":
		return writeSystem
	}
	return nil
}

// procRule returns the rule against writing to a name under /proc.
func procRule(name string) *Rule {
	switch {
	case name == "/sysrq-trigger":
		return powerOff
	case within(name, "/sys") || strings.HasSuffix(name, "/mem"):
		return writeSystem
	}
	return nil
}
