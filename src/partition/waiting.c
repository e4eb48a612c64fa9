/*
 * waiting.c
 *	  Wait for one lock, with little risk that another session is aborted.
 *
 * Suppose that we hold "visits" and wait for "users", while a transaction has
 * written to "users" and now waits for "visits".  No order of locking avoids
 * that, since the application may write in either order.  The server would
 * abort one of us, and it may well choose the application.
 *
 * The server looks for a deadlock once in each wait, when that wait has lasted
 * for deadlock_timeout, and it aborts only the session that looks.  So we are
 * harmless if we are not waiting at any moment when a session looks.  The lock
 * table, which pg_locks shows, tells when each wait began.  From that we know
 * how long we may wait, and we set lock_timeout to end our wait sooner.
 *
 * This assumes that every session has the same deadlock_timeout as we have.
 *
 * A table that always has a reader would never come free in so short a wait.
 * So the first lock of an attempt waits as an ordinary statement does, while
 * watch.c looks for deadlocks.  Few sessions can be waiting for us then, since
 * we hold only what the transaction had before the call.
 *
 * It would be simpler never to wait.  But only a waiting request holds back
 * newcomers, and without that a busy table may never be free.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/lock.h"
#include "storage/proc.h"
#include "utils/guc.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "partition/partition.h"

/* The first wait for a lock is this long, and each further one doubles. */
#define FIRST_WAIT_MS 4

/* A wait for one lock, with a limit */
typedef struct TimedWait
{
	const UlidLock *lock;
	int64		milliseconds;
} TimedWait;

static void
free_lock_table(LockData *table)
{
	pfree(table->locks);
	pfree(table);
}

/* Return the entries of the lock table whose sessions are waiting. */
static List *
find_waiters(LockData *table)
{
	List	   *waiters = NIL;

	for (int i = 0; i < table->nelements; i++)
	{
		if (table->locks[i].waitLockMode != NoLock)
			waiters = lappend(waiters, &table->locks[i]);
	}
	return waiters;
}

static int64
milliseconds_waited(const LockInstanceData *waiter)
{
	/* The server notes the time just after a wait has begun. */
	if (waiter->waitStart == 0)
		return 0;
	return TimestampDifferenceMilliseconds(waiter->waitStart,
										   GetCurrentTimestamp());
}

/* Does this entry of the lock table stand in the way of such a request? */
static bool
blocks(const LockInstanceData *holder, const LOCKTAG *tag, LOCKMODE wanted)
{
	if (memcmp(&holder->locktag, tag, sizeof(LOCKTAG)) != 0)
		return false;

	for (LOCKMODE held = AccessShareLock; held <= AccessExclusiveLock; held++)
	{
		if ((holder->holdMask & LOCKBIT_ON(held)) != 0 &&
			DoLockModesConflict(held, wanted))
			return true;
	}
	return false;
}

/*
 * Return the milliseconds for which no session will look for a deadlock.  The
 * result is zero or less if one may be looking now.
 *
 * A quarter of deadlock_timeout is left on either side of each look, because
 * on a busy machine both that session and ours can wake up late.
 */
static int64
time_until_next_look(List *waiters)
{
	int64		margin = DeadlockTimeout / 4;
	int64		earliest_look = DeadlockTimeout - margin;
	int64		latest_look = DeadlockTimeout + margin;
	int64		time_left = earliest_look;	/* for a wait that begins now */
	ListCell   *cell;

	foreach(cell, waiters)
	{
		int64		waited = milliseconds_waited(lfirst(cell));

		if (waited <= latest_look)
			time_left = Min(time_left, earliest_look - waited);
	}
	return time_left;
}

/*
 * Return our own process id, followed by those of the sessions that wait for
 * us, directly or through others.  A parallel worker counts as its leader.
 */
static List *
find_held_up(LockData *table)
{
	List	   *waiters = find_waiters(table);
	List	   *pids = list_make1_int(MyProcPid);

	/* The list grows while we walk it. */
	for (int n = 0; n < list_length(pids); n++)
	{
		for (int i = 0; i < table->nelements; i++)
		{
			LockInstanceData *holder = &table->locks[i];
			ListCell   *cell;

			if (holder->leaderPid != list_nth_int(pids, n))
				continue;
			foreach(cell, waiters)
			{
				LockInstanceData *waiter = lfirst(cell);

				if (blocks(holder, &waiter->locktag, waiter->waitLockMode))
					pids = list_append_unique_int(pids, waiter->leaderPid);
			}
		}
	}
	list_free(waiters);
	return pids;
}

/* Is this lock kept from us by a session that is waiting for us? */
bool
ulid_would_deadlock(const UlidLock *lock)
{
	LockData   *table = GetLockStatusData();
	List	   *held_up = list_delete_first(find_held_up(table));
	LOCKTAG		tag;
	bool		found = false;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, lock->relid);
	for (int i = 0; i < table->nelements; i++)
	{
		LockInstanceData *holder = &table->locks[i];

		if (blocks(holder, &tag, lock->mode) &&
			list_member_int(held_up, holder->leaderPid))
			found = true;
	}
	list_free(held_up);
	free_lock_table(table);
	return found;
}

/* Do we have a lock on this table already that keeps its writers out? */
static bool
keeps_writers_out(Oid relid)
{
	LockData   *table = GetLockStatusData();
	LOCKTAG		tag;
	bool		found = false;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, relid);
	for (int i = 0; i < table->nelements; i++)
	{
		LockInstanceData *holder = &table->locks[i];

		if (holder->pid == MyProcPid && blocks(holder, &tag, RowExclusiveLock))
			found = true;
	}
	free_lock_table(table);
	return found;
}

