// System calls are read as they return: the result is known, the names are
// paged in, and an open has a file whose path the kernel can give.

enum call_kind {
	CALL_NONE,
	CALL_OPEN,
	CALL_OPEN_HOW, // as CALL_OPEN, with the flags in a struct open_how
	CALL_DELETE,
	CALL_CHANGE,
	CALL_SYMLINK, // as CALL_CHANGE, with a source that is only text
	CALL_CONNECT,
	CALL_EXEC,
	CALL_MOUNT,
	CALL_URING,
	CALL_WAIT,
};

// Says which argument is which, counting from 1. Zero is none.
struct call {
	u8 kind;
	u8 dir, name;
	u8 source_dir, source_name;
	u8 flags, value, group;
	u16 implied; // flags that the call has without an argument
};

#define CALL_MAX 512

// Filled by the loader, which knows the architecture's numbers.
const volatile struct call calls[CALL_MAX];

const enum call_kind *unused_call_kind;

#define O_MODIFY 01103 // O_WRONLY, O_RDWR, O_CREAT and O_TRUNC
#define SOCKADDR_MAX 128

static __always_inline bool is_x86(void)
{
	return bpf_core_field_exists(struct pt_regs___x86, orig_ax);
}

static __always_inline bool is_compat(struct task_struct *task)
{
	return is_x86() ? task->thread_info.status & X86_TS_COMPAT : task->thread_info.flags & ARM64_TIF_32BIT;
}

static __always_inline u64 call_number(void *regs)
{
	if (is_x86())
		return (u32)((struct pt_regs___x86 *)regs)->orig_ax & ~X86_X32_SYSCALL_BIT;
	return (u32)((struct pt_regs___arm64 *)regs)->syscallno;
}

static __always_inline u64 return_address(void *regs)
{
	return is_x86() ? BPF_CORE_READ((struct pt_regs___x86 *)regs, ip) : BPF_CORE_READ((struct pt_regs___arm64 *)regs, pc);
}

static __always_inline void read_arguments(void *regs, volatile u64 *argument)
{
	if (is_x86()) {
		struct pt_regs___x86 *x86 = regs;
		argument[0] = x86->di;
		argument[1] = x86->si;
		argument[2] = x86->dx;
		argument[3] = x86->r10;
		argument[4] = x86->r8;
		barrier(); // keeps the two layouts' loads from being merged
	} else {
		struct pt_regs___arm64 *arm64 = regs;
		argument[0] = arm64->orig_x0;
		argument[1] = arm64->regs[1];
		argument[2] = arm64->regs[2];
		argument[3] = arm64->regs[3];
		argument[4] = arm64->regs[4];
	}
}

// A call's arguments, by what they mean.
struct operands {
	u64 name, source_name, value;
	s32 dir, source_dir;
};

static __always_inline void report_open(struct scratch *s, struct task_struct *task, struct operands *op, bool how)
{
	struct event *event = &s->event;
	if (how)
		bpf_probe_read_user(&event->args[0], sizeof(u64), (void *)event->args[0]);

	struct file *file = open_file(task, event->result);
	if (file) {
		append_file(s, &event->target, file);
		if (event->args[0] & O_MODIFY && BPF_CORE_READ(file, f_mode) & FMODE_CREATED)
			event->flags |= EVENT_CREATED;
		if (file_type(file) == S_IFDIR)
			event->flags |= EVENT_DIRECTORY;
	} else {
		append_named(s, &event->target, op->dir, op->name);
	}

	bool modifies = file && event->args[0] & O_MODIFY;
	if (!send(s, modifies ? SHARE_CHANGE : SHARE_OPEN, modifies && armed_holding()))
		count_loss(LOSS_FILE);
}

// Reports whether this deletion is the one at which the process must stop.
static __always_inline bool strains_leash(struct scratch *s, struct member *member)
{
	struct holding *config = armed_holding();
	if (!config || s->event.result || member->flags & (MEMBER_SPARED | MEMBER_UNLEASHED))
		return false;
	if (is_disposable(s, member->workspace))
		return false;
	if (++member->deletions < config->leash)
		return false;
	member->deletions = 0;
	return true;
}

