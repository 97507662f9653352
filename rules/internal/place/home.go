package place

import (
	"maps"
	"strings"
)

// What tools keep in a home directory. The deepest entry above a path wins.
const (
	// cacheDirs hold nothing that their tool cannot fetch or build again.
	cacheDirs = `.cache .npm .pnpm-store .yarn/berry .yarn/cache .bun/install/cache .node-gyp .electron-gyp .deno/gen
		.nvm/.cache .local/share/pnpm/store .local/share/pnpm/.tools .nx .turbo
		.config/configstore/update-notifier-npm.json
		.expo/cache .expo/expo-go .expo/native-modules-cache .expo/schema-cache .expo/template-cache .expo/versions-cache
		.cargo/registry .cargo/git .cargo/.package-cache .cargo/.package-cache-mutate .cargo/.global-cache
		.cargo/.global-cache-journal .rustup/tmp .rustup/downloads go/pkg .config/go/telemetry
		.m2/repository .m2/wrapper .ivy2/cache .ivy2/jars .sbt/boot .konan .kotlin .android/cache .java/fonts
		.gradle/caches .gradle/daemon .gradle/wrapper .gradle/native .gradle/jdks .gradle/workers .gradle/notifications
		.gradle/.tmp .gradle/build-scan-data .gradle/kotlin-profile
		.nuget/packages .local/share/NuGet .dotnet/TelemetryStorageService .local/share/virtualenv .local/share/virtualenvs
		.conda/pkgs .local/share/jupyter/runtime .bundle/cache .gem/specs .composer/cache .pub-cache .hex/packages
		.cabal/packages .stack/pantry .stack/snapshots .stack/programs .stack/setup-exe-cache .stack/setup-exe-src
		.ccache .conan2/p .kube/cache .kube/http-cache .terraform.d/plugin-cache .terraform.d/checkpoint_cache
		.terraform.d/checkpoint_signature .nv`
	// stateDirs are written by their tools as they run, but also hold settings, histories, keys or installed programs.
	stateDirs = `.local/state .config/configstore .config/nextjs-nodejs .expo .rustup/settings.toml .gradle .ivy2 .java
		.templateengine .dotnet .local/share/uv/python .ipython .matplotlib .config/matplotlib .dart-tool .stack
		.docker/buildx .pki .local/share/pki .lesshst .viminfo .wget-hsts`
	// keptDirs are the person's own, even if the home directory is the workspace.
	keptDirs = `.config .local bin .dotnet/tools .gradle/init.d .gradle/init.gradle .gradle/init.gradle.kts`
	// keyDirs hold keys that nobody can issue again, as a service can a token.
	keyDirs = `.ssh .gnupg .gnupg/private-keys-v1.d .password-store .local/share/keyrings .local/share/kwalletd
		.config/sops .config/sops/age .bitcoin .bitcoin/wallets .ethereum .ethereum/keystore .electrum .electrum/wallets`
)

// The snaps and flatpaks that keep logins or mail, each in a layout of its own.
const (
	privateSnaps = `firefox chromium brave opera vivaldi thunderbird mailspring bitwarden 1password keepassxc`

	privateFlatpaks = `org.mozilla.firefox org.mozilla.Thunderbird org.mozilla.thunderbird eu.betterbird.Betterbird
		io.gitlab.librewolf-community app.zen_browser.zen one.ablaze.floorp net.waterfox.waterfox
		org.torproject.torbrowser-launcher org.chromium.Chromium io.github.ungoogled_software.ungoogled_chromium
		com.google.Chrome com.google.ChromeDev com.brave.Browser com.microsoft.Edge com.opera.Opera
		com.vivaldi.Vivaldi org.gnome.Epiphany org.gnome.Evolution org.gnome.Geary com.getmailspring.Mailspring
		com.bitwarden.desktop com.onepassword.OnePassword org.keepassxc.KeePassXC`
)

// addPackagedHomes gives each snap and flatpak under home the protections of anyHome.
// Such a program has a home directory of its own: ~/snap/NAME/REVISION, or ~/.var/app/ID.
func addPackagedHomes(home, anyHome *node) {
	snaps := home.at("snap")
	snaps.others = &node{others: anyHome}
	for name := range strings.FieldsSeq(privateSnaps) {
		*snaps.at(name) = node{others: anyHome, protection: PackagedProfile}
	}

	inFlatpak := maps.Clone(anyHome.children)
	inFlatpak["config"], inFlatpak["data"] = anyHome.at(".config"), anyHome.at(".local/share")
	flatpaks := home.at(".var/app")
	flatpaks.others = &node{children: inFlatpak}
	for id := range strings.FieldsSeq(privateFlatpaks) {
		*flatpaks.at(id) = node{children: maps.Clone(inFlatpak), protection: PackagedProfile}
	}
}
