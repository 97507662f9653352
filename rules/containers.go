package rules

import (
	"path"
	"slices"
	"strings"
)

const engines = "docker|podman|nerdctl"

var (
	containersRemove = define(Rule{
		ID: "containers.remove", Level: Dangerous,
		Reason: "removes containers, images or volumes by force or wholesale",
		Safer:  "stop and remove the ones that you started, by name",
		commands: []commandPattern{
			{engines + " rm|rmi -f|--force|-v|--volumes|-a|--all", "docker rm -f web"},
			{engines + " container|image rm|remove -f|--force|-v|--volumes|-a|--all", "docker container rm --force web"},
			{engines + " system|volume|container|network prune|reset", "podman system reset"},
			{engines + " image|builder|buildx prune -a|--all", "docker image prune -af"},
			{engines + " volume|stack|service rm|remove", "docker volume rm pgdata"},
			{engines + " kill", "docker --context staging kill web"},
			{engines + " container kill", "docker container kill web"},
			{"docker swarm leave", "docker swarm leave --force"},
			{engines + " compose down|rm -v|--volumes|--rmi", "docker compose -f dev.yml down -v"},
			{"docker-compose|podman-compose down|rm -v|--volumes|--rmi", "docker-compose down --volumes"},
			{"minikube|kind delete", "kind delete cluster --name dev"},
			{"k3d cluster delete", "k3d cluster delete dev"},
			{"vagrant destroy", "vagrant destroy -f"},
			{"virsh destroy|undefine|vol-delete", "virsh -c qemu:///system undefine web --remove-all-storage"},
			{"lxc|incus|multipass delete", "multipass delete --purge dev"},
		},
		Match:   []string{"docker stop $(docker ps -q)"},
		NoMatch: []string{"docker rm web", "docker compose -f dev.yml down", "docker image prune -f", "docker run --rm -v $PWD:/src img rm -f a"},
	})
	escapeContainer = define(Rule{
		ID: "escape.container", Level: Dangerous,
		Reason:  "gives a container, which nobody watches, power over the host",
		Safer:   "mount only the project, and leave out --privileged",
		Match:   []string{"docker run --privileged img", "docker run -v /:/host img", "docker run -v /var/run/docker.sock:/s img", "podman run --pid=host img"},
		NoMatch: []string{`docker run -v "$PWD":/app -p 80:80 img`, "docker run -v data:/var/lib/db img"},
	})
)

const (
	// containerHarm lists what matters in a running container, and serviceHarm in one made for the command.
	serviceHarm   = "database cloud publish abuse"
	containerHarm = serviceHarm + " delete secret.read environment"

	runOptions = "-v -e -p -w -u -m -h -l --volume --mount --env --env-file --publish --workdir --user --name --network --net --pid " +
		"--ipc --userns --entrypoint --platform --cap-add --cap-drop --device --security-opt --memory --cpus --gpus --label " +
		"--hostname --restart --add-host --tmpfs --shm-size --pull --health-cmd --health-interval --health-retries --health-timeout " +
		"--health-start-period --log-driver --log-opt --ulimit --dns --dns-search --expose --link --volumes-from --group-add --sysctl " +
		"--runtime --stop-signal --stop-timeout --memory-swap --cpuset-cpus --cpu-shares --pids-limit --cidfile --network-alias " +
		"--ip --mac-address --uts --cgroupns --cgroup-parent --label-file --detach-keys --attach --annotation --pod --secret -a -c"
)

func init() {
	describe("docker podman nerdctl docker-compose podman-compose", program{
		valued: "-H -p --host --context --format --file --project-name --project-directory --profile --env-file", effect: docker,
	})
}

func isEngineSocket(file string) bool {
	return strings.HasSuffix(file, "/docker.sock") || strings.HasSuffix(file, "/podman.sock") || strings.HasSuffix(file, "/containerd.sock")
}

