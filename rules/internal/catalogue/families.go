package catalogue

// Families of programs that several rules treat alike.
const (
	Shells       = "sh bash dash ash zsh ksh mksh fish csh tcsh rbash yash"
	SshClients   = "ssh ssh-add ssh-agent ssh-keygen ssh-copy-id ssh-keysign sshd git-lfs"
	NodeManagers = "npm npx pnpm pnpx yarn bun bunx corepack deno"
	CloudClients = "terraform tofu terragrunt pulumi packer kubectl helm sops cdk sam serverless ansible ansible-playbook"
	GitPrograms  = "git git-remote-http git-remote-https git-credential-store git-lfs"
	Browsers     = "firefox firefox-bin firefox-esr librewolf waterfox floorp zen zen-bin chrome chromium " +
		"chromium-browser brave msedge opera vivaldi-bin epiphany chrome_crashpad_handler headless_shell " +
		"chrome-headless-shell Cypress electron"
	MailClients = "thunderbird thunderbird-bin betterbird betterbird-bin evolution geary mailspring"
)
