/*
 * writer.c
 *	  The generator of a feed's ids.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/lsyscache.h"

#include "core/ordered.h"
#include "feed/feed.h"
#include "generate/clock.h"
#include "generate/random.h"

PG_FUNCTION_INFO_V1(gen_feed_ulid);

/* The last transaction of this session that left a note */
static uint64 noted_xid;

/* The first and last id that it made.  Before the first, the range is empty. */
static UlidRange made;

/* Has the current transaction left a note? */
static bool
is_writing(void)
{
	FullTransactionId xid = GetTopFullTransactionIdIfAny();

	return FullTransactionIdIsValid(xid) &&
		U64FromFullTransactionId(xid) == noted_xid;
}

/* Leaves this transaction's note, which must come before its first id. */
static void
begin_writing(Oid schema, int64 us)
{
	uint64		xid;

	ulid_open_notes("gen_feed_ulid()");

	/* This lock on the lease shows in pg_locks who holds a feed back. */
	ulid_open_counter(schema, RowShareLock);

	xid = U64FromFullTransactionId(GetTopFullTransactionId());
	ulid_leave_note(xid, ulid_advance_counter(us, 0));
	noted_xid = xid;
	ulid_set_last_of(&made.min, ULID_MAX_MS);
}

Datum
gen_feed_ulid(PG_FUNCTION_ARGS)
{
	static bool warned;
	int64		us = ulid_clock_us();
	Ulid	   *id = palloc(sizeof(Ulid));
	uint64		tick;

	if (!is_writing())
		begin_writing(get_func_namespace(fcinfo->flinfo->fn_oid), us);

	tick = ulid_advance_counter(us, 1);
	ulid_set_ordered(id, Min(tick, ULID_MAX_TICK), ulid_draw_word());
	if (tick > ULID_MAX_TICK)
		ulid_overflow_error(id);
	ulid_check_lag(id, us / ULID_USECS_PER_MS, &warned);

	if (ulid_compare(id, &made.min) < 0)
		made.min = *id;
	made.max = *id;
	PG_RETURN_ULID_P(id);
}

/*
 * Will readers wait for a row that this transaction inserts with this id?
 *
 * We need not remember each id that it has made.  Any id between its first and
 * its last lies above its note, so no horizon passes it before we end.
 */
bool
ulid_is_covered(const Ulid *id)
{
	return is_writing() &&
		ulid_compare(id, &made.min) >= 0 &&
		ulid_compare(id, &made.max) <= 0;
}
