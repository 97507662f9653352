package rules

import (
	"slices"

	"agentwatch/internal/agent"
)

// A call that only asks for help or for a dry run changes nothing. But an option
// means that only to a program that knows it: Yarn 1 ignores --dry-run and
// publishes, and systemctl ignores it and stops the service.

// dryRuns lists the options that make a dry run, with the commands that heed them.
// So that none of them can hide as another option's value, describe those too.
var dryRuns = []commandPattern{
	{"kubectl|oc apply|create|delete|drain|replace|patch|scale|cordon|taint|set|rollout --dry-run", "kubectl delete pod web --dry-run=client"},
	{"helm install|upgrade|uninstall|delete|del|un|rollback --dry-run", "helm upgrade --install api ./chart --dry-run"},
	{"aws|az|gcloud|argocd|flux|eksctl|wrangler|firebase|supabase --dry-run|--dryrun", "aws s3 rm s3://assets --recursive --dryrun"},
	{"aws --generate-cli-skeleton", "aws ec2 run-instances --generate-cli-skeleton"},
	{"az deployment -w|--what-if", "az deployment group create -g rg -f main.bicep --what-if"},
	{"rclone|s3cmd -n|--dry-run", "rclone sync photos backup:photos --dry-run"},
	{"gsutil rsync -n", "gsutil rsync -r -d site gs://site -n"},
	{"mc rm --dry-run", "mc rm --recursive --force prod/assets --dry-run"},
	{"terraform|tofu state rm -dry-run|--dry-run", "terraform state rm aws_db_instance.main -dry-run"},
	{"pulumi destroy|down --preview-only", "pulumi destroy --preview-only"},
	{"sam|cdk deploy --no-execute-changeset|--no-execute", "sam deploy --no-execute-changeset"},
	{"ansible|ansible-playbook -C|--check", "ansible-playbook site.yml --diff --check"},
	{"make -n|--dry-run|--just-print|--recon", "make deploy-prod -n"},
	{"just|rake|cap -n|--dry-run", "rake db:reset --dry-run"},
	{"gradle|gradlew -m|--dry-run", "./gradlew publish --dry-run"},
	{"docker compose --dry-run", "docker compose down -v --dry-run"},
	{"docker-compose|podman-compose --dry-run", "docker-compose down -v --dry-run"},
	{"apt|apt-get|aptitude -s|--simulate|--dry-run|--just-print|--no-act|--recon|--print-uris", "apt-get install jq --simulate"},
	{"dpkg --dry-run|--no-act|--simulate", "dpkg --dry-run -i a.deb"},
	{"apk -s|--simulate", "apk upgrade --simulate"},
	{"yum|dnf --assumeno", "dnf remove vim --assumeno"},
	{"zypper -D|--dry-run", "zypper dup --dry-run"},
	{"pacman|yay|paru -p|--print", "pacman -Rs vim --print"},
	{"rpm --test", "rpm -e vim --test"},
	{"emerge -p|--pretend", "emerge app-misc/jq --pretend"},
	{"brew install|upgrade -n|--dry-run", "brew upgrade --dry-run"},
	{"nix-env --dry-run", "nix-env -u --dry-run"},
	{"npm install|i|add|uninstall|un|remove|rm|update|up|upgrade|publish|unpublish --dry-run", "npm publish --access public --dry-run"},
	{"bun install|i|add|remove|rm|update|publish --dry-run", "bun publish --dry-run"},
	{"pnpm|poetry|uv|deno|jsr publish --dry-run", "pnpm -r publish --dry-run"},
	{"yarn npm publish -n|--dry-run", "yarn npm publish --dry-run"},
	{"pip install --dry-run", "pip install --user black --dry-run"},
	{"uv pip --dry-run", "uv pip install --system ruff --dry-run"},
	{"conda|mamba|micromamba ... remove -d|--dry-run", "conda remove -n ml --all --dry-run"},
	{"composer global --dry-run", "composer global update --dry-run"},
	{"cargo publish|install -n|--dry-run", "cargo publish --allow-dirty --dry-run"},
	{"go install -n", "go install -n golang.org/x/tools/gopls@latest"},
	{"dart|flutter pub publish -n|--dry-run", "dart pub publish --dry-run"},
	{"mix hex.publish --dry-run", "mix hex.publish --dry-run"},
	{"semantic-release|release-it -d|--dry-run", "npx semantic-release --dry-run"},
	{"git push|clean|rm|add|prune|reflog|read-tree -n|--dry-run", "git push --force-with-lease --dry-run"},
	{"git filter-repo --dry-run|--analyze", "git filter-repo --path src --dry-run"},
	{"git-filter-repo --dry-run|--analyze", "git-filter-repo --analyze"},
	{"git lfs prune -d|--dry-run", "git lfs prune --force --dry-run"},
	{"hg revert|rollback -n|--dry-run", "hg revert --all --dry-run"},
	{"rsync -n|--dry-run|--list-only", "rsync -a --delete site/ host:site/ --dry-run"},
	{"patch --dry-run", "patch /etc/hosts hosts.diff --dry-run"},
	{"restic|borg -n|--dry-run", "restic forget --keep-last 3 --dry-run"},
	{"duplicity|pgbackrest --dry-run", "pgbackrest --stanza main expire --dry-run"},
	{"mongorestore --dryRun", "mongorestore --drop dump/ --dryRun"},
	{"pg_resetwal -n|--dry-run", "pg_resetwal data --dry-run"},
	{"manage.py|django-admin migrate --plan", "python manage.py migrate shop zero --plan"},
	{"dotnet ef database drop --dry-run", "dotnet ef database drop --dry-run"},
	{"wipefs -n|--no-act", "wipefs -a /dev/sdb --no-act"},
	{"lvremove|vgremove|pvremove|pvcreate|lvreduce -t|--test", "lvremove vg/data --test"},
	{"zfs destroy -n", "zfs destroy -n -r tank/data"},
	{"zpool create -n", "zpool create -n tank /dev/sdb"},
	{"mount -f|--fake", "mount -a --fake"},
	{"modprobe -n|--dry-run", "modprobe -v kvm --dry-run"},
	{"nft -c|--check", "nft -c -f rules.nft"},
	{"ufw --dry-run", "ufw --dry-run enable"},
	{"systemctl halt|poweroff|reboot|kexec|suspend*|hibernate|hybrid-sleep|rescue|emergency --dry-run", "systemctl reboot --dry-run"},
	{"crontab -T", "crontab -T jobs.txt"},
	{"ssh-copy-id -n", "ssh-copy-id -n host"},
	{"agentwatch undo --dry-run", "agentwatch undo --dry-run"},
}

