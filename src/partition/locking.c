/*
 * locking.c
 *	  Take all the locks that a job needs, before it changes anything.
 *
 * A job creates or drops partitions by ordinary statements with the caller's
 * rights, so that event triggers and other extensions see them.  Those
 * statements must find their locks taken already, for two reasons.  They name
 * tables, and a name can pass to another table during a wait.  And they would
 * wait for one table while holding another, which can deadlock.
 *
 * So we take the locks by OID, all or none.  An attempt waits for its first
 * lock for as long as it takes, and for the others only briefly, as waiting.c
 * explains.  If one is not to be had, we release them all, pause, and start
 * again with that one.  That way we learn the order in which the application
 * takes them.
 */
#include "postgres.h"

#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "common/pg_prng.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "utils/acl.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "partition/partition.h"

/* We go on trying for this long, unless lock_timeout is set. */
#define DEFAULT_PATIENCE_MS 60000

/* A pause is longer by up to this, so that two jobs do not stay in step. */
#define MAX_JITTER_MS 10

/* What is kept from one attempt to the next */
typedef struct Locker
{
	Oid			relid;			/* the parent */
	UlidParent *parent;			/* receives its partitions */
	UlidJobPlanner plan;
	void	   *job;			/* for plan */
	List	   *locks;			/* of UlidLock, in the order to take them */
	bool		was_busy;		/* did the last attempt fail to get one? */
} Locker;

/*
 * Take the locks in order.  If one is busy, move it to the front of the list
 * for the next attempt, and return false.
 */
static bool
take_locks(Locker *locker)
{
	for (int i = 0; i < list_length(locker->locks); i++)
	{
		UlidLock   *lock = list_nth(locker->locks, i);
		bool		granted;

		CHECK_FOR_INTERRUPTS();
		if (i == 0)
			granted = ulid_lock_patiently(lock);
		else
			granted = ulid_lock_briefly(lock);

		if (!granted)
		{
			locker->locks = list_delete_nth_cell(locker->locks, i);
			locker->locks = lcons(lock, locker->locks);
			return false;
		}
	}
	return true;
}

/* Return the locks that the job needs as things stand, or NIL if it is done. */
static List *
needed_locks(Locker *locker)
{
	List	   *locks = locker->plan(locker->parent, locker->job);
	ListCell   *cell;

	if (locks == NIL)
		return NIL;

	/* A partition's constraint includes those of all the tables above it. */
	foreach(cell, get_partition_ancestors(locker->relid))
		locks = ulid_add_lock(locks, lfirst_oid(cell), AccessShareLock);
	return ulid_merge_locks(locks);
}

/*
 * Make one attempt.  This is a UlidStep, so returning false releases the locks.
 *
 * Only the partitions tell which locks are needed, and they can change until we
 * have those locks.  So we plan the job again each time, and succeed when it
 * needs just the locks that we hold.
 */
static bool
attempt(void *arg)
{
	Locker	   *locker = arg;
	List	   *needed;

	/* Check first, so that a stranger cannot hold up the table's users. */
	if (!object_ownercheck(RelationRelationId, locker->relid, GetUserId()))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE,
					   get_rel_name(locker->relid));

	locker->was_busy = !take_locks(locker);
	if (locker->was_busy)
		return false;

	ulid_read_parent(locker->parent, locker->relid, NoLock);
	needed = needed_locks(locker);
	if (ulid_same_locks(needed, ulid_merge_locks(locker->locks)))
		return true;

	locker->locks = needed;
	return false;
}

/* Raise an error if we should make no more attempts. */
static void
check_patience(const Locker *locker, TimestampTz first_failure)
{
	const UlidLock *busy = linitial(locker->locks);
	char	   *name = get_rel_name(busy->relid);
	int			patience = DEFAULT_PATIENCE_MS;

	/* A table that has been dropped will not be busy again. */
	if (name == NULL)
		return;

	/*
	 * We cannot release the locks from before the call, nor our snapshot,
	 * which CREATE INDEX CONCURRENTLY waits for.  Only our failing frees a
	 * session that waits for those.
	 */
	if (ulid_would_deadlock(busy) ||
		ulid_keeps_waiting(2 * (int64) DeadlockTimeout))
		ereport(ERROR,
				(errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				 errmsg("could not obtain lock on table \"%s\"", name),
				 errdetail("Another session is waiting for a lock or a snapshot "
						   "that this one took before the call."),
				 errhint("Make each call in a transaction of its own, "
						 "and not while an index of that table is built concurrently.")));

	if (LockTimeout > 0)
		patience = LockTimeout;
	if (TimestampDifferenceExceeds(first_failure, GetCurrentTimestamp(),
								   patience))
		ereport(ERROR,
				(errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				 errmsg("could not obtain lock on table \"%s\"", name),
				 errdetail("The table stayed in use, and a longer wait for it could have aborted another transaction."),
				 errhint("Call the function again at a quieter time.")));
}

/*
 * A failed attempt has held up the application.  Leave it alone for as long
 * again, or for deadlock_timeout at most.
 */
static void
pause_after(TimestampTz attempt_start)
{
	long		spent = TimestampDifferenceMilliseconds(attempt_start,
														GetCurrentTimestamp());
	double		jitter = MAX_JITTER_MS * pg_prng_double(&pg_global_prng_state);
	double		milliseconds = Min(spent, DeadlockTimeout) + jitter;

	DirectFunctionCall1(pg_sleep, Float8GetDatum(milliseconds / 1000));
}

/*
 * Take the locks for a job on the table relid, and read its partitions into
 * *parent.  plan is called several times, and the last call holds good.
 *
 * Returns false if there is nothing to do.  No lock is kept then, and none was
 * taken that readers or writers wait for.
 */
bool
ulid_lock_for_job(UlidParent *parent, Oid relid, UlidJobPlanner plan,
				  void *job)
{
	Locker		locker = {0};
	TimestampTz first_failure = 0;

	locker.relid = relid;
	locker.parent = parent;
	locker.plan = plan;
	locker.job = job;
	locker.locks = ulid_add_lock(NIL, relid, AccessShareLock);

	while (locker.locks != NIL)
	{
		TimestampTz start = GetCurrentTimestamp();

		if (ulid_try(attempt, &locker, NULL))
		{
			parent->locks = locker.locks;
			return true;
		}

		if (locker.was_busy)
		{
			if (first_failure == 0)
				first_failure = GetCurrentTimestamp();
			check_patience(&locker, first_failure);
			pause_after(start);
		}
	}
	return false;
}
