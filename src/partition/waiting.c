/*
 * waiting.c
 *	  Wait for a lock, while holding others, without aborting anyone.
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
 * This assumes that no session has a shorter deadlock_timeout than ours.
 *
 * It would be simpler never to wait.  But only a waiting request holds back
 * newcomers, and without that a busy table may never be free.
 */
#include "postgres.h"

#include "access/transam.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/lock.h"
#include "storage/proc.h"
#include "utils/guc.h"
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
 * Is a session that keeps us from this lock itself waiting?  It probably waits
 * for us then, and our waiting for it would only stall the application.
 */
static bool
holder_is_waiting(LockData *table, List *waiters, const UlidLock *lock)
{
	LOCKTAG		tag;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, lock->relid);
	for (int i = 0; i < table->nelements; i++)
	{
		LockInstanceData *holder = &table->locks[i];
		ListCell   *cell;

		if (!blocks(holder, &tag, lock->mode))
			continue;
		foreach(cell, waiters)
		{
			LockInstanceData *waiter = lfirst(cell);

			if (waiter->leaderPid == holder->leaderPid)
				return true;
		}
	}
	return false;
}

/* Return the milliseconds that we may now wait for a lock, if any. */
static int64
longest_wait(const UlidLock *lock)
{
	LockData   *table = GetLockStatusData();
	List	   *waiters = find_waiters(table);
	int64		limit = time_until_next_look(waiters);

	if (holder_is_waiting(table, waiters, lock))
		limit = 0;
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
is_lock_timeout(const ErrorData *error)
{
	return error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE;
}

/*
 * Take a lock if that needs no wait that could abort another session.  Returns
 * false otherwise, and the caller should then release the locks that it has.
 *
 * The waits start short, so that we soon notice a holder that has begun to
 * wait for us.
 */
bool
ulid_lock_harmlessly(const UlidLock *lock)
{
	if (ConditionalLockRelationOid(lock->relid, lock->mode))
		return true;

	for (int64 wanted = FIRST_WAIT_MS;; wanted *= 2)
	{
		int64		limit = longest_wait(lock);
		TimedWait	wait;

		if (limit <= 0)
			return false;

		wait.lock = lock;
		wait.milliseconds = Min(wanted, limit);
		if (ulid_try(wait_with_timeout, &wait, is_lock_timeout))
			return true;
		if (wanted >= limit)
			return false;
	}
}

/*
 * Does this session hold a lock that an application could come to wait for?
 * Any that has written a row does, since it holds a lock on its transaction.
 */
bool
ulid_holds_locks(void)
{
	LockData   *table = GetLockStatusData();
	bool		found = false;

	for (int i = 0; i < table->nelements; i++)
	{
		LockInstanceData *entry = &table->locks[i];
		LOCKTAG    *tag = &entry->locktag;

		if (entry->pid != MyProcPid)
			continue;

		/* Every transaction has a virtual id, and reads system catalogs. */
		if (tag->locktag_type == LOCKTAG_VIRTUALTRANSACTION)
			continue;
		if (tag->locktag_type == LOCKTAG_RELATION &&
			tag->locktag_field2 < FirstNormalObjectId)
			continue;

		found = true;
	}
	free_lock_table(table);
	return found;
}

/* Has a session waited for one of our locks for longer than this? */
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

		if (holder->pid != MyProcPid)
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
