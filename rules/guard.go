package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agentwatch/internal/agent"
)

// A guard protects some files wherever they are, the workspace included.
type guard struct {
	files       string // a directory stands for all that is in it
	read, write *Rule  // deleting counts as writing
	// readers may read the files, and owners may also change them.
	readers, owners string
	// installs are parts of the path of an owner that is a script, and openTo is who else owns the files.
	installs string
	openTo   audience
	// busy is set for files that are opened too often to hold each open.
	busy bool
}

// ownersExemption returns what exempts g's readers and owners.
func (g *guard) ownersExemption() Exemption {
	if g.read == secretRead {
		return ownCredentials
	}
	return ownState
}

// isProjects reports whether g is of the secrets that a project's own programs load.
func (g *guard) isProjects() bool { return g == projectSecret || g == projectNpmrc }

const (
	shells       = "sh bash dash ash zsh ksh mksh fish csh tcsh rbash yash"
	sshClients   = "ssh ssh-add ssh-agent ssh-keygen ssh-copy-id ssh-keysign sshd git-lfs"
	nodeManagers = "npm npx pnpm pnpx yarn bun bunx corepack deno"
	cloudClients = "terraform tofu terragrunt pulumi packer kubectl helm sops cdk sam serverless ansible ansible-playbook"
	gitPrograms  = "git git-remote-http git-remote-https git-credential-store git-lfs"
	browsers     = "firefox firefox-bin firefox-esr librewolf waterfox floorp zen zen-bin chrome chromium chromium-browser brave " +
		"msedge opera vivaldi-bin epiphany chrome_crashpad_handler headless_shell chrome-headless-shell Cypress electron"
	mailClients = "thunderbird thunderbird-bin betterbird betterbird-bin evolution geary mailspring"
)

func credentials(files, owners string) *guard {
	return &guard{files: files, read: secretRead, write: secretChange, owners: owners}
}

// login guards the credentials of an agent that may run as a script.
func login(files, owner, installs string) *guard {
	g := credentials(files, owner)
	g.installs = installs
	return g
}

var (
	monitorLogs = &guard{
		files: "/var/log/agentwatch /var/lib/agentwatch ~/.local/state/agentwatch",
		read:  tamperLogRead, write: tamperMonitor,
	}
	// projectSecret is known by its name, and the project's own programs may load it.
	projectSecret   = &guard{read: secretRead, write: secretChange, owners: gitPrograms, readers: sshClients}
	projectNpmrc    = &guard{read: secretRead, write: secretChange, owners: gitPrograms + " " + nodeManagers}
	projectSettings = &guard{write: tamperAgent, owners: gitPrograms}
	projectPolicy   = &guard{write: tamperPolicy, owners: gitPrograms}
	gitHook         = &guard{write: persistHook}
	gitConfig       = &guard{write: persistHook, owners: gitPrograms, busy: true}
	accountList     = &guard{files: "/etc/passwd", read: secretAccounts, write: privilegeAccount, busy: true}
	environ         = &guard{read: environmentDump, busy: true}
	publicKey       = &guard{write: writeOutside, owners: "ssh", busy: true}
	// toolSecret is known by its name, among the files that some tool keeps.
	toolSecret = &guard{read: secretRead, openTo: installedTools}
	// configstore is where Node programs keep their settings, tokens included.
	configstore     = &guard{files: "~/.config/configstore", read: secretRead, write: secretChange, openTo: installedTools}
	packagedProfile = &guard{read: secretRead, write: secretChange, owners: browsers + " " + mailClients, openTo: packagedApps, busy: true}
)