static __always_inline void report_change(struct scratch *s, struct member *member, struct operands *op, u8 kind)
{
	struct event *event = &s->event;
	append_named(s, &event->target, op->dir, op->name);
	if (kind == CALL_SYMLINK)
		append_name(s, &event->source, op->source_name);
	else if (op->source_name)
		append_named(s, &event->source, op->source_dir, op->source_name);

	if (kind == CALL_DELETE && strains_leash(s, member) && hold(event->pid, (struct hold){.signalled = true}))
		event->flags |= EVENT_HELD;

	// Urgent, because userspace must resolve the name before it changes again.
	if (send(s, event->flags & EVENT_HELD ? SHARE_PROCESS : SHARE_CHANGE, !event->result))
		return;
	count_loss(LOSS_FILE);
	if (event->flags & EVENT_HELD)
		lose_hold(event->pid);
}

// The socket address takes the place of a name.
static __always_inline void report_connect(struct scratch *s, struct task_struct *task, struct operands *op)
{
	append_cwd(s, &s->event.target, task);
	u64 size = at_most((u32)op->value, SOCKADDR_MAX);
	char *address = &s->text[at_most(s->size, sizeof(s->text) - SOCKADDR_MAX - 1)];

	bpf_probe_read_user(address, size, (void *)op->name);
	s->event.target.name = size + 1;
	s->size += size + 1;
	if (!send(s, SHARE_CHANGE, false))
		count_loss(LOSS_NETWORK);
}

static __always_inline void report_failed_exec(struct scratch *s, struct task_struct *task, struct operands *op)
{
	struct event *event = &s->event;
	u32 pid = event->pid;
	s32 result = event->result;
	u64 argv_size = send_failed_argv(s, task, pid, op->value);

	begin_event(event, EVENT_EXEC, task, pid);
	event->result = result;
	event->args[0] = argv_size;
	append_named(s, &event->target, op->dir, op->name);
	append_cwd(s, &event->source, task);
	if (!send(s, SHARE_CHANGE, false))
		count_loss(LOSS_COMMAND);
}

// Every system call on the machine comes through here, so it leaves early.
SEC("tp_btf/sys_exit")
int BPF_PROG(on_syscall, void *regs, long result)
{
	struct task_struct *task = bpf_get_current_task_btf();
	if (is_compat(task)) {
		notice_once(task, EVENT_COMPAT, MEMBER_SAID_COMPAT);
		return 0;
	}

	u64 number = call_number(regs);
	if (number >= CALL_MAX)
		return 0;
	const volatile struct call *call = &calls[at_most(number, CALL_MAX - 1)];
	u8 kind = call->kind;
	// An interrupted call is made again, and a successful exec has its own hook.
	if (kind == CALL_NONE || result <= -ERESTARTSYS || (kind == CALL_EXEC && !result))
		return 0;

	u32 pid = process_id(task);
	struct member *member = find_member(task, pid);
	struct scratch *s = get_scratch(SCRATCH_SYSCALL);
	if (!member || !s)
		return 0;
	recapture(task, pid);

	u64 argument[8] = {};
	read_arguments(regs, argument + 1);
	if (kind == CALL_WAIT) {
		hush_wait(task, result, argument, return_address(regs));
		return 0;
	}
	struct operands op = {
		.dir = call->dir ? argument[call->dir & 7] : AT_FDCWD,
		.name = argument[call->name & 7],
		.source_dir = call->source_dir ? argument[call->source_dir & 7] : AT_FDCWD,
		.source_name = argument[call->source_name & 7],
		.value = argument[call->value & 7],
	};

	begin_event(&s->event, EVENT_CALL, task, pid);
	s->event.call = number;
	s->event.result = result;
	s->event.args[0] = argument[call->flags & 7] | call->implied;
	s->event.args[1] = op.value;
	s->event.args[2] = argument[call->group & 7];
	s->size = 0;

	switch (kind) {
	case CALL_OPEN:
	case CALL_OPEN_HOW:
		report_open(s, task, &op, kind == CALL_OPEN_HOW);
		break;
	case CALL_DELETE:
	case CALL_CHANGE:
	case CALL_SYMLINK:
		report_change(s, member, &op, kind);
		break;
	case CALL_CONNECT:
		report_connect(s, task, &op);
		break;
	case CALL_EXEC:
		report_failed_exec(s, task, &op);
		break;
	case CALL_MOUNT:
		send(s, SHARE_CHANGE, false);
		break;
	case CALL_URING:
		notice_once(task, EVENT_URING, MEMBER_SAID_URING);
	}
	return 0;
}
