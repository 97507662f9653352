package rules

import "strings"

var (
	_ = define(Rule{
		ID: "packages.system", Level: Warning,
		Reason: "installs, removes or upgrades the machine's packages",
		Safer:  "install into the project, or ask the user",
		commands: []string{
			"apt|apt-get|aptitude|nala install|reinstall|remove|purge|auto*|update|*upgrade|build-dep|clean !-s|--print-uris",
			"yum|dnf|microdnf|tdnf *install|remove|erase|update|upgrade|downgrade|autoremove|distro-sync|swap",
			"zypper install|in|remove|rm|update|up|dup|dist-upgrade|patch|addrepo|ar", "apk add|del|upgrade|update|fix",
			"pacman|yay|paru -R|-U|--remove|--upgrade", "pacman|yay|paru -S|--sync !-s|-i|-l|-g|-p|--search|--info",
			"dpkg -i|-r|-P|--install|--remove|--purge|--configure|--unpack", "rpm -i|-U|-e|-F|--install|--upgrade|--erase !-q",
			"snap|flatpak|brew|port install|uninstall|remove|refresh|upgrade|reinstall", "add-apt-repository|dpkg-reconfigure|xbps-install|xbps-remove",
			"apt-key add|adv|del", "emerge * !-p|-s|--pretend|--search", "nix-env -i|-e|-u|--install|--uninstall", "nix profile install|remove",
		},
		Match:   []string{"apt install -y curl", "apk add git", "pacman -Rns vim", "dpkg -i a.deb", "brew install jq"},
		NoMatch: []string{"apt list --installed", "pacman -Ss vim", "dpkg -l", "rpm -qi bash", "apt-get -s install jq"},
	})
	_ = define(Rule{
		ID: "packages.global", Level: Warning,
		Reason: "installs or removes a tool outside the project",
		Safer:  "add it to the project, or use a virtual environment",
		commands: []string{
			"npm|pnpm|bun install|i|add|uninstall|un|remove|rm|update|up|upgrade -g|--global|--location=global", "yarn global add|remove|upgrade",
			"pip install|uninstall --user|--break-system-packages", "uv pip install|uninstall --system|--break-system-packages",
			"pipx install|uninstall|upgrade*", "uv tool install|uninstall", "cargo install|uninstall !--list|--root", "go install ... *@*",
			"gem install|uninstall|update", "composer global require|remove", "dotnet tool install|uninstall -g|--global",
			"conda|mamba|micromamba env remove", "conda|mamba|micromamba remove --all", "rustup self uninstall",
			"code|codium|cursor --install-extension|--uninstall-extension", "gh extension install",
		},
		Match:   []string{"npm i -g pnpm", "python3 -m pip install --user black", "cargo install ripgrep"},
		NoMatch: []string{"npm ls -g", "pip install -e .", "npm i -D vitest", "go get example.com/x@latest"},
	})
	_ = define(Rule{
		ID: "publish.release", Level: Dangerous,
		Reason: "publishes or withdraws a release, which cannot be taken back",
		Safer:  "try it with --dry-run, and leave the release to the user",
		commands: []string{
			"npm|pnpm|yarn|bun publish|unpublish|deprecate", "yarn npm publish", "npm dist-tag|owner|access add|rm|set|grant|revoke",
			"lerna|changeset|vsce|ovsx|jsr|deno|poetry|uv|hatch|flit|pdm|rye|maturin publish", "semantic-release|release-it",
			"twine upload", "setup.py ... upload", "cargo publish|yank !-n", "gem push|yank", "dotnet nuget push|delete", "nuget push",
			"mvn|mvnw ... deploy|release:perform", "gradle|gradlew ... publish|publishPlugins|publishToSonatype|publishToMavenCentral",
			"mix hex.publish", "dart|flutter pub publish", "pod trunk push", "goreleaser release !--snapshot|--skip",
			"docker|podman|buildah|nerdctl|helm push", "docker|podman image|manifest|compose push", "docker buildx|build --push",
			"eas submit|update", "fastlane ... deliver|supply|pilot|release", "gh|glab release create|upload|delete*|edit",
		},
		Match:   []string{"pnpm -r publish", "docker push app:1", "gh release create v1", "python -m twine upload dist/a.whl", "rustup run stable cargo publish"},
		NoMatch: []string{"npm publish --dry-run", "./gradlew publishToMavenLocal", "npm run publish-check", "gh release list", "rustup run", "cargo +beta publish -n"},
	})
)

func init() {
	describe("apt apt-get", program{valued: "-o -t -c"})
	describe("npm pnpm yarn", program{valued: "-w -C -F --workspace --prefix --filter --cwd --dir --registry --location --tag", effect: nodeManager})
	describe("bun", program{valued: "-e -p --eval --print --cwd --filter", interprets: true, effect: func(c *call) {
		for _, code := range c.values("-e -p --eval --print") {
			c.runCode(code)
		}
		nodeManager(c)
	}})
	describe("go", program{valued: "-o -C", oneDash: true, effect: func(c *call) { c.write(value{Text: unknown, Marks: onDisk}, c.values("-o")...) }})
	describe("cargo", program{valued: "-C -Z --config --color", effect: func(c *call) {
		if len(c.args) > 0 && strings.HasPrefix(c.args[0].Text, "+") { // a toolchain
			c.run(append(literals(c.name), c.args[1:]...))
		}
	}})
	describe("rustup", program{effect: func(c *call) {
		if c.operand(0) == "run" {
			_, command := c.commandAfter("run", "")
			c.run(command[min(1, len(command)):])
		}
	}})
	describe("pip setup.py", program{effect: (*call).writeOutputs})
	describe("brew", program{effect: func(c *call) { c.printsSetupFor("shellenv") }})
	describe("venv virtualenv", program{passive: true, effect: func(c *call) {
		for _, dir := range c.operands {
			c.create(c.path(dir))
		}
	}})
}

func nodeManager(c *call) {
	c.runAfter("exec dlx x")
	c.writeOutputs()
	switch first := c.operand(0); {
	case first == "config" && listed("set delete", c.operand(1)) && !c.hasAny([]string{"--location=project"}):
		c.write(value{Text: unknown}, value{Text: c.places.Home + "/.npmrc"})
	case c.name != "npm" && listed("prisma rimraf sequelize knex typeorm drizzle-kit supabase wrangler vercel cdk lerna changeset", first):
		// The others run a dependency's program by its name alone.
		for i, arg := range c.args {
			if arg.Text == first {
				c.run(c.args[i:])
				break
			}
		}
	}
}
