package main

import "runtime/debug"

// upcoming is the release that this source leads to.
const upcoming = "0.1.0"

// version is set by scripts/release.
var version string

// buildVersion names a release, or else the commit that Go recorded, as in 0.1.0-dev+5f0c1e9a77b2.
func buildVersion() string {
	if version != "" {
		return version
	}
	var settings []debug.BuildSetting
	if info, ok := debug.ReadBuildInfo(); ok {
		settings = info.Settings
	}
	return developmentVersion(settings)
}

func developmentVersion(settings []debug.BuildSetting) string {
	var commit, dirty string
	for _, setting := range settings {
		switch {
		case setting.Key == "vcs.revision":
			commit = "+" + setting.Value[:min(len(setting.Value), 12)]
		case setting.Key == "vcs.modified" && setting.Value == "true" && commit != "":
			dirty = ".dirty"
		}
	}
	return upcoming + "-dev" + commit + dirty
}
