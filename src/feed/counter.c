/*
 * counter.c
 *	  A database's count of ticks, which never goes back.
 *
 * A tick is 1/4096 of a millisecond.  The counter follows the clock while that
 * goes forward, and counts on by itself while it does not.
 *
 * The counter is in shared memory, which a crash destroys.  So it may run only
 * up to its lease, a time that is kept in a sequence.  When it gets there, the
 * lease is set a second ahead.  A sequence is logged, replicated and dumped.
 * After a crash, a failover or a restore, the counter starts from the lease,
 * and so above every tick that was handed out, whatever the clock says.
 *
 * Each database has its own counter, because whoever owns its sequence must not
 * be able to move the ids of other databases.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/lmgr.h"
#include "storage/lwlock.h"
#include "storage/procarray.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/resowner.h"
#include "utils/syscache.h"

#include "core/ordered.h"
#include "feed/feed.h"
#include "generate/clock.h"

typedef struct Counter
{
	pg_atomic_uint64 tick;
	pg_atomic_uint64 lease;		/* in milliseconds, known to be on disk */
	Oid			database;

	/*
	 * This is set in the first counter alone.  Version 1.3 has padding here,
	 * which it fills with zeroes.
	 */
	bool		made_after_1_3;
} Counter;

typedef struct Counters
{
	LWLock		lock;			/* held to give a counter to a database */
	Counter		counters[FLEXIBLE_ARRAY_MEMBER];
} Counters;

/* The counter of this session's database */
static Counter *counter;

/* The extension's schema, and the sequence that this session last read */
static Oid	lease_schema;
static Oid	known_sequence;

static size_t
counters_size(void)
{
	return offsetof(Counters, counters) + MaxBackends * sizeof(Counter);
}

static void
init_counters(void *memory)
{
	Counters   *area = memory;

	memset(area, 0, counters_size());
	LWLockInitialize(&area->lock, ulid_new_tranche("ulid counters"));
	area->counters[0].made_after_1_3 = true;
}

const UlidArea ulid_counters_area = {
	"ulid counters", counters_size, init_counters
};

/* Was the first call of a feed since the server started served by 1.3? */
bool
ulid_counters_are_from_1_3(void)
{
	Counters   *area = ulid_attach(&ulid_counters_area);

	return !area->counters[0].made_after_1_3;
}

/*
 * Returns the counter that this database has, or else one that it may take.
 *
 * Counters are taken in order and never given back, so an unused one ends the
 * search.  If all are taken, one of them belongs to a database without a
 * session, since there are as many counters as backends.  That database loses
 * nothing: it will start again from its lease.
 */
static Counter *
choose_counter(Counters *area)
{
	for (int i = 0; i < MaxBackends; i++)
	{
		Oid			database = area->counters[i].database;

		if (database == MyDatabaseId || !OidIsValid(database))
			return &area->counters[i];
	}

	/* Sessions come and go as we count, so one round may not be enough. */
	for (int i = 0;; i = (i + 1) % MaxBackends)
	{
		if (CountDBBackends(area->counters[i].database) == 0)
			return &area->counters[i];
	}
}

static Counter *
attach_counter(void)
{
	Counters   *area = ulid_attach(&ulid_counters_area);
	Counter    *chosen;

	LWLockAcquire(&area->lock, LW_EXCLUSIVE);
	chosen = choose_counter(area);
	if (chosen->database != MyDatabaseId)
	{
		chosen->database = MyDatabaseId;
		pg_atomic_init_u64(&chosen->tick, 0);
		pg_atomic_init_u64(&chosen->lease, 0);
	}
	LWLockRelease(&area->lock);
	return chosen;
}

/*
 * Adds the step to the counter, or raises it to the floor if that is more.
 * Returns the new value, which may lie beyond the lease.
 */
static uint64
raise_counter(uint64 floor, uint64 step)
{
	uint64		old = pg_atomic_read_u64(&counter->tick);

	for (;;)
	{
		uint64		tick = Max(old + step, floor);

		/* A failed exchange puts the current value into "old". */
		if (pg_atomic_compare_exchange_u64(&counter->tick, &old, tick))
			return tick;
	}
}

