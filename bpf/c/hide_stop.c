// Keeps a hold's SIGSTOP from the parent, which would take it for Ctrl-Z.
//
// The children of a followed process are held without a signal, but only at
// their first exec. Tracing them further would interrupt their system calls.
// So when the parent's wait returns a later hold, the tracer has it wait again.

#define SEND_SIG_PRIV 1
#define STOPPED_STATUS (SIGSTOP << 8 | 0x7f)

struct child {
	u32 parent;
	u32 pid; // as the parent's namespace has it
};

// The children whose latest SIGSTOP was a hold's. An entry must outlive the
// hold, and even the child, since the parent may be slow to return.
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1 << 12);
	__type(key, struct child);
	__type(value, bool);
} hidden_stops SEC(".maps");

// This tracepoint fires with interrupts off, so its program is never preempted.
SEC("tp_btf/signal_generate")
int BPF_PROG(on_signal, int signal, u64 info, struct task_struct *task)
{
	if (signal != SIGSTOP || !is_followed(task->real_parent))
		return 0;

	u32 level = BPF_CORE_READ(task, real_parent, thread_pid, level);
	void *numbers = (void *)BPF_CORE_READ(task, group_leader, thread_pid) + bpf_core_field_offset(struct pid, numbers);
	struct upid *upid = numbers + level * bpf_core_type_size(struct upid);
	struct child child = {task->real_parent->tgid, BPF_CORE_READ(upid, nr)};

	bool yes = true;
	if (info == SEND_SIG_PRIV) // from the kernel, and not from kill
		bpf_map_update_elem(&hidden_stops, &child, &yes, BPF_ANY);
	else
		bpf_map_delete_elem(&hidden_stops, &child);
	return 0;
}

// Stops a parent for the tracer, before it sees that wait4 has returned a hold.
static __always_inline void hide_stop(struct task_struct *task, long result, u64 *argument, u64 return_address)
{
	struct child child = {task->tgid, result};
	if (result <= 0 || !is_followed(task) || !bpf_map_lookup_elem(&hidden_stops, &child))
		return;
	int status = 0;
	bpf_probe_read_user(&status, sizeof(status), (void *)argument[2]);

	u32 pid = process_id(task);
	struct hold *own = bpf_map_lookup_elem(&held, &pid);
	if (status != STOPPED_STATUS || (own && !own->lifted))
		return;

	// It is listed as lifted, so that the guardian would continue it. No other signal is sure to be unblocked.
	struct hold rewind = {.lifted = true, .return_address = return_address, .argument = argument[1]};
	if (!bpf_map_update_elem(&held, &pid, &rewind, BPF_ANY) && bpf_send_signal_thread(SIGSTOP))
		bpf_map_delete_elem(&held, &pid);
}
