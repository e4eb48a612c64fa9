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

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/lmgr.h"
#include "storage/lwlock.h"
#include "storage/procarray.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"

#include "catalog.h"
#include "core/ordered.h"
#include "feed/feed.h"

#define LEASE_MS 1000

typedef struct Counter
{
	pg_atomic_uint64 tick;
	pg_atomic_uint64 lease;		/* the millisecond that is known to be on disk */
	Oid			database;
} Counter;

typedef struct Counters
{
	LWLock		lock;			/* for giving one to a database */
	Counter		counters[FLEXIBLE_ARRAY_MEMBER];
} Counters;

static Counter *counter;
static Oid	sequence;			/* InvalidOid until the extension is updated */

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
}

const UlidArea ulid_counters_area = {"ulid counters", counters_size, init_counters};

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

/* Negative if it was never set */
static int64
read_lease(void)
{
	LOCAL_FCINFO(call, 1);
	Datum		value;

	InitFunctionCallInfoData(*call, NULL, 1, InvalidOid, NULL, NULL);
	call->args[0].value = ObjectIdGetDatum(sequence);
	call->args[0].isnull = false;
	value = pg_sequence_last_value(call);
	return call->isnull ? -1 : DatumGetInt64(value);
}

/* A horizon needs a lease too, and its reader's transaction may be read-only. */
static void
write_lease(int64 ms)
{
	bool		read_only = XactReadOnly;

	XactReadOnly = false;
	PG_TRY();
	{
		DirectFunctionCall2(setval_oid, ObjectIdGetDatum(sequence), Int64GetDatum(ms));
	}
	PG_FINALLY();
	{
		XactReadOnly = read_only;
	}
	PG_END_TRY();
	XLogFlush(XactLastRecEnd);
}

static void
renew_lease(int64 us)
{
	Oid			user;
	int			security;
	int64		lease;
	int64		ms;

	/* First, so that nobody waits for this lock while holding the next */
	LockRelationOid(sequence, AccessShareLock);
	LockDatabaseObject(RelationRelationId, sequence, 1, ExclusiveLock);
	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(ULID_FORM(pg_class, RELOID, sequence)->relowner, security | SECURITY_LOCAL_USERID_CHANGE);

	/*
	 * One that we did not write is from before the start or from a dump, and
	 * 0 is a reset.
	 */
	lease = read_lease();
	if (lease == 0)
		pg_atomic_write_u64(&counter->tick, 0);
	else if (lease > (int64) pg_atomic_read_u64(&counter->lease))
		raise_counter((uint64) Min(lease, ULID_MAX_MS) << ULID_FRACTION_BITS, 0);

	ms = (int64) (raise_counter(ulid_tick_of(us), 0) >> ULID_FRACTION_BITS);
	if (ms >= lease)
		write_lease(lease = ms + LEASE_MS);
	pg_atomic_write_u64(&counter->lease, lease);

	SetUserIdAndSecContext(user, security);
	UnlockDatabaseObject(RelationRelationId, sequence, 1, ExclusiveLock);
}

/* Once in each transaction, with a function of the extension's.  Returns the sequence. */
Oid
ulid_open_counter(Oid funcid)
{
	Oid			found = get_relname_relid("ulid_feed_lease", get_func_namespace(funcid));

	if (counter == NULL)
		counter = find_counter();
	if (found != sequence)
	{
		/* Before the update, anyone could have made one of this name. */
		sequence = OidIsValid(getExtensionOfObject(RelationRelationId, found)) ? found : InvalidOid;
		if (OidIsValid(sequence))
			renew_lease(ulid_clock_us());
	}
	return sequence;
}

/* Raise the counter by the step, or to the clock if that is more. */
uint64
ulid_advance_counter(int64 us, uint64 step)
{
	for (;;)
	{
		uint64		tick = raise_counter(ulid_tick_of(us), step);

		if (likely(tick >> ULID_FRACTION_BITS < pg_atomic_read_u64(&counter->lease)) || !OidIsValid(sequence))
			return tick;
		renew_lease(us);
	}
}
