// A process leaves the tree with its last thread, which need not be the leader.

static __always_inline void report_exit(struct task_struct *task)
{
	struct signal_struct *signal = task->signal;
	if (signal->flags & SIGNAL_GROUP_EXIT && process_id(task) == monitor_pid)
		monitor_died = true;
	if (signal->live.counter)
		return;
	u32 pid = process_id(task);
	struct member *member = find_member(task, pid);
	if (!member)
		return;
	bool spared = member->flags & MEMBER_SPARED;

	// Threads that exit together all see none alive. One of them wins the deletion.
	if (bpf_map_delete_elem(&tree, &pid))
		return;
	bool was_held = !bpf_map_delete_elem(&held, &pid);

	struct event event;
	begin_event(&event, EVENT_EXIT, task, pid);
	event.result = signal->flags & SIGNAL_GROUP_EXIT ? signal->group_exit_code : task->exit_code;
	if (!publish(&event, sizeof(event), SHARE_PROCESS, spared || was_held))
		count_loss(LOSS_COMMAND);
}

SEC("tracepoint/sched/sched_process_exit")
int perf_exit(void *record)
{
	if (take_turn(HOOK_EXIT, TURN_PERF))
		report_exit(bpf_get_current_task_btf());
	return PASS_ON;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct *task)
{
	if (take_turn(HOOK_EXIT, turn_of(ctx)))
		report_exit(task);
	return 0;
}
