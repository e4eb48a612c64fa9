/*
 * feed.c
 *	  Ids that a reader can poll for without missing one.
 *
 * The promise: a row whose id was made here by the transaction that inserted it,
 * and is below the horizon, is visible to the caller's snapshot or never will be.
 *
 * Each id takes a tick above a shared counter, and raises the counter to it.
 * Before its first, a transaction leaves a note of its xid and of the counter, so
 * all its ids lie above its note.  A reader reads the counter and then the notes.
 * Its horizon is just above the lowest of the counter and of the notes whose
 * transactions its snapshot does not see as ended.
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
 */
#include "postgres.h"

#include "access/transam.h"
#include "access/twophase.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/lwlock.h"
#include "storage/procarray.h"
#include "tcop/utility.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "core/ordered.h"
#include "generate/generate.h"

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
} Note;

typedef struct Feed
{
	pg_atomic_uint64 counter;
	LWLock		lock;			/* for all that follows */
	uint64		first_xid;		/* the next one when the ring was first used */
	uint64		forgotten;		/* the highest ended_before that is gone */
	int			hand;
	Note		notes[FLEXIBLE_ARRAY_MEMBER];
} Feed;

/* Of the snapshots with one xmax, a later one has fewer running transactions. */
typedef struct Horizon
{
	struct
	{
		TransactionId xmax;
		uint32		running;
	}			snapshot;
	uint64		tick;
} Horizon;

static Feed *feed;

/* Those that this transaction has been given */
static HTAB *horizons;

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

	pg_atomic_init_u64(&area->counter, 0);
	LWLockInitialize(&area->lock, ulid_new_tranche("ulid feed"));
}

const UlidArea ulid_feed_area = {"ulid feed", feed_size, init_feed};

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
open_feed(const char *function)
{
	Feed	   *area;

	if (likely(feed != NULL))
		return;

	/* A standby cannot see the notes of its primary. */
	PreventCommandDuringRecovery(function);

	area = ulid_attach(&ulid_feed_area);
	LWLockAcquire(&area->lock, LW_EXCLUSIVE);
	if (area->first_xid == 0)
		area->first_xid = next_xid();
	LWLockRelease(&area->lock);
	feed = area;
}

/* Raise the counter by the step, or to the clock if that is more. */
static uint64
advance(int64 us, uint64 step)
{
	uint64		old = pg_atomic_read_u64(&feed->counter);
	uint64		tick;

	do
		tick = Max(old + step, ulid_tick_of(us));
	while (!pg_atomic_compare_exchange_u64(&feed->counter, &old, tick));
	return tick;
}

static void
mark_if_ended(Note *note)
{
	if (note->xid == 0 || note->ended_before != 0)
		return;

	/* The next xid is read again, since it must be from after the sighting. */
	if (next_xid() - note->xid > PG_INT32_MAX || !TransactionIdIsInProgress((TransactionId) note->xid))
		note->ended_before = next_xid();
}

/* The ring is longer than the open transactions are many, so the search ends. */
static void
leave_note(uint64 xid)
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
		.xid = xid,.tick = pg_atomic_read_u64(&feed->counter),.database = MyDatabaseId
	};
	LWLockRelease(&feed->lock);
}

Datum
gen_feed_ulid(PG_FUNCTION_ARGS)
{
	static uint64 noted_xid;
	static bool warned;
	int64		us = ulid_clock_us();
	Ulid	   *id = palloc(sizeof(Ulid));
	uint64		xid;
	uint64		tick;

	open_feed("gen_feed_ulid()");
	xid = U64FromFullTransactionId(GetTopFullTransactionId());
	if (xid != noted_xid)
		leave_note(xid);
	noted_xid = xid;

	tick = advance(us, 1);
	ulid_set_ordered(id, Min(tick, ULID_MAX_TICK), ulid_load_word(ulid_draw_randomness()));
	if (tick > ULID_MAX_TICK)
		ulid_overflow_error(id);
	ulid_check_lag(id, us / ULID_USECS_PER_MS, &warned);
	PG_RETURN_ULID_P(id);
}

/* The first tick that is not safe to read, or NO_HORIZON */
static uint64
find_horizon(Snapshot snapshot)
{
	uint64		own = U64FromFullTransactionId(GetTopFullTransactionIdIfAny());
	uint64		next = next_xid();
	uint64		xmin = widen(snapshot->xmin, next);
	int			length = ring_length();
	bool		complete;

	/* To the clock, or after a restart no row would be below the horizon. */
	uint64		lowest = advance(ulid_clock_us(), 0);

	LWLockAcquire(&feed->lock, LW_SHARED);
	for (int i = 0; i < length; i++)
	{
		const Note *note = &feed->notes[i];

		if (note->database == MyDatabaseId && note->xid >= xmin && note->tick < lowest &&
			(note->xid == own || XidInMVCCSnapshot((TransactionId) note->xid, snapshot)))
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

/* One for each snapshot.  A scan in which it turned to NULL would skip rows. */
static uint64
horizon_of(Snapshot snapshot)
{
	Horizon		wanted = {{snapshot->xmax, snapshot->xcnt}, NO_HORIZON};
	Horizon    *known;

	if (snapshot->takenDuringRecovery)
		return NO_HORIZON;
	if (horizons == NULL)
	{
		static MemoryContextCallback callback = {.func = forget_horizons};
		HASHCTL		control = {.keysize = sizeof(wanted.snapshot),.entrysize = sizeof(Horizon),.hcxt = TopTransactionContext};

		horizons = hash_create("ulid feed horizons", 4, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
		MemoryContextRegisterResetCallback(TopTransactionContext, &callback);
	}

	if ((known = hash_search(horizons, &wanted, HASH_FIND, NULL)) != NULL)
		return known->tick;
	wanted.tick = find_horizon(snapshot);
	*(Horizon *) hash_search(horizons, &wanted, HASH_ENTER, NULL) = wanted;
	return wanted.tick;
}

Datum
ulid_feed_horizon(PG_FUNCTION_ARGS)
{
	uint64		tick;
	Ulid	   *id;

	open_feed("ulid_feed_horizon()");
	tick = horizon_of(GetActiveSnapshot());
	if (tick == NO_HORIZON)
		PG_RETURN_NULL();
	id = palloc(sizeof(Ulid));
	ulid_set_ordered(id, tick, 0);
	PG_RETURN_ULID_P(id);
}
