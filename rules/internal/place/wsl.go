package place

import (
	"maps"
	"path"
	"strings"
)

// windowsUsers holds the home directories of Windows, as WSL mounts them.
const windowsUsers = "/mnt/c/Users"

// addWindowsDrives makes Windows's own directories vital, and protects its homes as anyHome is.
func (t *Tree) addWindowsDrives(anyHome *node) {
	t.root.at(windowsUsers).others = windowsHome(anyHome)
	t.Vital = append(t.Vital, "/mnt/c", windowsUsers, "/mnt/c/Windows", "/mnt/c/Windows/System32",
		"/mnt/c/Program Files", "/mnt/c/Program Files (x86)", "/mnt/c/ProgramData")
}

// windowsProfiles are where browsers, mail clients and Windows itself keep logins, below AppData.
const windowsProfiles = `Local/Google/Chrome Local/Chromium Local/Microsoft/Edge Local/BraveSoftware Local/Vivaldi
	Roaming/Mozilla/Firefox Roaming/librewolf Roaming/Thunderbird
	Local/Microsoft/Credentials Roaming/Microsoft/Credentials Roaming/Microsoft/Protect`

// windowsHome returns anyHome with AppData, whose Roaming holds what ~/.config does.
func windowsHome(anyHome *node) *node {
	home := &node{children: maps.Clone(anyHome.children)}
	roaming := home.at("AppData/Roaming")
	roaming.children = maps.Clone(anyHome.at(".config").children)
	roaming.children["GitHub CLI"] = anyHome.at(".config/gh")
	for dir := range strings.FieldsSeq(windowsProfiles) {
		*home.at("AppData/" + dir) = node{protection: PackagedProfile}
	}
	return home
}

// IsAnyHome reports whether dir is some user's home, on Linux or on Windows.
func IsAnyHome(dir string) bool {
	return path.Dir(dir) == "/home" || strings.EqualFold(path.Dir(dir), windowsUsers)
}