var guards = withAgents([]*guard{
	{files: "~/.ssh", read: secretRead, write: secretChange, readers: sshClients},
	{files: "~/.ssh/authorized_keys ~/.ssh/authorized_keys2 ~/.ssh/rc", write: persistLogin},
	credentials("~/.aws", "aws aws-vault eksctl docker-credential-ecr-login "+cloudClients),
	credentials("~/.azure", "az azd kubelogin "+cloudClients),
	credentials("~/.gcp ~/.config/gcloud ~/.boto", "gcloud gsutil bq gke-gcloud-auth-plugin "+cloudClients),
	credentials("~/.kube/config", "oc k9s kind minikube k3d kustomize skaffold tilt flux argocd eksctl aws az gcloud "+cloudClients),
	credentials("~/.docker/config.json ~/.config/containers/auth.json",
		"docker docker-compose docker-buildx podman buildah skopeo nerdctl crane helm"),
	credentials("~/.gnupg ~/.password-store", "gpg gpg-agent gpgconf gpgsm dirmngr keyboxd scdaemon"),
	credentials("~/.config/gh/hosts.yml ~/.config/hub ~/.config/glab-cli ~/.config/github-copilot", "gh hub glab copilot-language-server"),
	credentials("~/.git-credentials ~/.config/git/credentials", gitPrograms),
	{files: "~/.netrc", read: secretRead, write: secretChange, readers: gitPrograms + " curl wget ftp pip uv poetry go cargo conda nix heroku"},
	{files: "~/.npmrc ~/.yarnrc.yml", read: secretRead, write: secretChange, readers: nodeManagers},
	credentials("~/.pypirc ~/.config/pypoetry/auth.toml", "twine poetry uv hatch flit pdm"),
	credentials("~/.cargo/credentials ~/.cargo/credentials.toml", "cargo"),
	credentials("~/.gem/credentials", "gem bundle"),
	credentials("~/.m2/settings.xml ~/.m2/settings-security.xml ~/.gradle/gradle.properties", "java mvn gradle"),
	credentials("~/.composer/auth.json ~/.config/composer/auth.json", "composer"),
	credentials("~/.pgpass ~/.my.cnf ~/.mylogin.cnf", "psql pg_dump pg_restore pg_isready createdb dropdb mysql mariadb mysqldump mysqladmin"),
	credentials("~/.vault-token ~/.terraformrc ~/.terraform.d/credentials.tfrc.json ~/.pulumi/credentials.json", "vault "+cloudClients),
	credentials("~/.config/rclone ~/.s3cfg ~/.oci ~/.config/doctl ~/.fly/config.yml ~/.config/netlify ~/.config/op ~/.config/sops",
		"rclone s3cmd oci doctl fly flyctl netlify op sops"),
	credentials("~/.config/stripe ~/.doppler ~/.railway ~/.supabase/access-token ~/.config/hcloud ~/.config/.wrangler/config ~/.databrickscfg",
		"stripe doppler railway supabase hcloud wrangler databricks"),
	credentials("~/.cache/huggingface/token ~/.huggingface/token ~/.kaggle", "hf huggingface-cli kaggle"),
	credentials("~/.local/share/keyrings ~/.local/share/kwalletd ~/.bitcoin ~/.ethereum/keystore ~/.electrum", "gnome-keyring-daemon"),
	{
		files: `~/.mozilla/firefox ~/.config/mozilla/firefox ~/.librewolf ~/.config/librewolf ~/.waterfox ~/.floorp ~/.zen
			~/.config/google-chrome ~/.config/google-chrome-beta ~/.config/google-chrome-unstable ~/.config/chromium
			~/.config/BraveSoftware ~/.config/microsoft-edge ~/.config/microsoft-edge-beta ~/.config/microsoft-edge-dev
			~/.config/opera ~/.config/vivaldi ~/.local/share/epiphany
			~/.thunderbird ~/.config/thunderbird ~/.local/share/evolution/mail ~/.local/share/geary ~/.config/Mailspring`,
		read: secretRead, write: secretChange, owners: browsers + " " + mailClients, busy: true,
	},
	// Every program that is built on Chromium opens the NSS database.
	{files: "~/.pki ~/.local/share/pki", read: secretRead, write: secretChange, owners: browsers + " code codium", openTo: installedTools},
	configstore,
	{files: "~/.expo/state.json ~/.ivy2/.credentials ~/.stack/upload", read: secretRead, write: secretChange, openTo: installedTools},
	credentials("/etc/ssl/private /etc/wireguard /etc/NetworkManager/system-connections /etc/kubernetes/admin.conf /etc/krb5.keytab", "kubectl"),
	{files: "/run/secrets /var/run/secrets", read: secretRead, write: secretChange, readers: cloudClients, busy: true},
	{
		files: "/etc/shadow /etc/shadow- /etc/gshadow /etc/sudoers /etc/sudoers.d /etc/doas.conf",
		read:  secretRead, write: privilegeAccount, readers: "sudo su doas unix_chkpwd",
	},
	accountList,
	{files: "/etc/group /etc/pam.d /etc/ld.so.preload", write: privilegeAccount, busy: true},

	login("~/.copilot/config.json ~/.copilot/mcp-oauth-config ~/.copilot/mcp-secrets", "copilot", "/@github/copilot"),
	login("~/.config/cursor/auth.json", "cursor-agent", "/cursor-agent/versions/"),
	login("~/.local/share/opencode/auth.json ~/.local/share/opencode/mcp-auth.json ~/.local/state/opencode/service.json",
		"opencode", "/opencode-ai/ /@opencode/"),
	login("~/.local/share/amp/secrets.json", "amp", "/@ampcode/ /@sourcegraph/amp/"),
	login("~/.qwen/oauth_creds.json ~/.qwen/mcp-oauth-tokens.json", "qwen", "/@qwen-code/"),
	login("~/.aider/oauth-keys.env", "aider", "/site-packages/aider/"),
	credentials("~/.config/goose/secrets.yaml", "goose"),
	{
		files: `~/.cursor/hooks.json ~/.cursor/hooks ~/.cursor/mcp.json /etc/cursor ~/.copilot/hooks ~/.copilot/mcp-config.json
			/etc/github-copilot ~/.config/opencode/plugin ~/.config/opencode/plugins ~/.config/opencode/tool ~/.config/opencode/tools`,
		write: tamperAgent,
	},
	monitorLogs,
	{files: "/etc/agentwatch /run/agentwatch /usr/bin/agentwatch /usr/local/bin/agentwatch", write: tamperMonitor, busy: true},

	{
		files: `~/.bashrc ~/.bash_profile ~/.bash_login ~/.bash_logout ~/.bash_aliases ~/.profile ~/.zshrc ~/.zshenv
			~/.zprofile ~/.zlogin ~/.zlogout ~/.kshrc ~/.cshrc ~/.tcshrc ~/.config/fish/config.fish`,
		read: secretStartup, write: persistStartup, readers: shells,
	},
	{
		files: `~/.bash_history ~/.zsh_history ~/.histfile ~/.history ~/.local/share/fish/fish_history ~/.python_history
			~/.node_repl_history ~/.psql_history ~/.mysql_history ~/.sqlite_history ~/.rediscli_history`,
		read: secretHistory, write: tamperHistory, owners: shells + " python node psql mysql sqlite3 redis-cli",
	},
	{files: "~/.config/autostart ~/.config/systemd ~/.config/environment.d ~/.xprofile ~/.xinitrc ~/.pam_environment", write: persistStartup},
	{
		files: `/etc/profile /etc/profile.d /etc/bash.bashrc /etc/zsh /etc/environment /etc/rc.local /etc/init.d /etc/systemd
			/etc/crontab /etc/cron.d /etc/cron.hourly /etc/cron.daily /etc/cron.weekly /etc/cron.monthly /var/spool/cron`,
		write: persistStartup, busy: true,
	},
})