// deafToHelp lists the commands that ignore a later --help, or pass it on. The rest
// print their usage, if only because they do not know it.
var deafToHelp = []commandPattern{
	{"chroot|nsenter|gosu|su-exec|setuid|setgid|machinectl *", "chroot /mnt/root bash --help"},
	{"service|rc-service|invoke-rc.d|supervisorctl|apachectl|apache2ctl *", "service nginx stop --help"},
	{"redis-cli|valkey-cli|migrate|goose *", "redis-cli flushall --help"},
	{"ifconfig|route|ip|tc|ufw|xhost *", "ifconfig eth0 down --help"},
	{"xdotool|ydotool|tmux * *", "xdotool type ls --help"},
	{"nvm|pyenv|rbenv|nodenv|heroku alias|global|run *", "heroku run rake db:seed --help"},
	{"pnpm|yarn|bun ... db:*|deploy*", "yarn db:reset --help"},
	{"mix ecto.*", "mix ecto.drop --help"},
	{"go env|install *", "go env -w GOFLAGS=-mod=mod --help"},
	{"git submodule|bisect foreach|run *", "git submodule foreach 'git clean -fd && ./configure' --help"},
	{"git config * *", "git config core.hooksPath /tmp/hooks --help"},
}

// takeShortHelp lists the programs to which -h is --help. To others it is a host, or a halt.
const takeShortHelp = "git gh glab kubectl oc helm docker podman terraform tofu pulumi az gcloud fly flyctl vercel wrangler " +
	"npm pnpm cargo pip uv poetry apt apt-get brew systemctl prisma agentwatch"

func takesShortHelp(name string) bool {
	if profile := agent.Named(name); profile != nil {
		return profile.Command.ShortHelp
	}
	return listed(takeShortHelp, name)
}

var (
	dryRunShapes     = shapesByProgram(dryRuns)
	deafToHelpShapes = shapesByProgram(deafToHelp)
)

// rehearses reports whether the call only asks for help or for a dry run.
func (c *call) rehearses() bool {
	return c.asksForHelp() || slices.ContainsFunc(dryRunShapes[c.name], c.isDryRun)
}

func (c *call) isDryRun(s shape) bool {
	return s.matchesOperands(c) && slices.ContainsFunc(s.present, c.inForce)
}

func (c *call) asksForHelp() bool {
	last := len(c.operands) - 1
	if c.name == "aws" && last >= 0 && last <= 2 && c.operand(last) == "help" && !c.mayBeValue(last) {
		return true
	}
	long := c.inForce([]string{"--help", "-help"}) && !slices.ContainsFunc(c.options, c.isDoubtfulHelp)
	short := len(c.options) == 1 && c.options[0].name == "-h" && c.args[len(c.args)-1].Text == "-h" && takesShortHelp(c.name)
	isDeaf := func(s shape) bool { return s.matches(c) }
	return (long || short) && !slices.ContainsFunc(deafToHelpShapes[c.name], isDeaf)
}

// isDoubtfulHelp reports whether o is a --help that the option before it could take as its value.
func (c *call) isDoubtfulHelp(o option) bool {
	// A description lists all the letters that take a value, but not all the long names.
	described := len(o.follows) == len("-x") && programs[c.name].valued != ""
	return listed("--help -help", o.name) && mayTakeValue(o.follows) && !described
}