/*
 * Brings the counter and its lease up to date with the sequence, and extends
 * the lease if the counter or the clock has reached it.
 */
static void
renew_lease(int64 us)
{
	Oid			sequence;
	int64		lease;
	uint64		tick;
	int64		ms;

	/*
	 * One backend renews at a time, or a slow one could set the sequence
	 * back. That takes a lock of its own, which we can release at once.  The
	 * sequence is locked first, so that nobody waits for it while holding up
	 * the other backends.
	 */
	sequence = ulid_lock_lease(lease_schema, AccessShareLock);
	LockDatabaseObject(RelationRelationId, sequence, 1, ExclusiveLock);

	lease = ulid_read_lease(sequence);
	if (lease == 0)
	{
		/* This is the manual's way to return to true times. */
		pg_atomic_write_u64(&counter->tick, 0);
	}
	else if (lease > (int64) pg_atomic_read_u64(&counter->lease))
	{
		/* It was written before the server started, or by a restore. */
		uint64		used_ms = Min(lease, ULID_MAX_MS);

		raise_counter(used_ms << ULID_FRACTION_BITS, 0);
	}

	tick = raise_counter(ulid_tick_of(us), 0);
	ms = (int64) (tick >> ULID_FRACTION_BITS);
	if (ms >= lease)
	{
		lease = ms + ULID_LEASE_MS;
		ulid_write_lease(sequence, lease);
	}
	pg_atomic_write_u64(&counter->lease, lease);
	known_sequence = sequence;

	UnlockDatabaseObject(RelationRelationId, sequence, 1, ExclusiveLock);
}

/*
 * Is this a database of version 1.2 that waits for ALTER EXTENSION UPDATE?  Its
 * feeds go on without a lease, as they always did.  They could not keep one,
 * because that version allows ulid_feed_horizon() in a parallel query, where
 * the server refuses to set a sequence.
 */
static bool
catalog_predates_lease(Oid schema)
{
	oidvector  *no_arguments = buildoidvector(NULL, 0);
	Oid			horizon;

	horizon = GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid,
							  CStringGetDatum("ulid_feed_horizon"),
							  PointerGetDatum(no_arguments),
							  ObjectIdGetDatum(schema));
	return OidIsValid(horizon) &&
		func_parallel(horizon) == PROPARALLEL_RESTRICTED;
}

/*
 * Prepares for ulid_advance_counter() in this transaction.  The schema is the
 * extension's.  The sequence stays locked in the given mode.
 */
void
ulid_open_counter(Oid schema, LOCKMODE mode)
{
	ResourceOwner owner = CurrentResourceOwner;
	Oid			sequence;

	if (counter == NULL)
		counter = attach_counter();

	if (!OidIsValid(known_sequence) && catalog_predates_lease(schema))
		return;

	/*
	 * Like a writer's note, this lock must outlast a rollback to a savepoint.
	 * The lock for renewing must not, or an error there would block the feed.
	 * After an error, the server restores the resource owner.
	 */
	CurrentResourceOwner = TopTransactionResourceOwner;
	sequence = ulid_lock_lease(schema, mode);
	CurrentResourceOwner = owner;

	lease_schema = schema;
	if (sequence != known_sequence)
		renew_lease(ulid_clock_us());
}

/*
 * Adds the step to the counter, or raises it to the clock if that is more.
 * Returns the new value, once a lease that covers it is on disk.
 */
uint64
ulid_advance_counter(int64 us, uint64 step)
{
	Assert(counter != NULL);
	for (;;)
	{
		uint64		tick = raise_counter(ulid_tick_of(us), step);
		uint64		ms = tick >> ULID_FRACTION_BITS;

		if (likely(ms < pg_atomic_read_u64(&counter->lease)))
			return tick;

		/* A database of version 1.2 has no lease. */
		if (!OidIsValid(known_sequence))
			return tick;

		/* Renewing can make the counter jump, so we take another tick. */
		renew_lease(us);
	}
}
