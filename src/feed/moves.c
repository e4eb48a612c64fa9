/*
 * moves.c
 *	  Recognising a row that an UPDATE has moved from another partition.
 *
 * Such a row keeps its old id, and no reader can miss it: every snapshot sees
 * it either where it was or where it is.  But the server reports the move to
 * the guard as an INSERT, with no word of where the row came from.
 *
 * So we look for the version that the row left behind.  The heap marks that as
 * moved to another partition, and records the transaction and the command that
 * moved it.  No MVCC snapshot is sure to see that version, because the UPDATE
 * may have waited for the transaction that wrote it.  We use SnapshotAny, and
 * nothing that we read reaches the user.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/relscan.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "catalog/pg_index.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/fmgroids.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog.h"
#include "feed/feed.h"

/* A partition that rows may have left, and its index on the id */
typedef struct Source
{
	Oid			relid;
	AttrNumber	attnum;
	Oid			index;
} Source;

typedef struct MoveKey
{
	Ulid		id;
	CommandId	command;
} MoveKey;

/*
 * The rows with one id that one command moved.  They are counted so that an
 * UPDATE cannot give several rows the id of one of them.
 */
typedef struct Move
{
	MoveKey		key;
	int			departures;
	int			arrivals;
} Move;

struct UlidMoves
{
	Oid			guarded_table;
	List	   *indexed_sources;	/* those not yet counted in the hash */
	HTAB	   *by_key;
};

/*
 * Returns the table on which the user created the guard, of which a partition
 * has a copy.  A row from outside that table was never checked, and is new to
 * its readers.
 */
static Oid
find_guarded_table(Oid trigger)
{
	for (;;)
	{
		List	   *rows = ulid_rows_of(TriggerRelationId, TriggerOidIndexId,
										Anum_pg_trigger_oid, trigger);
		Form_pg_trigger form;

		if (rows == NIL)
			elog(ERROR, "could not find trigger %u", trigger);
		form = (Form_pg_trigger) GETSTRUCT((HeapTuple) linitial(rows));
		if (!OidIsValid(form->tgparentid))
			return form->tgrelid;
		trigger = form->tgparentid;
	}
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

static Move *
find_move(UlidMoves *moves, const Ulid *id, CommandId command)
{
	MoveKey		key = {.id = *id,.command = command};
	Move	   *move;
	bool		found;

	move = hash_search(moves->by_key, &key, HASH_ENTER, &found);
	if (!found)
	{
		move->departures = 0;
		move->arrivals = 0;
	}
	return move;
}

/*
 * Returns the command of this transaction that moved the scan's current row to
 * another partition, or else InvalidCommandId.
 */
static CommandId
moving_command(SysScanDesc scan, HeapTuple row)
{
	Buffer		buffer = ((BufferHeapTupleTableSlot *) scan->slot)->buffer;
	HeapTupleHeader header = row->t_data;
	CommandId	command = InvalidCommandId;

	/* Another transaction could be changing the header. */
	Assert(TTS_IS_BUFFERTUPLE(scan->slot));
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	if (HeapTupleHeaderIndicatesMovedPartitions(header))
	{
		TransactionId mover = HeapTupleHeaderGetUpdateXid(header);

		if (TransactionIdIsCurrentTransactionId(mover))
			command = HeapTupleHeaderGetCmax(header);
	}
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);

	return command;
}

/*
 * Counts the rows that this transaction has moved out of a partition.  Given a
 * move, it counts only that one's, through the index.  Given NULL, it reads the
 * whole partition and counts them all.
 */
static void
count_departures(UlidMoves *moves, const Source *source, Move *only)
{
	Relation	table = table_open(source->relid, NoLock);
	ScanKeyData key;
	SysScanDesc scan;

	if (only != NULL)
	{
		/* All three types that can be guarded are equal as uuids are. */
		ScanKeyInit(&key, source->attnum, BTEqualStrategyNumber, F_UUID_EQ,
					UlidPGetDatum(&only->key.id));
		scan = systable_beginscan(table, source->index, true, SnapshotAny,
								  1, &key);
	}
	else
		scan = systable_beginscan(table, InvalidOid, false, SnapshotAny,
								  0, NULL);

	for (;;)
	{
		HeapTuple	row = systable_getnext(scan);
		CommandId	command;
		Datum		id;
		bool		isnull;

		CHECK_FOR_INTERRUPTS();
		if (!HeapTupleIsValid(row))
			break;

		command = moving_command(scan, row);
		if (command == InvalidCommandId)
			continue;
		if (only != NULL && command != only->key.command)
			continue;

		id = slot_getattr(scan->slot, source->attnum, &isnull);
		if (!isnull)
			find_move(moves, DatumGetUlidP(id), command)->departures++;
	}

	systable_endscan(scan);
	table_close(table, NoLock);
}

/*
 * A partition with an index on the id is kept, to be searched for each row.
 * One without is read now, so that moving many rows does not read it many
 * times.
 */
static void
add_source(UlidMoves *moves, Oid relid, const char *column)
{
	Relation	table = table_open(relid, NoLock);

	if (table->rd_rel->relkind == RELKIND_RELATION &&
		table->rd_rel->relam == HEAP_TABLE_AM_OID)
	{
		Source	   *source = palloc(sizeof(Source));

		source->relid = relid;
		source->attnum = get_attnum(relid, column);
		source->index = find_index(table, source->attnum);
		if (OidIsValid(source->index))
			moves->indexed_sources = lappend(moves->indexed_sources, source);
		else
			count_departures(moves, source, NULL);
	}
	table_close(table, NoLock);
}

/*
 * Prepares to recognise the rows that have moved into the partition that has
 * this guard.  The result is allocated in the current memory context.  It knows
 * only of the moves made so far, which is enough for a batch of AFTER triggers.
 */
UlidMoves *
ulid_find_moves(Oid trigger, const char *column)
{
	UlidMoves  *moves = palloc0(sizeof(UlidMoves));
	HASHCTL		control;
	ListCell   *cell;

	control.keysize = sizeof(MoveKey);
	control.entrysize = sizeof(Move);
	control.hcxt = CurrentMemoryContext;
	moves->by_key = hash_create("ulid feed moves", 16, &control,
								HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	moves->guarded_table = find_guarded_table(trigger);

	foreach(cell, find_all_inheritors(moves->guarded_table, NoLock, NULL))
	{
		Oid			relid = lfirst_oid(cell);

		/* An UPDATE has this lock on each partition that it takes rows from. */
		if (ulid_holds_lock(relid, RowExclusiveLock))
			add_source(moves, relid, column);
	}
	return moves;
}

/*
 * Did the command that inserted this row move a row with the same id out of the
 * guarded table's partitions?  Ask only once for each row.
 */
bool
ulid_row_was_moved(UlidMoves *moves, HeapTuple row, const Ulid *id)
{
	Move	   *move;
	ListCell   *cell;

	/* A row from COPY FREEZE names no transaction, and so no command. */
	if (HeapTupleHeaderXminFrozen(row->t_data))
		return false;

	move = find_move(moves, id, HeapTupleHeaderGetCmin(row->t_data));
	if (move->arrivals == 0)
	{
		foreach(cell, moves->indexed_sources)
			count_departures(moves, lfirst(cell), move);
	}
	move->arrivals++;
	return move->arrivals <= move->departures;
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
