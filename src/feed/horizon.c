/*
 * horizon.c
 *	  The horizon of a feed, below which no row is yet to appear.
 *
 * A writer can take an id, and commit only after a reader has passed that id.
 * To prevent that, the reader stops at the horizon.  The promise is this: if a
 * row's id was made by gen_feed_ulid() in the transaction that inserted it, and
 * is below the horizon, then the caller's snapshot sees the row or none ever
 * will.
 *
 * A tick is an id's time, in the fine units of core/ordered.h.  Each id takes a
 * tick above its database's counter, and raises the counter to that tick.
 * Before its first id, a transaction leaves a note of its xid and of the
 * counter, so all its ids lie above its note.
 *
 * A reader takes the counter, and then the note of each transaction that its
 * snapshot sees as open.  Its horizon is just above the lowest of these.
 *
 * Take an id below that horizon.  It was made before the reader read the
 * counter, so its note was there to be read.  That note is below the horizon
 * too, so the snapshot sees its transaction as ended, which is the promise.
 *
 * The argument rests on four things, each of which has a file:
 *
 *	counter.c		The counter never goes back.
 *	notes.c			No note that the snapshot needs is missing.
 *	snapshots.c		We know which snapshot reads the rows.
 *	tables.c		The query finds every row that its snapshot should see.
 *
 * Where one of them may not hold, the horizon is NULL, and the poll finds no
 * rows.  If the snapshot has been given a horizon already, the poll fails with a
 * serialization failure instead.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "executor/executor.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "core/ordered.h"
#include "feed/feed.h"
#include "generate/clock.h"

PG_FUNCTION_INFO_V1(ulid_feed_horizon);

typedef struct Horizon
{
	uint64		snapshot_key;
	uint64		tick;
	uint64		checked_at;		/* query_count at the last check of tables */
} Horizon;

/* The horizons that this transaction's snapshots have been given */
static HTAB *horizons;

/* This counts the queries that have started since the session's first poll. */
static uint64 query_count;
static ExecutorStart_hook_type next_executor_start;

static void
count_query(QueryDesc *query, int flags)
{
	query_count++;
	if (next_executor_start != NULL)
		next_executor_start(query, flags);
	else
		standard_ExecutorStart(query, flags);
}

/* A session that never polls does not get the hook. */
static void
start_counting_queries(void)
{
	static bool is_counting = false;

	if (is_counting)
		return;
	next_executor_start = ExecutorStart_hook;
	ExecutorStart_hook = count_query;
	is_counting = true;
}

static void
forget_horizons(void *arg)
{
	horizons = NULL;
}

/* The table lasts until the transaction ends. */
static void
create_horizons(void)
{
	static MemoryContextCallback callback = {.func = forget_horizons};
	HASHCTL		control;

	control.keysize = sizeof(uint64);
	control.entrysize = sizeof(Horizon);
	control.hcxt = TopTransactionContext;
	horizons = hash_create("ulid feed horizons", 4, &control,
						   HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	MemoryContextRegisterResetCallback(TopTransactionContext, &callback);
}

/*
 * The server copies snapshots and reuses their memory, so an address does not
 * identify one.  We go by a hash of the transactions that it does not see.
 */
static uint64
snapshot_key(Snapshot snapshot)
{
	const unsigned char *running = (const unsigned char *) snapshot->xip;
	int			size = (int) (snapshot->xcnt * sizeof(TransactionId));
	uint64		seed = (uint64) snapshot->xmax << 1;

	if (snapshot->takenDuringRecovery)
		seed++;
	return hash_bytes_extended(running, size, seed);
}

/* Returns NULL if the snapshot has not been given a horizon. */
static Horizon *
recall_horizon(Snapshot snapshot)
{
	uint64		key = snapshot_key(snapshot);

	if (horizons == NULL)
		return NULL;
	return hash_search(horizons, &key, HASH_FIND, NULL);
}

static void
remember_horizon(Snapshot snapshot, uint64 tick)
{
	uint64		key = snapshot_key(snapshot);
	Horizon    *horizon;

	if (horizons == NULL)
		create_horizons();
	horizon = hash_search(horizons, &key, HASH_ENTER, NULL);
	horizon->tick = tick;
	horizon->checked_at = query_count;
}

/*
 * A horizon that a snapshot has been given cannot turn to NULL.  A scan that is
 * under way would keep the rows that it has found, and reject the rest.  Those
 * may have lower ids, and the reader would move past them for good.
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
new_horizon(Oid schema)
{
	uint64		lowest = ULID_MAX_TICK;
	bool		was_given = false;
	List	   *snapshots;
	List	   *new_snapshots = NIL;
	uint64		counter;
	ListCell   *cell;

	start_counting_queries();
	ulid_open_notes("ulid_feed_horizon()");
	ulid_open_counter(schema, AccessShareLock);

	/* We raise the counter to the clock, so that the horizon shows the lag. */
	counter = ulid_advance_counter(ulid_clock_us(), 0);

	snapshots = ulid_open_snapshots();
	foreach(cell, snapshots)
	{
		Snapshot	snapshot = lfirst(cell);
		Horizon    *known = recall_horizon(snapshot);
		uint64		tick;

		if (known != NULL)
		{
			tick = known->tick;
			was_given = true;
		}
		else
		{
			tick = ulid_horizon_of_notes(snapshot, counter);
			new_snapshots = lappend(new_snapshots, snapshot);
		}
		lowest = Min(lowest, tick);
	}

	/*
	 * This must come after reading the notes.  By now, each writer that was
	 * found to be over has told us of the tables that it changed.
	 */
	if (lowest != ULID_NO_HORIZON &&
		(ulid_plan_may_lack_partition() || ulid_table_lost_rows(snapshots)))
	{
		if (was_given)
			withdraw_horizon();
		lowest = ULID_NO_HORIZON;
	}

	foreach(cell, new_snapshots)
		remember_horizon(lfirst(cell), lowest);
	return lowest;
}

/* A snapshot keeps its first horizon, or a scan could skip rows. */
static uint64
caller_horizon(FmgrInfo *flinfo)
{
	Snapshot	snapshot = GetActiveSnapshot();
	Horizon    *known = recall_horizon(snapshot);

	if (known == NULL)
		return new_horizon(get_func_namespace(flinfo->fn_oid));

	/*
	 * A later query with the same snapshot may have locked further tables.  A
	 * filter calls us for each row, so we check only once after a query
	 * starts.
	 */
	if (known->tick != ULID_NO_HORIZON && known->checked_at != query_count)
	{
		if (ulid_table_lost_rows(ulid_open_snapshots()))
			withdraw_horizon();
		known->checked_at = query_count;
	}

	return known->tick;
}

Datum
ulid_feed_horizon(PG_FUNCTION_ARGS)
{
	uint64		tick = caller_horizon(fcinfo->flinfo);
	Ulid	   *id;

	if (tick == ULID_NO_HORIZON)
		PG_RETURN_NULL();

	id = palloc(sizeof(Ulid));
	ulid_set_ordered(id, tick, 0);
	PG_RETURN_ULID_P(id);
}