/*
 * May we join the queue for this lock?
 *
 * There is one deadlock that the server reports with no wait at all: a session
 * that we wait for asks for more of the same table, and what we have of that
 * table is in its way.  So if we keep writers out, then by queueing we would
 * abort any reader that goes on to write.  If our lock is a weaker one we do
 * queue, or a busy table would never be free.  Only a reader or writer that
 * goes on to a command such as ALTER TABLE is then at risk.
 */
static bool
may_queue(const UlidLock *lock)
{
	return !keeps_writers_out(lock->relid) && !ulid_would_deadlock(lock);
}

/* Return the milliseconds that we may now wait for a lock, if any. */
static int64
longest_wait(void)
{
	LockData   *table = GetLockStatusData();
	List	   *waiters = find_waiters(table);
	int64		limit = time_until_next_look(waiters);

	if (LockTimeout > 0)
		limit = Min(limit, LockTimeout);

	list_free(waiters);
	free_lock_table(table);
	return limit;
}

/* This is a UlidStep, which raises an error if the TimedWait runs out. */
static bool
wait_with_timeout(void *arg)
{
	TimedWait  *wait = arg;
	int			settings = NewGUCNestLevel();
	char		timeout[32];

	/* A lock_timeout of zero would mean no limit. */
	Assert(wait->milliseconds > 0);

	snprintf(timeout, sizeof(timeout), INT64_FORMAT, wait->milliseconds);
	set_config_option("lock_timeout", timeout, PGC_USERSET, PGC_S_SESSION,
					  GUC_ACTION_SAVE, true, 0, false);
	LockRelationOid(wait->lock->relid, wait->lock->mode);

	/*
	 * The timeout can strike just as the lock is granted.  Its error must be
	 * raised here, where it is caught, and not at some later point.
	 */
	CHECK_FOR_INTERRUPTS();

	AtEOXact_GUC(true, settings);
	return true;
}

static bool
is_deadlock(const ErrorData *error)
{
	return error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED;
}

static bool
is_timeout_or_deadlock(const ErrorData *error)
{
	if (error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE)
		return true;
	return is_deadlock(error);
}

/*
 * Wait for a lock for a limited time, and return whether we have it.
 *
 * If the statement's timeout runs out together with ours, the server reports
 * only ours and forgets the other.  So we report that one ourselves.
 */
static bool
try_timed_wait(TimedWait *wait)
{
	bool		had_statement_timeout = get_timeout_active(STATEMENT_TIMEOUT);

	if (ulid_try(wait_with_timeout, wait, is_timeout_or_deadlock))
		return true;

	if (had_statement_timeout && !get_timeout_active(STATEMENT_TIMEOUT))
		ereport(ERROR,
				(errcode(ERRCODE_QUERY_CANCELED),
				 errmsg("canceling statement due to statement timeout")));
	return false;
}

/*
 * Take a lock if that needs no wait that could abort another session.  Returns
 * false otherwise, and the caller should then release the locks that it has.
 *
 * The waits start short, so that we soon notice a holder that has begun to
 * wait for us.
 */
bool
ulid_lock_briefly(const UlidLock *lock)
{
	if (ConditionalLockRelationOid(lock->relid, lock->mode))
		return true;

	for (int64 wanted = FIRST_WAIT_MS;; wanted *= 2)
	{
		int64		limit = longest_wait();
		TimedWait	wait;

		if (limit <= 0 || !may_queue(lock))
			return false;

		wait.lock = lock;
		wait.milliseconds = Min(wanted, limit);
		if (try_timed_wait(&wait))
			return true;
		if (wanted >= limit)
			return false;
	}
}

/* This is a UlidStep, which waits for a UlidLock as any statement would. */
static bool
wait_in_queue(void *arg)
{
	UlidLock   *lock = arg;

	LockRelationOid(lock->relid, lock->mode);
	return true;
}

/* This is a UlidStep too, which returns false if that wait is a deadlock. */
static bool
wait_unless_deadlocked(void *arg)
{
	return ulid_try(wait_in_queue, arg, is_deadlock);
}

/*
 * Take a lock, however long its holders need.  Returns false if we may not wait
 * for them, or if one of them comes to wait for us.
 *
 * Sessions that merely queue up behind us are in no danger: the server moves
 * them ahead if that resolves a deadlock.
 */
bool
ulid_lock_patiently(UlidLock *lock)
{
	if (ConditionalLockRelationOid(lock->relid, lock->mode))
		return true;
	if (!may_queue(lock))
		return false;
	return ulid_watch(wait_unless_deadlocked, lock);
}

/* Has a session waited for a table that we hold, for longer than this? */
bool
ulid_keeps_waiting(int64 milliseconds)
{
	LockData   *table = GetLockStatusData();
	List	   *waiters = find_waiters(table);
	bool		found = false;

	for (int i = 0; i < table->nelements; i++)
	{
		LockInstanceData *holder = &table->locks[i];
		ListCell   *cell;

		if (holder->pid != MyProcPid ||
			holder->locktag.locktag_type != LOCKTAG_RELATION)
			continue;
		foreach(cell, waiters)
		{
			LockInstanceData *waiter = lfirst(cell);

			if (blocks(holder, &waiter->locktag, waiter->waitLockMode) &&
				milliseconds_waited(waiter) > milliseconds)
				found = true;
		}
	}
	list_free(waiters);
	free_lock_table(table);
	return found;
}
