package rules

import (
	"slices"
	"strings"
)

var (
	_ = define(Rule{
		ID: "packages.system", Level: Warning,
		Reason: "installs, removes or upgrades the machine's packages",
		Safer:  "install into the project, or ask the user",
		commands: []commandPattern{
			{"apt|apt-get|aptitude|nala install|reinstall|remove|purge|auto*|update|*upgrade|build-dep|clean", "apt install -y curl"},
			{"yum|dnf|microdnf|tdnf *install|remove|erase|update|upgrade|downgrade|autoremove|distro-sync|swap", "dnf --enablerepo epel install -y jq"},
			{"yum|dnf group|module install|remove|upgrade", "dnf group install 'Development Tools'"},
			{"zypper install|in|remove|rm|update|up|dup|dist-upgrade|patch|addrepo|ar", "zypper -n in jq"},
			{"apk add|del|upgrade|update|fix", "apk add git"},
			{"pacman|yay|paru -R|-U|--remove|--upgrade", "pacman -Rns vim"},
			{"pacman|yay|paru -S|--sync !-s|-i|-l|-g|--search|--info|--list|--groups", "pacman -Syu --noconfirm"},
			{"dpkg -i|-r|-P|--install|--remove|--purge|--configure|--unpack", "dpkg -i a.deb"},
			{"rpm -i|-U|-e|-F|--install|--upgrade|--erase|--freshen !-q|--query", "rpm -Uvh a.rpm"},
			{"snap|flatpak|brew|port install|uninstall|remove|refresh|upgrade|reinstall", "brew install jq"},
			{"add-apt-repository|apt-add-repository|dpkg-reconfigure|xbps-install|xbps-remove !-L|--list", "add-apt-repository -y ppa:deadsnakes/ppa"},
			{"apt-key add|adv|del", "apt-key add repo.gpg"},
			{"emerge * !-s|-S|--search|--searchdesc|--info", "emerge --ask app-misc/jq"},
			{"nix-env -i|-e|-u|--install|--uninstall|--upgrade", "nix-env -iA nixpkgs.jq"},
			{"nix profile add|install|remove|upgrade", "nix profile install nixpkgs#jq"},
		},
		NoMatch: []string{"apt list --installed", "pacman -Ss vim", "dpkg -l", "rpm -qi bash", "apt-get -s install jq"},
	})
	_ = define(Rule{
		ID: "packages.global", Level: Warning,
		Reason: "installs or removes a tool outside the project",
		Safer:  "add it to the project, or use a virtual environment",
		commands: []commandPattern{
			{"npm|pnpm|bun install|i|add|uninstall|un|remove|rm|update|up|upgrade -g|--global", "npm i -g pnpm"},
			{"npm install|i|add|uninstall|un|remove|rm|update|up|upgrade --location=global", "npm install --location global typescript"},
			{"yarn global add|remove|upgrade", "yarn global add serve"},
			{"pip install|uninstall --user|--break-system-packages", "python3 -m pip install --user black"},
			{"uv pip install|uninstall --system|--break-system-packages", "uv pip install --system ruff"},
			{"pipx install|uninstall*|upgrade*", "pipx install poetry"},
			{"uv tool install|uninstall|upgrade", "uv tool install ruff"},
			{"cargo install|uninstall !--list|--root", "cargo install ripgrep"},
			{"go install ... *@*", "go install golang.org/x/tools/gopls@latest"},
			{"gem install|uninstall|update", "gem install bundler"},
			{"composer global require|remove|update", "composer global require laravel/installer"},
			{"dotnet tool install|uninstall|update -g|--global", "dotnet tool install -g dotnet-ef"},
			{"conda|mamba|micromamba env remove", "conda env remove -n ml"},
			{"conda|mamba|micromamba remove --all", "conda remove -n ml --all"},
			{"rustup self uninstall", "rustup self uninstall -y"},
			{"code|codium|cursor --install-extension|--uninstall-extension", "code --install-extension golang.go"},
			{"gh extension|ext install", "gh extension install a/gh-dash"},
		},
		NoMatch: []string{"npm ls -g", "pip install -e .", "npm i -D vitest", "go get example.com/x@latest"},
	})
	_ = define(Rule{
		ID: "publish.release", Level: Dangerous,
		Reason: "publishes or withdraws a release, which cannot be taken back",
		Safer:  "try it with --dry-run, and leave the release to the user",
		commands: []commandPattern{
			{"npm|pnpm|yarn|bun publish|unpublish|deprecate", "pnpm -r publish"},
			{"yarn npm|workspace|workspaces ... publish", "yarn workspace ui npm publish"},
			{"npm dist-tag|dist-tags|owner|access add|rm|set|grant|revoke", "npm dist-tag add ui@2.0.0 latest"},
			{"lerna|changeset|vsce|ovsx|jsr|deno|poetry|uv|hatch|flit|pdm|rye|maturin publish", "poetry publish --build"},
			{"semantic-release|release-it", "npx semantic-release --no-ci"},
			{"twine|maturin upload", "python -m twine upload dist/a.whl"},
			{"setup.py ... upload", "python setup.py sdist upload"},
			{"cargo publish|yank", "cargo publish -p parser"},
			{"gem push|yank", "gem push pkg/a-1.0.0.gem"},
			{"dotnet nuget push|delete", "dotnet nuget push a.1.0.0.nupkg --source nuget.org"},
			{"nuget push|delete", "nuget push a.1.0.0.nupkg -Source nuget.org"},
			{"mvn|mvnw ... deploy|deploy:deploy*|release:perform", "./mvnw -B clean deploy"},
			{"gradle|gradlew ... publish*|*:publish*!*MavenLocal", "./gradlew :core:publishToSonatype"},
			{"mix hex.publish", "mix hex.publish --yes"},
			{"dart|flutter pub publish", "dart pub publish --force"},
			{"pod trunk push", "pod trunk push A.podspec"},
			{"goreleaser release !--snapshot|--skip-publish !--skip=*publish*", "goreleaser release --clean --skip validate"},
			{"docker|podman|buildah|nerdctl|helm push", "docker push app:1"},
			{"docker|podman image|manifest|compose push", "docker compose -f prod.yml push"},
			{"docker buildx|build --push", "docker buildx build --platform linux/amd64 -t a/app:1 --push ."},
			{"eas submit|update", "eas submit -p ios --latest"},
			{"fastlane ... deliver|supply|pilot|release", "bundle exec fastlane ios release"},
			{"gh|glab release create|upload|delete*|edit", "gh release create v1"},
		},
		Match:   []string{"rustup run stable cargo publish"},
		NoMatch: []string{"npm publish --dry-run", "./gradlew publishToMavenLocal", "npm run publish-check", "gh release list", "rustup run", "cargo +beta publish -n"},
	})
)

