// The new program is in place, and has not run an instruction yet.

static __always_inline u16 file_type(struct file *file)
{
	return BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT;
}

static __always_inline u64 pipe_id(struct file *file)
{
	return file_type(file) == S_IFIFO ? BPF_CORE_READ(file, f_inode, i_ino) : 0;
}

static __always_inline bool is_ip_socket(struct file *file)
{
	if (file_type(file) != S_IFSOCK)
		return false;
	struct socket *socket = BPF_CORE_READ(file, private_data);
	u16 family = BPF_CORE_READ(socket, sk, __sk_common.skc_family);
	return family == AF_INET || family == AF_INET6;
}

// A program goes by three names: its file's, the one it was run by (a script's
// or a link's), and its first argument.
static __always_inline bool is_named(struct scratch *s, struct task_struct *task, struct linux_binprm *bprm)
{
	const void *file = BPF_CORE_READ(bprm, file, f_path.dentry, d_name.name);
	char *name = s->walk.path;

	return is_named_program(s, bpf_probe_read_kernel_str(name, PATH_MAX, file)) ||
	       is_named_program(s, bpf_probe_read_kernel_str(name, PATH_MAX, bprm->filename)) ||
	       is_named_program(s, bpf_probe_read_user_str(name, PATH_MAX, (void *)task->mm->arg_start));
}

static __always_inline bool hold_exec(struct scratch *s, struct task_struct *task, struct linux_binprm *bprm, u32 flags)
{
	struct holding *config = armed_holding();
	if (!config)
		return false;

	// A signal would disturb a debugger, and cost a root its terminal.
	bool followed = is_followed(task);
	if (!followed && (task->ptrace || flags & MEMBER_SPARED))
		return false;

	bool wanted = config->every_program || flags & MEMBER_SPARED || (config->top_level && flags & MEMBER_FRESH) ||
		      is_named(s, task, bprm);
	return wanted && hold(s->event.pid, (struct hold){.signalled = !followed, .at_exec = true});
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task, int old_pid, struct linux_binprm *bprm)
{
	u32 pid = process_id(task);
	struct member *member = find_member(task, pid);
	struct scratch *s = get_scratch(SCRATCH_EXEC);
	if (!member || !s)
		return 0;
	u32 flags = member->flags;
	member->flags &= MEMBER_SPARED | MEMBER_UNLEASHED;

	u64 argv_size = send_new_argv(s, task, pid);
	struct event *event = &s->event;
	begin_event(event, EVENT_EXEC, task, pid);
	s->size = 0;
	append_file(s, &event->target, BPF_CORE_READ(bprm, file));
	append_cwd(s, &event->source, task);

	struct file *input = open_file(task, 0);
	event->args[0] = argv_size;
	event->args[1] = pipe_id(input);
	event->args[2] = pipe_id(open_file(task, 1));
	if (is_ip_socket(input))
		event->flags |= EVENT_NETWORK_INPUT;
	if (hold_exec(s, task, bprm, flags))
		event->flags |= EVENT_HELD;

	// Another tracer's child runs on unheld, and a sandbox's mounts can only
	// be read while it lives.
	bool urgent = event->flags & EVENT_HELD || event->source.mount_ns ||
		      (armed_holding() && (flags & MEMBER_SPARED || (task->ptrace && !is_followed(task))));
	if (send(s, SHARE_PROCESS, urgent))
		return 0;
	if (event->flags & EVENT_HELD)
		lose_hold(pid);
	else
		count_loss(LOSS_COMMAND);
	return 0;
}
