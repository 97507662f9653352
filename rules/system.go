package rules

var (
	powerOff = define(Rule{
		ID: "power.off", Level: Critical,
		Reason: "shuts down, restarts or suspends the machine",
		commands: []string{
			"reboot|halt|poweroff|kexec|pm-suspend|pm-hibernate", "shutdown !-c|--show", "init|telinit 0|1|2|3|4|5|6|s",
			"systemctl|loginctl reboot|poweroff|halt|kexec|soft-reboot|suspend*|hibernate|hybrid-sleep|rescue|emergency|isolate",
			"busctl|gdbus|dbus-send|qdbus ... *PowerOff|*Reboot|*Halt|*Suspend|*Hibernate !CanPowerOff|CanReboot|CanSuspend|CanHibernate",
			"systemctl start reboot.target|poweroff.target|halt.target",
		},
		Match:   []string{"/sbin/shutdown -r +5", "systemctl suspend", "echo b > /proc/sysrq-trigger"},
		NoMatch: []string{"python3 reboot.py", "./init", "terraform init"},
	})
	_ = define(Rule{
		ID: "system.service", Level: Warning,
		Reason: "starts, stops or reconfigures a service",
		commands: []string{
			"systemctl start|stop|*restart|reload|kill|enable|reenable|disable|mask|unmask|edit|link|revert|daemon-re*|set-*",
			"service|rc-service|invoke-rc.d * start|stop|restart|*reload", "update-rc.d|rc-update|chkconfig *",
			"supervisorctl stop|restart|shutdown", "brew services start|stop|restart", "nginx -s", "apachectl|apache2ctl stop|restart|graceful",
			"pg_ctlcluster ... stop|restart", "pm2 kill|startup", "loginctl terminate-*|kill-*|enable-linger",
		},
		Match:   []string{"systemctl --user disable --now app", "service docker stop"},
		NoMatch: []string{"systemctl is-active nginx", "service nginx status", "nginx -t"},
	})
	_ = define(Rule{
		ID: "system.firewall", Level: Dangerous,
		Reason: "changes the firewall or the network's set-up",
		commands: []string{
			"iptables|ip6tables|iptables-nft|iptables-legacy|ebtables|arptables !-L|-S|-C|--list|--list-rules|--check|-V",
			"iptables-restore|ip6tables-restore", "nft add|delete|flush|insert|replace|create|destroy", "nft -f",
			"ufw * !status|show|version|app", "ipfw * !list|show", "pfctl -d|-e|-f|-F",
			"firewall-cmd !--state|--list-all|--list-all-zones|--list-ports|--list-services|--get-active-zones|--get-zones|--get-default-zone|--query-port",
			"ip * add|del|delete|set|flush|change|replace", "ifconfig * *", "ifdown *", "route add|del", "tc * add|del|change|replace",
			"nmcli ... down|off|delete|modify|disconnect",
		},
		Match:   []string{"iptables -A INPUT -j DROP", "nft flush ruleset", "ip link set eth0 down"},
		NoMatch: []string{"iptables -nvL", "ufw status verbose", "ip addr show"},
	})
	_ = define(Rule{
		ID: "system.mount", Level: Dangerous,
		Reason: "mounts, unmounts or alters a file system or swap",
		commands: []string{
			"mount *", "mount -a|--all", "umount|swapoff", "swapon *", "swapon -a|--all", "losetup * !-l|-j",
			"fsck|e2fsck|xfs_repair|resize2fs|tune2fs ... /dev/* !-n|-l|-N",
		},
		Match:   []string{"mount -o remount,rw /", "umount -l /data"},
		NoMatch: []string{"mount | grep proj", "mount -t ext4", "swapon --show"},
	})
	_ = define(Rule{
		ID: "system.settings", Level: Dangerous,
		Reason: "changes a setting of the kernel, the desktop or the whole machine",
		commands: []string{
			"sysctl ... *=*", "sysctl -p|--load|--system", "insmod|rmmod", "modprobe * !-n|-c|--show-depends", "setenforce|aa-disable|aa-teardown",
			"auditctl -e|-D", "hostnamectl|timedatectl|localectl set-*", "date -s|--set", "hwclock -w|--systohc|--set",
			"gsettings set|reset*", "dconf write|reset|load", "xdg-settings set", "xdg-mime default",
			"update-alternatives --set|--install|--config|--remove", "update-grub|update-initramfs|update-ca-certificates", "mkcert -install",
		},
		Match:   []string{"sysctl -w vm.swappiness=0", "setenforce 0", "rmmod e1000"},
		NoMatch: []string{"sysctl vm.swappiness", "date -Iseconds", "lsmod"},
	})
)

func init() {
	describe("systemctl", program{valued: "-H -M -t -p -s -n -o --host --machine --type --property --signal --state", effect: func(c *call) {
		if listed("stop kill disable mask restart", c.operand(0)) && namesMonitor(c.operands) {
			c.flag(tamperMonitor)
		}
	}})
	describe("mount", program{valued: "-t -o --types --options"})
	describe("date", program{valued: "-d -I -r -s -f --date"})
	describe("ip mkcert", program{oneDash: true})
}
