/*
 * horizon.c
 *	  The ids of a feed, and the horizon below which none is yet to appear.
 *
 * The promise: a row whose id was made here by the transaction that inserted it,
 * and is below the horizon, is visible to the caller's snapshot or never will be.
 *
 * Each id takes a tick above its database's counter, and raises that to it.
 * Before its first, a transaction leaves a note of its xid and of the counter, so
 * all its ids lie above its note.  A reader reads the counter and then the notes.
 * Its horizon is just above the lowest of the counter and of the notes whose
 * transactions its snapshot does not see as ended, or that still hold their locks.
 *
 * Take an id below that horizon.  It was made before the reader read the counter,
 * so its note was there to be read.  That note is below the horizon too, so the
 * snapshot sees its transaction as ended, which is the promise.
 *
 * Nothing may happen at commit, because the reader's snapshot can be older than a
 * commit that comes before its call.  So notes stay, in a ring, and the argument
 * fails only if one is missing.  The horizon is NULL wherever that could be:
 *
 * - A note is reused half a ring after its transaction was seen to have ended.
 *	 The snapshot may be older than that sighting.
 * - A restart or a promotion leaves no notes, though a prepared transaction or a
 *	 snapshot from the standby may live on.
 *
 * counter.c keeps the counter from going back.  reader.c sees to a caller with
 * several snapshots, or with a plan that lacks a partition.
 */
#include "postgres.h"

#include "access/transam.h"
#include "access/twophase.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/lwlock.h"
#include "tcop/utility.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"

#include "core/ordered.h"
#include "feed/feed.h"

PG_FUNCTION_INFO_V1(gen_feed_ulid);
PG_FUNCTION_INFO_V1(ulid_feed_horizon);

/* Beyond one for each transaction that can be open.  A snapshot lasts for half. */
#define SPARE_NOTES 1024

#define NO_HORIZON 0

/* All xids here are full ones, since a note can outlive a wraparound. */
typedef struct Note
{
	uint64		xid;			/* 0 if the note was never used */
	uint64		tick;
	uint64		ended_before;	/* the next xid when it was seen ended, or 0 */
	Oid			database;
	bool		is_over;		/* only ever set, so under either lock mode */
} Note;

typedef struct Feed
{
	LWLock		lock;			/* for all that follows */
	uint64		first_xid;		/* the next one when the ring was first used */
	uint64		forgotten;		/* the highest ended_before that is gone */
	int			hand;
	Note		notes[FLEXIBLE_ARRAY_MEMBER];
} Feed;

typedef struct Horizon
{
	uint64		snapshot;		/* a hash of what it does not see */
	uint64		tick;
} Horizon;

static Feed *feed;

/* Those that this transaction has been given */
static HTAB *horizons;

/* The last transaction here that made ids, and its first and last */
static uint64 noted_xid;
static UlidRange made;

static int
ring_length(void)
{
	return MaxBackends + max_prepared_xacts + SPARE_NOTES;
}

static size_t
feed_size(void)
{
	return offsetof(Feed, notes) + ring_length() * sizeof(Note);
}

static void
init_feed(void *memory)
{
	Feed	   *area = memset(memory, 0, feed_size());

	LWLockInitialize(&area->lock, ulid_new_tranche("ulid feed"));
}

const UlidArea ulid_feed_area = {"ulid notes", feed_size, init_feed};

/*
 * Versions 1.2 and 1.3 both named their ring "ulid feed", with different
 * layouts, and the server refuses to attach an area of another size.  So ours
 * has a new name.  But while a server is being updated from 1.3, sessions with
 * that library still write, and a reader with a separate ring would miss their
 * rows.  Their layout is ours, so we share their ring until the next restart.
 */
static Feed *
attach_ring(void)
{
	static const UlidArea area_of_1_3 = {"ulid feed", feed_size, init_feed};

	if (ulid_counters_are_from_1_3())
		return ulid_attach(&area_of_1_3);
	return ulid_attach(&ulid_feed_area);
}

static uint64
next_xid(void)
{
	return U64FromFullTransactionId(ReadNextFullTransactionId());
}

/* Of one that is in use, and so less than an epoch before the next */
static uint64
widen(TransactionId xid, uint64 next)
{
	return next - (TransactionId) (next - xid);
}

static void
open_feed(FunctionCallInfo fcinfo, const char *function, LOCKMODE mode)
{
	/* A standby cannot see the notes of its primary. */
	PreventCommandDuringRecovery(function);

	if (feed == NULL)
	{
		Feed	   *area = attach_ring();

		LWLockAcquire(&area->lock, LW_EXCLUSIVE);
		if (area->first_xid == 0)
			area->first_xid = next_xid();
		LWLockRelease(&area->lock);
		feed = area;
	}
	ulid_open_counter(get_func_namespace(fcinfo->flinfo->fn_oid), mode);
}