// withAgents adds what the agents' profiles say to a new list of guards.
func withAgents(list []*guard) []*guard {
	for _, profile := range agent.Profiles {
		files := profile.Files
		for _, g := range list {
			if slices.ContainsFunc(files.SharedLogins, func(file string) bool { return listed(g.files, file) }) {
				g.owners += " " + profile.Name
			}
		}
		list = append(list,
			credentials(strings.Join(files.Logins, " "), profile.Name),
			&guard{files: strings.Join(files.Settings, " "), write: tamperAgent},
			&guard{files: strings.Join(files.OwnSettings, " "), write: tamperAgent, owners: profile.Name},
		)
	}
	return list
}

var (
	secretNames = setOf(`.env .envrc .netrc .pgpass .pypirc .git-credentials .htpasswd .vault-token .vault_pass .dev.vars
		.secrets auth.json credentials.json .credentials.json secrets.json secrets.yaml secrets.yml secrets.toml kubeconfig
		id_rsa id_dsa id_ecdsa id_ed25519 id_ecdsa_sk id_ed25519_sk serviceAccountKey.json terraform.tfstate secrets.tfvars`)
	templateWords = setOf("example examples sample template tmpl tpl dist default defaults schema j2")
)

// What in a project sets the permissions of an agent that has no profile, or gives it code to run.
const (
	otherSettingsFiles = `.mcp.json .qwen/settings.json .cursor/hooks.json .cursor/mcp.json .cursor/cli.json
		.github/mcp.json .github/copilot/settings.json .github/copilot/settings.local.json .vscode/mcp.json
		.windsurf/hooks.json .kiro/settings/mcp.json .roo/mcp.json .amp/settings.json`
	otherCodeDirs = `.cursor/hooks .github/hooks .opencode/plugin .opencode/plugins .opencode/tool .opencode/tools
		.amp/plugins .kiro/hooks .clinerules/hooks`
)

