package catalogue

var (
	PowerOff = &Rule{
		ID: "power.off", Level: Critical,
		Reason: "shuts down, restarts or suspends the machine",
		Commands: []Pattern{
			{"reboot|halt|poweroff|kexec|pm-suspend|pm-hibernate", "reboot -f"},
			{"shutdown !-c|--show", "/sbin/shutdown -r +5"},
			{"init|telinit 0|1|2|3|4|5|6|s", "init 6"},
			{
				"systemctl|loginctl reboot|poweroff|halt|kexec|soft-reboot|suspend|suspend-then-hibernate|hibernate|" +
					"hybrid-sleep|rescue|emergency|isolate",
				"systemctl suspend",
			},
			{"systemctl start reboot.target|poweroff.target|halt.target", "systemctl start reboot.target"},
			{
				"busctl|gdbus|dbus-send|qdbus ... PowerOff|Reboot|Halt|Suspend|Hibernate|*.PowerOff|*.Reboot|*.Halt|" +
					"*.Suspend|*.Hibernate",
				"busctl call org.freedesktop.login1 /org/freedesktop/login1 org.freedesktop.login1.Manager PowerOff " +
					"b false",
			},
		},
		Match:   []string{"echo b > /proc/sysrq-trigger"},
		NoMatch: []string{"python3 reboot.py", "./init", "terraform init"},
	}
	SystemService = &Rule{
		ID: "system.service", Level: Warning,
		Reason: "starts, stops or reconfigures a service",
		Commands: []Pattern{
			{
				"systemctl start|stop|*restart|reload|kill|enable|reenable|disable|mask|unmask|edit|link|revert|" +
					"daemon-re*|set-*",
				"systemctl --user disable --now app",
			},
			{"service|rc-service|invoke-rc.d * start|stop|restart|*reload", "service docker stop"},
			{"update-rc.d|chkconfig * *", "update-rc.d nginx defaults"},
			{"rc-update add|del|delete", "rc-update add nginx default"},
			{"supervisorctl stop|restart|shutdown", "supervisorctl -c supervisord.conf restart all"},
			{"brew services start|stop|restart", "brew services restart postgresql@16"},
			{"nginx -s", "nginx -s reload"},
			{"apachectl|apache2ctl stop|restart|graceful*", "apachectl -k graceful"},
			{"pg_ctlcluster ... stop|restart", "pg_ctlcluster 16 main restart"},
			{"pm2 kill|startup", "pm2 kill"},
			{"loginctl terminate-*|kill-*|enable-linger", "loginctl enable-linger dev"},
		},
		NoMatch: []string{"systemctl is-active nginx", "service nginx status", "nginx -t"},
	}
	SystemFirewall = &Rule{
		ID: "system.firewall", Level: Dangerous,
		Reason: "changes the firewall or the network's set-up",
		Commands: []Pattern{
			{
				"iptables|ip6tables|iptables-nft|iptables-legacy|ebtables|arptables !-L|-S|-C|-V|-h|--list|" +
					"--list-rules|--check",
				"iptables -A INPUT -j DROP",
			},
			{"iptables-restore|ip6tables-restore", "iptables-restore < rules.v4"},
			{"nft add*|delete*|flush*|insert*|replace*|create*|destroy*", "nft 'add rule inet filter input drop'"},
			{"nft -f|--file", "nft -f rules.nft"},
			{"ufw !status|show|version|app|help", "ufw allow from 10.0.0.0/8 to any app OpenSSH"},
			{"ipfw !list|show", "ipfw -q flush"},
			{"pfctl -d|-e|-f|-F", "pfctl -f pf.conf"},
			{
				"firewall-cmd --add-*|--remove-*|--set-*|--change-*|--new-*|--delete-*|--panic-*|--reload|" +
					"--complete-reload|--runtime-to-permanent|--reset-to-defaults|--passthrough",
				"firewall-cmd --permanent --add-port=8080/tcp",
			},
			{"ip * add|del|delete|set|flush|change|replace", "ip link set eth0 down"},
			{"ifconfig * *", "ifconfig eth0 down"},
			{"ifdown", "ifdown eth0"},
			{"route add|del", "route del default gw 10.0.0.1"},
			{"tc * add|del|delete|change|replace", "tc qdisc add dev eth0 root netem delay 100ms"},
			{"nmcli ... down|off|delete|modify|disconnect", "nmcli connection down home"},
		},
		Match:   []string{"nft flush ruleset"},
		NoMatch: []string{"iptables -nvL", "ufw status verbose", "ip addr show"},
	}
	SystemMount = &Rule{
		ID: "system.mount", Level: Dangerous,
		Reason: "mounts, unmounts or alters a file system or swap",
		Commands: []Pattern{
			{"mount *", "mount -o remount,rw /"},
			{"mount -a|--all", "mount -a"},
			{"umount|swapoff", "umount -l /data"},
			{"swapon *", "swapon /swapfile"},
			{"swapon -a|--all", "swapon -a"},
			{"losetup * !-l|-j|--list|--associated", "losetup -fP disk.img"},
			{"fsck|e2fsck|xfs_repair ... /dev/* !-n|-N", "e2fsck -fy /dev/sdb1"},
			{"resize2fs ... /dev/* !-P", "resize2fs /dev/vg/data 20G"},
			{"tune2fs ... /dev/* !-l", "tune2fs -m 1 /dev/sdb1"},
		},
		NoMatch: []string{"mount | grep proj", "mount -t ext4", "swapon --show"},
	}
	SystemSettings = &Rule{
		ID: "system.settings", Level: Dangerous,
		Reason: "changes a setting of the kernel, the desktop or the whole machine",
		Commands: []Pattern{
			{"sysctl ... *=*", "sysctl -w vm.swappiness=0"},
			{"sysctl -p|--load|--system", "sysctl --system"},
			{"insmod|rmmod", "rmmod e1000"},
			{"modprobe * !-c|--show-depends|--showconfig", "modprobe -r kvm_intel"},
			{"setenforce|aa-disable|aa-teardown", "setenforce 0"},
			{"auditctl -e|-D", "auditctl -e 0"},
			{"hostnamectl|timedatectl|localectl set-*", "timedatectl set-timezone UTC"},
			{"hostnamectl hostname *", "hostnamectl hostname build-1"},
			{"date -s|--set", "date -s '2020-01-01 00:00'"},
			{"hwclock -w|-s|--systohc|--hctosys|--set", "hwclock --systohc"},
			{"gsettings set|reset*", "gsettings set org.gnome.desktop.screensaver lock-enabled false"},
			{"dconf write|reset|load", "dconf reset -f /org/gnome/"},
			{"xdg-settings set", "xdg-settings set default-web-browser firefox.desktop"},
			{"xdg-mime default", "xdg-mime default code.desktop text/plain"},
			{
				"update-alternatives --set|--install|--config|--remove|--remove-all|--auto",
				"update-alternatives --set editor /usr/bin/vim.basic",
			},
			{"update-grub|update-initramfs|update-ca-certificates", "update-initramfs -u"},
			{"mkcert -install|--install|-uninstall|--uninstall", "mkcert -install"},
		},
		NoMatch: []string{"sysctl vm.swappiness", "date -Iseconds", "lsmod"},
	}
)