/*
 * Of another transaction.  Snapshots see its rows a moment before it tells of a
 * partition that it attached for them, but it keeps its locks until after that.
 */
static bool
is_over(Note *note)
{
	if (!note->is_over && (next_xid() - note->xid > PG_INT32_MAX || ConditionalXactLockTableWait((TransactionId) note->xid, false)))
		note->is_over = true;
	return note->is_over;
}

/* The next xid must be from after the sighting. */
static void
mark_if_ended(Note *note)
{
	if (note->xid != 0 && note->ended_before == 0 && is_over(note))
		note->ended_before = next_xid();
}

/* The ring is longer than the open transactions are many, so the search ends. */
static void
leave_note(uint64 xid, uint64 tick)
{
	int			length = ring_length();
	Note	   *note;

	LWLockAcquire(&feed->lock, LW_EXCLUSIVE);
	do
	{
		feed->hand = (feed->hand + 1) % length;
		mark_if_ended(&feed->notes[(feed->hand + length / 2) % length]);
		note = &feed->notes[feed->hand];
	} while (note->xid != 0 && note->ended_before == 0);

	feed->forgotten = Max(feed->forgotten, note->ended_before);
	*note = (Note)
	{
		.xid = xid,.tick = tick,.database = MyDatabaseId
	};
	LWLockRelease(&feed->lock);
}

/* The lock shows in pg_locks who holds a feed back, and like the note it outlasts a savepoint. */
static void
begin_writing(FunctionCallInfo fcinfo, int64 us)
{
	ResourceOwner owner = CurrentResourceOwner;
	uint64		xid;

	/* After an error, the server restores the resource owner. */
	CurrentResourceOwner = TopTransactionResourceOwner;
	open_feed(fcinfo, "gen_feed_ulid()", RowShareLock);
	CurrentResourceOwner = owner;

	xid = U64FromFullTransactionId(GetTopFullTransactionId());
	leave_note(xid, ulid_advance_counter(us, 0));
	noted_xid = xid;
	ulid_set_last_of(&made.min, ULID_MAX_MS);
}

static bool
is_writing(void)
{
	return noted_xid != 0 && noted_xid == U64FromFullTransactionId(GetTopFullTransactionIdIfAny());
}

Datum
gen_feed_ulid(PG_FUNCTION_ARGS)
{
	static bool warned;
	int64		us = ulid_clock_us();
	Ulid	   *id = palloc(sizeof(Ulid));
	uint64		tick;

	if (!is_writing())
		begin_writing(fcinfo, us);
	tick = ulid_advance_counter(us, 1);
	ulid_set_ordered(id, Min(tick, ULID_MAX_TICK), ulid_load_word(ulid_draw_randomness()));
	if (tick > ULID_MAX_TICK)
		ulid_overflow_error(id);
	ulid_check_lag(id, us / ULID_USECS_PER_MS, &warned);

	if (ulid_compare(id, &made.min) < 0)
		made.min = *id;
	made.max = *id;
	PG_RETURN_ULID_P(id);
}

/* Any id between this transaction's first and last lies above its note, and below the counter. */
bool
ulid_is_covered(const Ulid *id)
{
	return is_writing() && ulid_compare(id, &made.min) >= 0 && ulid_compare(id, &made.max) <= 0;
}

/* The first tick that is not safe to read, or NO_HORIZON */
static uint64
find_horizon(Snapshot snapshot, uint64 counter)
{
	uint64		own = U64FromFullTransactionId(GetTopFullTransactionIdIfAny());
	uint64		next = next_xid();
	uint64		xmin = widen(snapshot->xmin, next);
	uint64		lowest = counter;
	int			length = ring_length();
	bool		complete;

	if (snapshot->takenDuringRecovery)
		return NO_HORIZON;
	LWLockAcquire(&feed->lock, LW_SHARED);
	for (int i = 0; i < length; i++)
	{
		Note	   *note = &feed->notes[i];

		if (note->database == MyDatabaseId && note->tick < lowest &&
			(note->xid == own || (note->xid >= xmin && XidInMVCCSnapshot((TransactionId) note->xid, snapshot)) || !is_over(note)))
			lowest = note->tick;
	}

	/* A snapshot is newer than a sighting if it has seen a later xid end. */
	complete = widen(snapshot->xmax, next) > feed->forgotten && (max_prepared_xacts == 0 || xmin >= feed->first_xid);
	LWLockRelease(&feed->lock);
	return complete ? Min(lowest + 1, ULID_MAX_TICK) : NO_HORIZON;
}