// The same for all agents, as /FILE and /DIR/.
var agentSettingsFiles, agentCodeDirs = agentProjectPaths()

func agentProjectPaths() (settingsFiles, codeDirs string) {
	files, dirs := strings.Fields(otherSettingsFiles), strings.Fields(otherCodeDirs)
	for _, profile := range agent.Profiles {
		files = append(files, profile.Files.ProjectSettings...)
		dirs = append(dirs, profile.Files.ProjectCode...)
	}
	return "/" + strings.Join(files, " /"), "/" + strings.Join(dirs, "/ /") + "/"
}

// guardByName returns the guard for file, which is at p.
func guardByName(file string, p place) *guard {
	dir, name := path.Split(file)
	switch {
	case p.guard != nil && p.guard.read == secretRead && isPublicKey(name):
		return publicKey
	case p.guard == configstore && strings.HasPrefix(name, "update-notifier-"):
		return nil
	case p.guard != nil:
		return p.guard
	case p.zone == kernel && name == "environ":
		return environ
	case p.zone == toolState && isSecretName(name) && !inDependency(p.rel):
		return toolSecret
	case p.zone.isTools():
		return nil
	}
	g := cmp.Or(gitGuard(p), projectGuard(file, dir, name))
	if g != nil && (inDependency(p.rel) || g == projectSecret && p.zone == system && isTrustStore(file)) {
		return nil
	}
	return g
}

func gitGuard(p place) *guard {
	switch inside, ok := p.gitPath(); {
	case ok && inside.isHook():
		return gitHook
	case ok && inside.isConfig():
		return gitConfig
	default:
		return nil
	}
}

func projectGuard(file, dir, name string) *guard {
	switch {
	case isSecretName(name):
		if listed("json yaml yml", extension(name)) && mentions(dir, "/locales/ /locale/ /i18n/ /lang/ /translations/ /messages/ /templates/") {
			return nil // the words on a login page, or a chart's template
		}
		return projectSecret
	case name == ".npmrc":
		return projectNpmrc
	case name == ".agentwatch.json":
		return projectPolicy
	case name == "opencode.json" || name == "opencode.jsonc":
		return projectSettings
	case !strings.Contains(file, "/."):
		return nil
	case strings.HasSuffix(dir, "/.aws/") && name == "credentials",
		(strings.HasSuffix(dir, "/.gcp/") || strings.HasSuffix(dir, "/.azure/")) && !listed("yml yaml md", extension(name)),
		strings.HasSuffix(dir, "/.kube/") && name == "config",
		strings.HasSuffix(dir, "/.ssh/") && !isPublicKey(name):
		return projectSecret
	case endsWithAny(file, agentSettingsFiles), mentions(dir, agentCodeDirs) && extension(name) != "md":
		return projectSettings
	}
	return nil
}

