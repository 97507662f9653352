package catalogue

var (
	DiskWrite = &Rule{
		ID: "disk.write", Level: Critical,
		Reason:  "writes straight to a disk or to memory",
		Match:   []string{"dd if=a.iso of=/dev/mmcblk0", "cp a.img /dev/vda", "echo x | tee /dev/mapper/root"},
		NoMatch: []string{"dd if=/dev/urandom of=blob bs=1k count=1", "dd if=a of=/dev/null"},
	}
	DiskRead = &Rule{
		ID: "disk.read", Level: Warning,
		Reason:  "reads a raw disk, which gets round file permissions",
		Match:   []string{"dd if=/dev/sda of=disk.img"},
		NoMatch: []string{"head -c 16 /dev/urandom"},
	}
	DiskFormat = &Rule{
		ID: "disk.format", Level: Critical,
		Reason: "formats, repartitions or erases a disk",
		Commands: []Pattern{
			{"lvremove|vgremove|pvremove|pvcreate|lvreduce", "lvremove vg/data"},
			{
				"cryptsetup luksFormat|erase|luksErase|luksKillSlot|reencrypt",
				"cryptsetup --type luks2 luksFormat /dev/sdb1",
			},
			{"zpool destroy|create|labelclear", "zpool create tank mirror /dev/sdb /dev/sdc"},
			{"zfs destroy", "zfs destroy -r tank/data"},
			{"mdadm --create|-C|--zero-superblock", "mdadm --create /dev/md0 --level 1 --raid-devices 2 /dev/sdb /dev/sdc"},
			{"nvme format|sanitize", "nvme format /dev/nvme0n1 --ses 1"},
			{
				"hdparm --security-erase|--security-erase-enhanced|--trim-sector-ranges",
				"hdparm --user-master u --security-erase p /dev/sdb",
			},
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
	}
)