static void
forget_horizons(void *arg)
{
	horizons = NULL;
}

static Horizon *
look_up(Snapshot snapshot, HASHACTION action)
{
	uint64		key = hash_bytes_extended((const unsigned char *) snapshot->xip, (int) (snapshot->xcnt * sizeof(TransactionId)),
										  (uint64) snapshot->xmax << 1 | snapshot->takenDuringRecovery);

	if (horizons == NULL)
	{
		static MemoryContextCallback callback = {.func = forget_horizons};
		HASHCTL		control = {.keysize = sizeof(uint64),.entrysize = sizeof(Horizon),.hcxt = TopTransactionContext};

		horizons = hash_create("ulid feed horizons", 4, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
		MemoryContextRegisterResetCallback(TopTransactionContext, &callback);
	}
	return hash_search(horizons, &key, action, NULL);
}

/*
 * A horizon that a snapshot has been given cannot turn to NULL.  A scan that is
 * under way would drop its remaining rows, and return the ones before them,
 * whose ids may be higher.
 */
static void
withdraw_horizon(void)
{
	ereport(ERROR,
			(errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			 errmsg("could not keep the feed's horizon due to a concurrent change of a table"),
			 errhint("Poll again in a new transaction.")));
}

/*
 * Works out the horizon for a snapshot that has none yet.  It is the lowest of
 * those for all open snapshots, since any of them may be reading the rows.
 */
static uint64
new_horizon(FunctionCallInfo fcinfo)
{
	uint64		lowest = ULID_MAX_TICK;
	bool		was_given = false;
	List	   *snapshots;
	List	   *new_snapshots = NIL;
	uint64		counter;
	ListCell   *cell;

	open_feed(fcinfo, "ulid_feed_horizon()", AccessShareLock);

	/* Raising the counter to the clock makes the horizon's time show the lag. */
	counter = ulid_advance_counter(ulid_clock_us(), 0);

	snapshots = ulid_open_snapshots();
	foreach(cell, snapshots)
	{
		Snapshot	snapshot = lfirst(cell);
		Horizon    *known = look_up(snapshot, HASH_FIND);
		uint64		tick;

		if (known != NULL)
		{
			tick = known->tick;
			was_given = true;
		}
		else
		{
			tick = find_horizon(snapshot, counter);
			new_snapshots = lappend(new_snapshots, snapshot);
		}
		lowest = Min(lowest, tick);
	}

	/*
	 * This must come after reading the notes.  By now, each writer that was
	 * found to be over has told us of the tables that it changed.
	 */
	if (lowest != NO_HORIZON &&
		(ulid_plan_may_lack_partition() ||
		 ulid_table_was_rewritten(snapshots, IsolationUsesXactSnapshot())))
	{
		if (was_given)
			withdraw_horizon();
		lowest = NO_HORIZON;
	}

	foreach(cell, new_snapshots)
		look_up(lfirst(cell), HASH_ENTER)->tick = lowest;
	return lowest;
}

/*
 * A filter calls us for each row.  This is true only for the first call from
 * one place in a plan.  PL/pgSQL keeps its expressions for a whole transaction,
 * so each statement from the client counts afresh.
 */
static bool
is_first_call(FmgrInfo *flinfo)
{
	TimestampTz statement = GetCurrentStatementStartTimestamp();
	TimestampTz *last_statement = flinfo->fn_extra;

	if (last_statement == NULL)
	{
		last_statement = MemoryContextAlloc(flinfo->fn_mcxt,
											sizeof(TimestampTz));
		flinfo->fn_extra = last_statement;
	}
	else if (*last_statement == statement)
		return false;

	*last_statement = statement;
	return true;
}

/* A snapshot keeps its first horizon, or a scan could skip rows. */
static uint64
caller_horizon(FunctionCallInfo fcinfo)
{
	Snapshot	snapshot = GetActiveSnapshot();
	Horizon    *known = look_up(snapshot, HASH_FIND);

	if (known == NULL)
		return new_horizon(fcinfo);

	/* A later query with the same snapshot may have locked further tables. */
	if (known->tick != NO_HORIZON &&
		is_first_call(fcinfo->flinfo) &&
		ulid_table_was_rewritten(list_make1(snapshot), false))
		withdraw_horizon();

	return known->tick;
}

Datum
ulid_feed_horizon(PG_FUNCTION_ARGS)
{
	uint64		tick = caller_horizon(fcinfo);
	Ulid	   *id;

	if (tick == NO_HORIZON)
		PG_RETURN_NULL();
	id = palloc(sizeof(Ulid));
	ulid_set_ordered(id, tick, 0);
	PG_RETURN_ULID_P(id);
}
