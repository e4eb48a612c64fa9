/*
 * moves.c
 *	  Recognising a row that an UPDATE has moved from another partition.
 *
 * Such a row keeps its old id, and no reader can miss it: every snapshot sees
 * it either where it was or where it is.  But the server reports the move to
 * the guard as an INSERT, with no word of where the row came from.
 *
 * So we compare the table before the statement with the table now.  The two
 * snapshots differ only in how much of this transaction they see.  A version of
 * a row that only the first sees is a departure, and one that only the second
 * sees is an arrival.  An old id may arrive as often as it has departed.
 *
 * The scans themselves use SnapshotAny, which takes no predicate locks.
 * Nothing that they read reaches the user.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/relscan.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "catalog/pg_index.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "lib/ilist.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/fmgroids.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog.h"
#include "feed/feed.h"

/* About this many searches of an index take as long as reading one page. */
#define SEARCHES_PER_PAGE 4

/* A partition that the statement may have written to */
typedef struct Source
{
	Oid			relid;
	AttrNumber	attnum;			/* of the id */
	Oid			index;			/* on the id, or InvalidOid */
} Source;

/* What the statement has done to the rows with one id */
typedef struct Move
{
	Ulid		id;				/* the hash key */
	int			departures;
	int			arrivals;

	/* Where the last of the arrivals is */
	Oid			partition;
	ItemPointerData place;
} Move;

/* The guards of all a table's partitions share this for one statement. */
struct UlidMoves
{
	dlist_node	link;			/* in all_moves */
	MemoryContext context;		/* the statement's */
	MemoryContextCallback on_reset;
	CommandId	first_command;	/* the statement's own */
	Oid			guarded_table;
	char	   *column;

	/* A trigger or a cascade can add to these, under a later command. */
	List	   *sources;
	CommandId	sources_command;
	bool		all_have_index;
	int64		pages;

	int64		searches;		/* of indexes, since the last full reading */
	HTAB	   *by_id;			/* the last count, or NULL */
};

/* There can be several, since a trigger can run statements of its own. */
static dlist_head all_moves = DLIST_STATIC_INIT(all_moves);

/*
 * Returns the table on which the user created the guard, of which a partition
 * has a copy.  A row from outside that table was never checked, and is new to
 * its readers.
 */
static Oid
find_guarded_table(Oid trigger)
{
	return ulid_original_trigger(trigger)->tgrelid;
}

/* Returns a btree of all rows that starts with the column, or InvalidOid. */
static Oid
find_index(Relation table, AttrNumber attnum)
{
	ListCell   *cell;

	foreach(cell, RelationGetIndexList(table))
	{
		Oid			index = lfirst_oid(cell);
		HeapTuple	row = ulid_catalog_row(INDEXRELID, index);
		Form_pg_index form = (Form_pg_index) GETSTRUCT(row);

		if (form->indisvalid &&
			form->indkey.values[0] == attnum &&
			heap_attisnull(row, Anum_pg_index_indpred, NULL) &&
			ULID_FORM(pg_class, RELOID, index)->relam == BTREE_AM_OID)
			return index;
	}
	return InvalidOid;
}

static void
add_source(UlidMoves *moves, Oid relid)
{
	Relation	table = table_open(relid, NoLock);
	Source	   *source = MemoryContextAlloc(moves->context, sizeof(Source));
	MemoryContext caller;

	source->relid = relid;
	source->attnum = get_attnum(relid, moves->column);
	source->index = find_index(table, source->attnum);
	if (!OidIsValid(source->index))
		moves->all_have_index = false;
	moves->pages += RelationGetNumberOfBlocks(table);
	table_close(table, NoLock);

	caller = MemoryContextSwitchTo(moves->context);
	moves->sources = lappend(moves->sources, source);
	MemoryContextSwitchTo(caller);
}

/* Brings the list of the partitions that may have been written up to date. */
static void
find_sources(UlidMoves *moves)
{
	ListCell   *cell;

	if (moves->sources_command == GetCurrentCommandId(false))
		return;

	list_free_deep(moves->sources);
	moves->sources = NIL;
	moves->sources_command = GetCurrentCommandId(false);
	moves->all_have_index = true;
	moves->pages = 0;

	foreach(cell, find_all_inheritors(moves->guarded_table, NoLock, NULL))
	{
		Oid			relid = lfirst_oid(cell);

		/* A statement has this lock on each partition that it writes to. */
		if (ulid_holds_lock(relid, RowExclusiveLock) &&
			get_rel_relkind(relid) == RELKIND_RELATION)
			add_source(moves, relid);
	}
}

static Move *
enter_move(UlidMoves *moves, const Ulid *id)
{
	bool		found;
	Move	   *move = hash_search(moves->by_id, id, HASH_ENTER, &found);

	if (!found)
	{
		move->departures = 0;
		move->arrivals = 0;
		move->partition = InvalidOid;
	}
	return move;
}

/*
 * Counts one partition's departures and arrivals.  Given an id, it counts only
 * that one's, through the index.  Given NULL, it reads the whole partition.
 */
