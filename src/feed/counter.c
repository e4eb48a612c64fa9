/*
 * counter.c
 *	  A database's count of ticks, which never goes back.
 *
 * The counter is in shared memory.  Before it passes its lease, the lease is set
 * a second ahead, in the sequence ulid_feed_lease.  A sequence is logged,
 * replicated and dumped.  So after a crash, a failover or a restore the counter
 * starts above every tick that was handed out, whatever the clock says.
 *
 * Each database has its own, because its owner must be able to restore the
 * sequence, and must not be able to move the ids of others.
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
#include "utils/syscache.h"

#include "core/ordered.h"
#include "feed/feed.h"

typedef struct Counter
{
	pg_atomic_uint64 tick;
	pg_atomic_uint64 lease;		/* the millisecond that is known to be on disk */
	Oid			database;

	/*
	 * This is set in the first counter alone.  Version 1.3 has padding here,
	 * which it fills with zeroes.
	 */
	bool		made_after_1_3;
} Counter;

typedef struct Counters
{
	LWLock		lock;			/* for giving one to a database */
	Counter		counters[FLEXIBLE_ARRAY_MEMBER];
} Counters;

static Counter *counter;

/* The extension's schema, and the sequence that this session last read there */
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
	Counters   *area = memset(memory, 0, counters_size());

	LWLockInitialize(&area->lock, ulid_new_tranche("ulid counters"));
	area->counters[0].made_after_1_3 = true;
}

const UlidArea ulid_counters_area = {"ulid counters", counters_size, init_counters};

/* Did the library of version 1.3 serve the first feed since the server started? */
bool
ulid_counters_are_from_1_3(void)
{
	Counters   *area = ulid_attach(&ulid_counters_area);

	return !area->counters[0].made_after_1_3;
}

/* There are as many as backends, so one is free or belongs to a database that has none. */
static Counter *
find_counter(void)
{
	Counters   *area = ulid_attach(&ulid_counters_area);
	int			i = 0;

	LWLockAcquire(&area->lock, LW_EXCLUSIVE);
	while (i < MaxBackends && area->counters[i].database != MyDatabaseId && OidIsValid(area->counters[i].database))
		i++;
	while (i >= MaxBackends && CountDBBackends(area->counters[i % MaxBackends].database) > 0)
		i++;
	i %= MaxBackends;
	if (area->counters[i].database != MyDatabaseId)
	{
		area->counters[i].database = MyDatabaseId;
		pg_atomic_init_u64(&area->counters[i].tick, 0);
		pg_atomic_init_u64(&area->counters[i].lease, 0);
	}
	LWLockRelease(&area->lock);
	return &area->counters[i];
}

/* By the step, or to the floor if that is more */
static uint64
raise_counter(uint64 floor, uint64 step)
{
	uint64		old = pg_atomic_read_u64(&counter->tick);
	uint64		tick;

	do
		tick = Max(old + step, floor);
	while (!pg_atomic_compare_exchange_u64(&counter->tick, &old, tick));
	return tick;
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

	ms = (int64) (raise_counter(ulid_tick_of(us), 0) >> ULID_FRACTION_BITS);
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
 * because that version allows ulid_feed_horizon() in a parallel query, where the
 * server refuses to set a sequence.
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
 * Prepares for ulid_advance_counter() in this transaction.  The sequence in the
 * extension's schema stays locked in the given mode.
 */
void
ulid_open_counter(Oid schema, LOCKMODE mode)
{
	if (counter == NULL)
		counter = find_counter();

	if (!OidIsValid(known_sequence) && catalog_predates_lease(schema))
		return;

	lease_schema = schema;
	if (ulid_lock_lease(schema, mode) != known_sequence)
		renew_lease(ulid_clock_us());
}

/* Raise the counter by the step, or to the clock if that is more. */
uint64
ulid_advance_counter(int64 us, uint64 step)
{
	for (;;)
	{
		uint64		tick = raise_counter(ulid_tick_of(us), step);

		if (likely(tick >> ULID_FRACTION_BITS < pg_atomic_read_u64(&counter->lease)) || !OidIsValid(known_sequence))
			return tick;
		renew_lease(us);
	}
}
