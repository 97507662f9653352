// From Linux 7, no single program on a tracepoint sees every event:
//
// A tp_btf program can be preempted, and is then skipped on that CPU until it
// resumes. Any busy process brings that about.
//
// A program attached through perf cannot be, but is skipped while some task lies
// preempted in a map call. That takes privilege, and the monitor makes none.
//
// So several programs take turns there: one through perf, and then copies of the
// tp_btf one. The first that runs handles the event.
#pragma once

const volatile bool taking_turns;

enum hook { HOOK_EXEC = 1, HOOK_EXIT, HOOK_FORK, HOOK_SYSCALL, HOOK_URING };

#define TURN_PERF 0

// What a perf program returns, so that other tracers get the event too.
#define PASS_ON 1

struct visit {
	u8 hook, turn;
};

// The program that last ran for each task.
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct visit);
} visits SEC(".maps");

// With the times that the kernel skipped a perf program, this adds up to the
// events that nothing handled.
s64 unhandled;

// The loader gives each copy its turn as a cookie.
static __always_inline u32 turn_of(void *context)
{
	return taking_turns ? bpf_get_attach_cookie(context) : 0;
}

// Reports whether the current event is this program's to handle.
static __always_inline bool take_turn(enum hook hook, u32 turn)
{
	if (!taking_turns)
		return true;
	struct visit *last = bpf_task_storage_get(&visits, bpf_get_current_task_btf(), NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!last) {
		if (turn == TURN_PERF)
			__sync_fetch_and_add(&unhandled, 1);
		return false;
	}
	bool handled = last->hook == hook && last->turn < turn;
	*last = (struct visit){hook, turn};
	if (!handled && turn != TURN_PERF)
		__sync_fetch_and_add(&unhandled, -1);
	return !handled;
}