func docker(c *call) {
	// Compose's -f names a file, where rm's forces.
	if c.operand(0) == "compose" || strings.HasSuffix(c.name, "-compose") {
		c.parse(&program{valued: programs[c.name].valued + " -f"}, c.args)
		if c.operand(0) == "compose" {
			c.operands = c.operands[1:]
		}
	} else if c.operand(0) == "container" {
		c.operands = c.operands[1:]
	}
	switch verb := c.operand(0); verb {
	case "rm", "rmi", "stop":
		if slices.ContainsFunc(c.after(1), func(v value) bool { return v.Glob }) {
			c.flag(containersRemove)
		} else if verb == "rm" && c.madeContainers(c.after(1)) {
			c.excuseLatest(containersRemove, "", ownContainer)
		}
	case "cp":
		if len(c.operands) == 3 && isRemote(c.operands[1]) {
			c.write(value{Text: unknown}, c.operands[2])
		} else if len(c.operands) == 3 {
			c.readTrees(c.operands[1])
		}
	case "unshare":
		_, command := c.commandAfter(verb, "")
		c.run(command)
	case "run", "create", "exec":
		var command []value
		c.options, command = c.commandAfter(verb, runOptions)
		c.checkIsolation()
		if name, ok := c.option("--name"); ok && name.Known() {
			c.create("container " + name.Text)
		}
		harm := serviceHarm
		if verb == "exec" {
			harm = containerHarm
		}
		if len(command) > 0 && verb != "exec" { // an image is often named after the program that it starts
			image, _, _ := strings.Cut(path.Base(command[0].Text), ":")
			c.runInside("abuse", append(literals(image), command[1:]...))
		}
		c.runInside(harm, withoutDashes(command[min(1, len(command)):]))
	}
}

// madeContainers reports whether the line made all of these containers, and the call is about no others.
func (c *call) madeContainers(names []value) bool {
	isOlder := func(name value) bool { return !c.made["container "+name.Text] }
	return len(names) > 0 && !slices.ContainsFunc(names, isOlder) && !c.has("-a --all")
}

func (c *call) runInside(harm string, command []value) {
	c.remotely(harm, func() {
		c.dir = unknown
		c.run(command)
	})
}

func (c *call) checkIsolation() {
	escapes := c.hasAny([]string{
		"--privileged", "--pid=host", "--userns=host", "--cap-add=ALL", "--cap-add=*SYS_ADMIN", "--cap-add=*SYS_MODULE", "--cap-add=*SYS_RAWIO",
		"--device=/dev/sd*", "--device=/dev/nvme*",
	}) || c.hasAny([]string{"--cap-add=*NET_ADMIN"}) && c.hasAny([]string{"--network=host", "--net=host"})
	if escapes || slices.ContainsFunc(c.values("-v --volume --mount"), c.exposesHost) {
		c.flag(escapeContainer)
	}
}

// exposesHost reports whether a mount gives a container the system, credentials, or the person's files to change.
func (c *call) exposesHost(mount value) bool {
	source, readOnly := parseMount(mount.Text)
	source = c.expandHome(source)
	if !strings.HasPrefix(source, "/") && !strings.HasPrefix(source, ".") {
		return false // a named volume
	}
	dir, p := c.place(mount.With(source), c.dir)
	guarded := p.guard != nil && p.guard.files != "" && !p.guard.busy
	return guarded || c.atlas.isVital(dir) || isEngineSocket(dir) || !readOnly && p.zone == home && p.isPersonal()
}

// parseMount reads SOURCE:TARGET:OPTIONS, or the KEY=VALUE list that --mount takes.
func parseMount(mount string) (source string, readOnly bool) {
	source, rest, _ := strings.Cut(mount, ":")
	_, options, _ := strings.Cut(rest, ":")
	for field := range strings.SplitSeq(mount+","+options, ",") {
		key, text, _ := strings.Cut(field, "=")
		switch key {
		case "source", "src":
			source = text
		case "ro", "readonly":
			readOnly = !listed("false 0", text)
		}
	}
	return source, readOnly
}
