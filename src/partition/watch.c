/*
 * watch.c
 *	  Be the first to notice a deadlock, and so be the session that is aborted.
 *
 * The server aborts the session that finds a deadlock, and a session looks only
 * once in a wait, after deadlock_timeout.  A job that has waited for longer
 * would never look again.  So an application that then closed a cycle would
 * always be the one to fail.
 *
 * Here a timer makes the job look again and again, while it keeps its place in
 * the queue.  Another session is then aborted only if its one look falls
 * between the closing of the cycle and our next look.  The session that closes
 * the cycle is safe, since its look is a whole deadlock_timeout away.
 *
 * A look also cancels an autovacuum that is in our way.
 */
#include "postgres.h"

#include "storage/proc.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "partition/partition.h"

/*
 * More looks would narrow the gap.  But each one briefly locks the whole lock
 * table, and can write a line to the log under log_lock_waits.
 */
#define LOOKS_PER_DEADLOCK_TIMEOUT 10

/*
 * Return our timer.  Its handler is that of the server's own deadlock timer,
 * which only sets a flag.  The flag is cleared when a wait for a lock begins,
 * so the timer has no effect at other times.
 */
static TimeoutId
look_timer(void)
{
	static bool registered = false;
	static TimeoutId timer;

	if (!registered)
	{
		timer = RegisterTimeout(USER_TIMEOUT, CheckDeadLockAlert);
		registered = true;
	}
	return timer;
}

/* Run a step whose waits look for a deadlock often, and return its result. */
bool
ulid_watch(UlidStep step, void *arg)
{
	int			period = Max(DeadlockTimeout / LOOKS_PER_DEADLOCK_TIMEOUT, 1);
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz first_look = TimestampTzPlusMilliseconds(now, period);
	volatile bool result = false;

	/* An event trigger of one job may run another. */
	if (get_timeout_active(look_timer()))
		return step(arg);

	enable_timeout_every(look_timer(), first_look, period);
	PG_TRY();
	{
		result = step(arg);
	}
	PG_FINALLY();
	{
		disable_timeout(look_timer(), false);
	}
	PG_END_TRY();
	return result;
}