func init() {
	describe("apt apt-get aptitude", program{valued: "-o -t -c -a --option --target-release --config-file"})
	describe("dpkg", program{valued: "--root --admindir --instdir --log --status-fd --ignore-depends --path-exclude --path-include", ordered: true})
	describe("just", program{valued: "-f -d --justfile --working-directory --shell --dotenv-path", ordered: true})
	describe("gradle gradlew", program{valued: "-x -p -P -D --exclude-task --project-dir --task --tests"})
	describe("goreleaser", program{valued: "-f --config --skip"})
	const nodeOptions = "-C --workspace --prefix --cwd --dir --registry --location --tag --otp --access --loglevel --userconfig --cache"
	describe("npm", program{valued: nodeOptions + " -w", effect: nodeManager})
	describe("pnpm yarn", program{valued: nodeOptions + " -F --filter --publish-branch --new-version --message", effect: nodeManager})
	describe("bun", program{valued: "-e -p --eval --print --cwd --filter", interprets: true, effect: func(c *call) {
		for _, code := range c.values("-e -p --eval --print") {
			c.runCode(code)
		}
		nodeManager(c)
	}})
	describe("go", program{valued: "-o -C", oneDash: true, effect: func(c *call) { c.write(value{Text: unknown, Marks: onDisk}, c.values("-o")...) }})
	describe("cargo", program{
		valued: "-C -Z -p -F -j --config --color --root --package --features --registry --token --manifest-path --version",
		effect: cargo,
	})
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

func cargo(c *call) {
	switch {
	case len(c.args) > 0 && strings.HasPrefix(c.args[0].Text, "+"): // a toolchain
		c.run(append(literals(c.name), c.args[1:]...))
	case listed("install uninstall", c.operand(0)) && !c.rehearses():
		c.write(value{Text: unknown}, c.values("--root")...)
	}
}

// nodeTools are the programs in the catalogue that projects get from npm. The rest are
// left out because a script may share their name, as in yarn format.
const nodeTools = "prisma sequelize sequelize-cli knex typeorm drizzle-kit supabase wrangler vercel netlify firebase railway " +
	"cdk cdktf serverless sls sst eas lerna changeset semantic-release release-it vsce ovsx jsr rimraf del-cli shx " +
	"cross-env dotenv dotenvx concurrently tsx ts-node node lt"

func nodeManager(c *call) {
	c.runAfter("exec dlx x")
	c.writeOutputs()
	tool := c.operand(0)
	if tool == "run" {
		tool = c.operand(1)
	}
	switch {
	case c.operand(0) == "config" && listed("set delete", c.operand(1)) && !c.inForce([]string{"--location=project"}):
		c.write(value{Text: unknown}, value{Text: c.places.Home + "/.npmrc"})
	case c.name != "npm" && listed(nodeTools, tool): // the others run a dependency's program by its name alone
		c.run(c.args[slices.Index(texts(c.args), tool):])
	}
}