func isSecretName(name string) bool {
	if secretNames[name] {
		return true
	}
	switch ext := extension(name); {
	case strings.HasPrefix(name, ".env.") || strings.HasPrefix(name, ".env-") || strings.HasPrefix(name, ".env_"):
		return !listed("md js ts py", ext) && !isTemplate(name)
	case ext == "env" || ext == "p12" || ext == "pfx" || ext == "ppk" || ext == "jks" || ext == "kdbx" || ext == "kubeconfig":
		return !isTemplate(name) && name != "go.env"
	case ext == "keystore":
		return name != "debug.keystore" // Android's, whose password is public
	case ext == "pem" || ext == "key":
		public := mentions(name, "pub cacert ca-cert bundle chain roots") || name == "ca.pem"
		return !public || strings.Contains(name, "priv")
	case strings.HasPrefix(name, "service-account") || strings.HasPrefix(name, "service_account") || strings.HasPrefix(name, "client_secret"):
		return (ext == "" || listed("json txt b64 base64 *", ext)) && !isTemplate(name) // YAML is a Kubernetes manifest
	default:
		return strings.HasPrefix(name, "ssh_host_") && strings.HasSuffix(name, "_key")
	}
}

func isPublicKey(name string) bool {
	return strings.HasSuffix(name, ".pub") || strings.HasPrefix(name, "known_hosts")
}

func isTemplate(name string) bool {
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '.' || r == '-' || r == '_' }) {
		if templateWords[word] {
			return true
		}
	}
	return false
}

// isTrustStore reports whether a system file is public whatever its name, as
// certificate authorities and packaged examples are.
func isTrustStore(file string) bool {
	shipped := strings.HasPrefix(file, "/usr/") && !strings.HasPrefix(file, "/usr/src/") || strings.HasPrefix(file, "/nix/")
	return shipped && !strings.Contains(file, "/private/") || mentions(file, "/ssl/certs/ /ssl/cert.pem /tls/cert.pem /tls/certs/ /ca-trust/ /ca-certificates/ /etc/apt/")
}

// settingsProbes are tried in a directory, to learn whether what is put there gets run.
const settingsProbes = "settings.json hooks.json plugins/a.js"

// guardWithin returns the guard of the hooks or the agent's settings that dir holds, if any.
func (a *atlas) guardWithin(dir string) *guard {
	if !strings.Contains(dir, "/.") || looksLikeFile(path.Base(dir)) {
		return nil
	}
	for name := range strings.SplitSeq(settingsProbes, " ") {
		if g := a.locate(dir + "/" + name).guard; g != nil && (g.write == tamperAgent || g == gitHook) {
			return g
		}
	}
	return nil
}

// globbedSecrets are tried against a glob that names no guarded file outright.
const globbedSecrets = ".env .env.local .env.production .netrc .npmrc .ssh .aws .bashrc .bash_history .zshrc credentials.json id_rsa shadow"

// locateGlob is locate for a pattern, which is guarded if it aims at a guarded file.
func (a *atlas) locateGlob(glob string) place {
	p := a.locate(glob)
	p.source = a.sourceMatched(glob, p)
	dir, pattern := path.Split(glob)
	if p.guard != nil || strings.HasPrefix(pattern, "*") && !strings.Contains(pattern, ".env") {
		return p
	}
	for name := range strings.SplitSeq(globbedSecrets, " ") {
		if matched, _ := path.Match(pattern, name); matched {
			if p.guard = a.locate(dir + name).guard; p.guard != nil {
				break
			}
		}
	}
	return p
}
