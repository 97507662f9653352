// A child joins the tree before it first runs.

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
	if (child->pid != child->tgid)
		return 0;
	u32 parent_pid = process_id(parent);
	struct member *from = find_member(parent, parent_pid);
	if (!from && (!watch_all || parent_pid == monitor_pid))
		return 0;
	u32 pid = process_id(child);
	if (!pid)
		return 0;

	struct member member = {.start_time = child->start_time};
	if (from) {
		member.workspace = from->workspace;
		member.flags = from->flags & MEMBER_UNLEASHED;
		if (from->flags & (MEMBER_SPARED | MEMBER_FRESH))
			member.flags = MEMBER_FRESH;
	}
	if (bpf_map_update_elem(&tree, &pid, &member, BPF_ANY)) {
		count_loss(LOSS_PROCESS);
		return 0;
	}

	struct event event;
	begin_event(&event, EVENT_FORK, parent, parent_pid);
	event.args[0] = pid;
	if (!publish(&event, sizeof(event), SHARE_PROCESS, false))
		count_loss(LOSS_FORK);
	return 0;
}
