/*
 * notes.c
 *	  The ring in shared memory in which each writer of a feed leaves a note.
 *
 * A note says that a transaction's ids all lie above a certain tick.  It cannot
 * be removed when the transaction commits, because a reader's snapshot may be
 * older than that commit.  So notes stay until their place in the ring is
 * needed.
 *
 * A reader must know when a note that it needs may be missing.  That can happen
 * in two ways, and then the horizon is NULL:
 *
 * - The note's place was reused.  That happens half a ring after its
 *	 transaction was seen to have ended, and the snapshot may be older than that
 *	 sighting.
 *
 * - The server was restarted or promoted.  That leaves no notes, though a
 *	 prepared transaction or a snapshot from the standby may live on.
 *
 * Transaction ids have 64 bits here, since a note can outlive a wraparound.
 */
#include "postgres.h"

#include "access/transam.h"
#include "access/twophase.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/lwlock.h"
#include "tcop/utility.h"
#include "utils/snapmgr.h"

#include "core/ordered.h"
#include "feed/feed.h"

/*
 * The ring has this many notes beyond one for each transaction that can be
 * open.  A snapshot gets a horizon until about half that many writers have come
 * after it.
 */
#define SPARE_NOTES 1024

typedef struct Note
{
	uint64		xid;			/* 0 if the note was never used */
	uint64		tick;			/* the counter before the first id */
	uint64		ended_before;	/* the next xid when it was seen ended, or 0 */
	Oid			database;
	bool		is_over;		/* only ever set, so a shared lock will do */
} Note;

typedef struct Ring
{
	LWLock		lock;			/* protects all that follows */
	uint64		first_xid;		/* the next xid when the ring was first used */
	uint64		forgotten;		/* the highest ended_before that is gone */
	int			hand;			/* the place of the newest note */
	Note		notes[FLEXIBLE_ARRAY_MEMBER];
} Ring;

static Ring *ring;

static int
ring_length(void)
{
	return MaxBackends + max_prepared_xacts + SPARE_NOTES;
}

static size_t
ring_size(void)
{
	return offsetof(Ring, notes) + ring_length() * sizeof(Note);
}

static void
init_ring(void *memory)
{
	Ring	   *area = memory;

	memset(area, 0, ring_size());
	LWLockInitialize(&area->lock, ulid_new_tranche("ulid feed"));
}

const UlidArea ulid_notes_area = {"ulid notes", ring_size, init_ring};

/*
 * Versions 1.2 and 1.3 both named their ring "ulid feed", with different
 * layouts, and the server refuses to attach an area of another size.  So ours
 * has a new name.  But while a server is being updated from 1.3, sessions with
 * that library still write, and a reader with a separate ring would miss their
 * rows.  Their layout is ours, so we share their ring until the next restart.
 */
static Ring *
attach_ring(void)
{
	static const UlidArea area_of_1_3 = {"ulid feed", ring_size, init_ring};

	if (ulid_counters_are_from_1_3())
		return ulid_attach(&area_of_1_3);
	return ulid_attach(&ulid_notes_area);
}

static uint64
next_xid(void)
{
	return U64FromFullTransactionId(ReadNextFullTransactionId());
}

/* Gives its epoch to an xid that is less than one epoch before the next. */
static uint64
widen_xid(TransactionId xid, uint64 next)
{
	TransactionId age = (TransactionId) next - xid;

	return next - age;
}

/* Prepares for the other calls here.  The function's name is for an error. */
void
ulid_open_notes(const char *function)
{
	Ring	   *area;

	/* A standby cannot see the notes of its primary. */
	PreventCommandDuringRecovery(function);

	if (ring != NULL)
		return;

	area = attach_ring();
	LWLockAcquire(&area->lock, LW_EXCLUSIVE);
	if (area->first_xid == 0)
		area->first_xid = next_xid();
	LWLockRelease(&area->lock);
	ring = area;
}

/*
 * Has the note's transaction, which must not be ours, released its locks?
 *
 * That is later than when snapshots see it as committed.  In between, it tells
 * the other sessions of the tables that it has changed.  A reader that trusted
 * its snapshot alone could pass a row in a partition that it has not heard of.
 */