static void
count_in_source(UlidMoves *moves, const Source *source, const Ulid *only,
				Snapshot before, Snapshot after)
{
	Relation	table = table_open(source->relid, NoLock);
	ScanKeyData key;
	SysScanDesc scan;

	if (only != NULL)
	{
		/* All three types that can be guarded are equal as uuids are. */
		ScanKeyInit(&key, source->attnum, BTEqualStrategyNumber, F_UUID_EQ,
					PointerGetDatum(only));
		scan = systable_beginscan(table, source->index, true, SnapshotAny,
								  1, &key);
	}
	else
		scan = systable_beginscan(table, InvalidOid, false, SnapshotAny,
								  0, NULL);

	while (HeapTupleIsValid(systable_getnext(scan)))
	{
		TupleTableSlot *row = scan->slot;
		bool		was_there;
		bool		is_there;
		Datum		id;
		bool		isnull;
		Move	   *move;

		CHECK_FOR_INTERRUPTS();
		was_there = table_tuple_satisfies_snapshot(table, row, before);
		is_there = table_tuple_satisfies_snapshot(table, row, after);
		if (was_there == is_there)
			continue;

		id = slot_getattr(row, source->attnum, &isnull);
		if (isnull)
			continue;

		move = enter_move(moves, DatumGetUlidP(id));
		if (was_there)
			move->departures++;
		else
		{
			move->arrivals++;
			move->partition = source->relid;
			move->place = row->tts_tid;
		}
	}

	systable_endscan(scan);
	table_close(table, NoLock);
}

/* Counts afresh, for one id or else for all. */
static void
count_moves(UlidMoves *moves, const Ulid *only)
{
	/*
	 * The statement's own snapshot will not do.  An UPDATE that has waited
	 * for another transaction moves a version that is newer than that.
	 */
	Snapshot	latest = RegisterSnapshot(GetLatestSnapshot());
	SnapshotData before = *latest;
	SnapshotData after = *latest;
	HASHCTL		control;
	ListCell   *cell;

	/* A snapshot sees what this transaction did in commands below curcid. */
	before.curcid = moves->first_command;
	after.curcid = GetCurrentCommandId(false) + 1;

	hash_destroy(moves->by_id);
	control.keysize = sizeof(Ulid);
	control.entrysize = sizeof(Move);
	control.hcxt = moves->context;
	moves->by_id = hash_create("ulid feed moves", 1, &control,
							   HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);

	foreach(cell, moves->sources)
		count_in_source(moves, lfirst(cell), only, &before, &after);
	UnregisterSnapshot(latest);
}

/*
 * Makes a count that includes this id.  Searching every partition's index suits
 * a few rows.  Once that has cost as much as reading the partitions in full, we
 * do so, and that one count serves the remaining rows.
 */
static void
recount(UlidMoves *moves, const Ulid *id)
{
	find_sources(moves);
	if (moves->all_have_index &&
		moves->searches < moves->pages * SEARCHES_PER_PAGE)
	{
		count_moves(moves, id);
		moves->searches += list_length(moves->sources);
	}
	else
	{
		count_moves(moves, NULL);
		moves->searches = 0;
	}
}

/*
 * Did the last count see this very row arrive?  If not, the row may be newer
 * than the count, as when ON UPDATE CASCADE has moved it.
 */
static bool
was_counted(UlidMoves *moves, Oid partition, ItemPointer place, const Ulid *id)
{
	Move	   *move;

	if (moves->by_id == NULL)
		return false;

	move = enter_move(moves, id);
	return move->partition == partition &&
		ItemPointerEquals(&move->place, place);
}

static void
forget_moves(void *arg)
{
	UlidMoves  *moves = arg;

	dlist_delete(&moves->link);
}

/*
 * Prepares to recognise the rows that the current statement has moved.  The
 * result lasts as long as the context, which must be that of the statement.
 *
 * The trigger must not be deferrable, so that it runs under its statement's
 * snapshot.
 */
UlidMoves *
ulid_find_moves(Oid trigger, const char *column, MemoryContext context)
{
	Oid			guarded_table = find_guarded_table(trigger);
	CommandId	first_command = GetActiveSnapshot()->curcid;
	UlidMoves  *moves;
	dlist_iter	iter;

	dlist_foreach(iter, &all_moves)
	{
		moves = dlist_container(UlidMoves, link, iter.cur);
		if (moves->context == context &&
			moves->first_command == first_command &&
			moves->guarded_table == guarded_table &&
			strcmp(moves->column, column) == 0)
			return moves;
	}

	moves = MemoryContextAllocZero(context, sizeof(UlidMoves));
	moves->context = context;
	moves->first_command = first_command;
	moves->guarded_table = guarded_table;
	moves->column = MemoryContextStrdup(context, column);
	moves->sources_command = InvalidCommandId;

	moves->on_reset.func = forget_moves;
	moves->on_reset.arg = moves;
	MemoryContextRegisterResetCallback(context, &moves->on_reset);
	dlist_push_head(&all_moves, &moves->link);
	return moves;
}

/* Does the row that was inserted here replace one that had the same id? */
bool
ulid_row_was_moved(UlidMoves *moves, Oid partition, ItemPointer place,
				   const Ulid *id)
{
	Move	   *move;

	if (!was_counted(moves, partition, place, id))
		recount(moves, id);

	move = enter_move(moves, id);
	return move->departures > 0 && move->arrivals <= move->departures;
}

/*
 * Could this transaction have attached the partition while readers ran?
 *
 * Its commit shows the move to new snapshots a moment before it tells other
 * sessions of the partition.  A reader with a cached plan would then find the
 * row in neither place.  ATTACH PARTITION takes the strongest lock on the
 * partition.  If we have that on the guarded table too, there are no readers.
 */
bool
ulid_partition_may_be_new(UlidMoves *moves, Oid partition)
{
	if (!ulid_holds_lock(partition, AccessExclusiveLock))
		return false;
	return !ulid_holds_lock(moves->guarded_table, AccessExclusiveLock);
}
