/*
 * feed.h
 *	  Ids that a reader can poll for without missing one.
 *
 * Start with the opening comment of horizon.c, which says how that works.
 */
#ifndef ULID_FEED_H
#define ULID_FEED_H

#include "nodes/pg_list.h"
#include "storage/itemptr.h"
#include "storage/lockdefs.h"
#include "utils/snapshot.h"

#include "generate/shared_memory.h"
#include "ulid.h"

/* How far ahead of the counter a new lease is set */
#define ULID_LEASE_MS 1000

/* The tick that stands for a NULL horizon.  It is lower than any real one. */
#define ULID_NO_HORIZON 0

/* lease.c */
extern Oid	ulid_lock_lease(Oid extension_schema, LOCKMODE mode);
extern int64 ulid_read_lease(Oid sequence);
extern void ulid_write_lease(Oid sequence, int64 ms);

/* counter.c */
extern const UlidArea ulid_counters_area;
extern bool ulid_counters_are_from_1_3(void);
extern void ulid_open_counter(Oid schema, LOCKMODE mode);
extern uint64 ulid_advance_counter(int64 us, uint64 step);

/* notes.c */
extern const UlidArea ulid_notes_area;
extern void ulid_open_notes(const char *function);
extern void ulid_leave_note(uint64 xid, uint64 tick);
extern uint64 ulid_horizon_of_notes(Snapshot snapshot, uint64 counter);

/* writer.c */
extern bool ulid_is_covered(const Ulid *id);

/* snapshots.c */
extern List *ulid_open_snapshots(void);

/* tables.c */
extern bool ulid_holds_lock(Oid relid, LOCKMODE mode);
extern void ulid_watch_tables(void);
extern bool ulid_plan_may_lack_partition(void);
extern bool ulid_table_lost_rows(List *snapshots);

/* moves.c */
typedef struct UlidMoves UlidMoves;

extern UlidMoves *ulid_find_moves(Oid trigger, const char *column,
								  MemoryContext context);
extern bool ulid_row_was_moved(UlidMoves *moves, Oid partition,
							   ItemPointer place, const Ulid *id);
extern bool ulid_partition_may_be_new(UlidMoves *moves, Oid partition);

#endif							/* ULID_FEED_H */