static bool
is_over(Note *note)
{
	if (note->is_over)
		return true;

	/*
	 * No transaction stays open for half an epoch.  By then the low half of
	 * its xid, by which it is locked, could belong to another.
	 */
	if (next_xid() - note->xid > PG_INT32_MAX ||
		ConditionalXactLockTableWait((TransactionId) note->xid, false))
	{
		note->is_over = true;
		return true;
	}
	return false;
}

/* Frees a note's place for reuse, if its transaction has ended. */
static void
mark_if_ended(Note *note)
{
	if (note->xid == 0 || note->ended_before != 0)
		return;

	/* The next xid has to be read after the sighting. */
	if (is_over(note))
		note->ended_before = next_xid();
}

/*
 * Moves the hand on to a place that may be reused.  Each step also marks the
 * note that lies half a ring ahead, which will be free when the hand gets
 * there.  There are more notes than open transactions, so the search ends.
 */
static Note *
find_free_note(void)
{
	int			length = ring_length();

	Assert(LWLockHeldByMeInMode(&ring->lock, LW_EXCLUSIVE));
	for (;;)
	{
		Note	   *note;

		ring->hand = (ring->hand + 1) % length;
		mark_if_ended(&ring->notes[(ring->hand + length / 2) % length]);

		note = &ring->notes[ring->hand];
		if (note->xid == 0 || note->ended_before != 0)
			return note;
	}
}

/* Records that all the ids of this transaction will lie above the tick. */
void
ulid_leave_note(uint64 xid, uint64 tick)
{
	Note	   *note;

	LWLockAcquire(&ring->lock, LW_EXCLUSIVE);
	note = find_free_note();
	ring->forgotten = Max(ring->forgotten, note->ended_before);

	note->xid = xid;
	note->tick = tick;
	note->ended_before = 0;
	note->database = MyDatabaseId;
	note->is_over = false;
	LWLockRelease(&ring->lock);
}

/*
 * Could the note's transaction have a row that a query with this snapshot will
 * not find?  xmin is the snapshot's, and own_xid is ours or 0.
 */
static bool
holds_back(Note *note, Snapshot snapshot, uint64 xmin, uint64 own_xid)
{
	/* This transaction may yet insert a row with an id that it has made. */
	if (note->xid == own_xid)
		return true;

	/* The snapshot would take an xid of an earlier epoch for a recent one. */
	if (note->xid >= xmin &&
		XidInMVCCSnapshot((TransactionId) note->xid, snapshot))
		return true;

	return !is_over(note);
}

/* Does the ring have every note that a snapshot with these bounds needs? */
static bool
is_complete_for(uint64 xmin, uint64 xmax)
{
	/* A snapshot is newer than a sighting if it has seen a later xid end. */
	if (xmax <= ring->forgotten)
		return false;

	/* A writer from before the restart could be prepared, and has no note. */
	if (max_prepared_xacts > 0 && xmin < ring->first_xid)
		return false;

	return true;
}

/*
 * Returns the first tick that is not safe to read with this snapshot, or else
 * ULID_NO_HORIZON.  The caller must have read the counter before this call.
 */
uint64
ulid_horizon_of_notes(Snapshot snapshot, uint64 counter)
{
	FullTransactionId own = GetTopFullTransactionIdIfAny();
	uint64		own_xid = U64FromFullTransactionId(own);
	uint64		next = next_xid();
	uint64		xmin = widen_xid(snapshot->xmin, next);
	uint64		xmax = widen_xid(snapshot->xmax, next);
	uint64		lowest = counter;
	int			length = ring_length();
	bool		is_complete;

	if (snapshot->takenDuringRecovery)
		return ULID_NO_HORIZON;

	LWLockAcquire(&ring->lock, LW_SHARED);
	for (int i = 0; i < length; i++)
	{
		Note	   *note = &ring->notes[i];

		if (note->database != MyDatabaseId || note->tick >= lowest)
			continue;
		if (holds_back(note, snapshot, xmin, own_xid))
			lowest = note->tick;
	}
	is_complete = is_complete_for(xmin, xmax);
	LWLockRelease(&ring->lock);

	if (!is_complete)
		return ULID_NO_HORIZON;
	return Min(lowest + 1, ULID_MAX_TICK);
}
