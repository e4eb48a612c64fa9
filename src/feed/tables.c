/*
 * tables.c
 *	  Changes to a table that hide its rows from a reader's query.
 *
 * The horizon says which rows a snapshot counts as committed.  There are four
 * ways in which a query can fail to find such a row:
 *
 * - ATTACH PARTITION does not wait for readers.  A plan that was made before it
 *	 lacks the new partition, though the query's snapshot may be from after it.
 *
 * - A rewrite by ALTER TABLE gives every row a new xmin, as does replacing a
 *	 table by a copy.  To an older snapshot, the table then looks empty.
 *
 * - An UPDATE moves a row, and its old partition is then dropped or detached.
 *	 An older snapshot sees the row only there, where the plan does not look.
 *	 DETACH CONCURRENTLY hides the partition even while that UPDATE is open.
 *
 * - Rows are moved out of a partition, which then gets narrower bounds or a
 *	 check.  A default partition gets narrower whenever another is attached.
 *	 The plan skips the partition, though an older snapshot sees the rows there.
 *
 * We do not know which table is the feed, so we consider every table that this
 * transaction has locked.  The server's invalidation messages tell us which of
 * those have changed, and usually there are none.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/lock.h"
#include "storage/sinval.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "catalog.h"
#include "feed/feed.h"

#define MAX_LISTED 64

/* A set of relations.  It has a fixed size, since a callback must not fail. */
typedef struct Changes
{
	bool		is_incomplete;	/* any other relation may have changed too */
	int			count;
	Oid			relids[MAX_LISTED];
} Changes;

/* What has changed since this transaction began */
static Changes changed;

/* What of that changed while this transaction had it locked */
static Changes changed_under_lock;

/* Does this transaction hold exactly this lock on the relation? */
bool
ulid_holds_lock(Oid relid, LOCKMODE mode)
{
	LOCKTAG		tag;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, relid);
	return ulid_lock_is_held(&tag, mode);
}

/* Does this transaction hold a lock of the kind that a query takes? */
static bool
is_locked_by_query(Oid relid)
{
	return ulid_holds_lock(relid, AccessShareLock) ||
		ulid_holds_lock(relid, RowShareLock) ||
		ulid_holds_lock(relid, RowExclusiveLock);
}

static void
add_change(Changes *changes, Oid relid)
{
	for (int i = 0; i < changes->count; i++)
	{
		if (changes->relids[i] == relid)
			return;
	}

	if (changes->count < MAX_LISTED)
		changes->relids[changes->count++] = relid;
	else
		changes->is_incomplete = true;
}

static void
assume_all_changed(void)
{
	changed.is_incomplete = true;
	changed_under_lock.is_incomplete = true;
}

/* The server calls this with InvalidOid when it has lost messages. */
static void
note_change(Datum arg, Oid relid)
{
	/*
	 * News at the start of a transaction precedes its plans and snapshots.
	 * But those can outlive a subtransaction that has failed.
	 */
	if (!IsTransactionState() && !IsSubTransaction())
		return;

	if (!OidIsValid(relid))
	{
		assume_all_changed();
		return;
	}

	add_change(&changed, relid);
	if (is_locked_by_query(relid))
		add_change(&changed_under_lock, relid);
}

static void
forget_changes(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_COMMIT ||
		event == XACT_EVENT_ABORT ||
		event == XACT_EVENT_PREPARE)
	{
		changed.is_incomplete = false;
		changed.count = 0;
		changed_under_lock.is_incomplete = false;
		changed_under_lock.count = 0;
	}
}

/* Called once, when the library is loaded. */
void
ulid_watch_tables(void)
{
	CacheRegisterRelcacheCallback(note_change, (Datum) 0);
	RegisterXactCallback(forget_changes, NULL);

	/*
	 * A poll of a uuid key may load the library only after its plan has been
	 * made.  We cannot tell what the messages before that were about.  If
	 * there were none, then a session's first poll is as good as any other.
	 */
	if (IsTransactionState() && SharedInvalidMessageCounter > 0)
		assume_all_changed();
}

/* This briefly holds up the whole lock manager, as reading pg_locks does. */
static List *
all_locked_relations(void)
{
	LockData   *status = GetLockStatusData();
	List	   *relids = NIL;

	for (int i = 0; i < status->nelements; i++)
	{
		LockInstanceData *lock = &status->locks[i];

		if (lock->pid == MyProcPid &&
			lock->locktag.locktag_type == LOCKTAG_RELATION &&
			is_locked_by_query(lock->locktag.locktag_field2))
			relids = lappend_oid(relids, lock->locktag.locktag_field2);
	}
	pfree(status->locks);
	pfree(status);
	return relids;
}

/* Returns the relations that may be in the set, and that a query has locked. */
static List *
locked_relations_in(const Changes *changes)
{
	List	   *relids = NIL;

	if (changes->is_incomplete)
		return all_locked_relations();

	for (int i = 0; i < changes->count; i++)
	{
		if (is_locked_by_query(changes->relids[i]))
			relids = lappend_oid(relids, changes->relids[i]);
	}
	return relids;
}

/* Could a partition have been attached since a running plan was made? */
bool
ulid_plan_may_lack_partition(void)
{
	ListCell   *cell;

	AcceptInvalidationMessages();
	foreach(cell, locked_relations_in(&changed_under_lock))
	{
		Oid			relid = lfirst_oid(cell);

		/* This transaction may have dropped it. */
		if (SearchSysCacheExists1(RELOID, ObjectIdGetDatum(relid)) &&
			has_subclass(relid))
			return true;
	}
	return false;
}

/* Returns InvalidOid if the table did not exist for the snapshot. */
static Oid
file_as_of(Oid relid, Snapshot snapshot)
{
	List	   *rows = ulid_rows_as_of(RelationRelationId, ClassOidIndexId,
									   Anum_pg_class_oid, relid, snapshot);

	if (rows == NIL)
		return InvalidOid;
	return ((Form_pg_class) GETSTRUCT((HeapTuple) linitial(rows)))->relfilenode;
}

/* Did another transaction write this catalog row after the snapshot? */
static bool
is_newer(HeapTuple row, Snapshot snapshot)
{
	TransactionId xmin = HeapTupleHeaderGetXmin(row->t_data);

	return !TransactionIdIsCurrentTransactionId(xmin) && XidInMVCCSnapshot(xmin, snapshot);
}

/* Has a check been added or validated since the snapshot? */
static bool
has_newer_check(Oid relid, Snapshot snapshot)
{
	ListCell   *cell;

	foreach(cell, ulid_rows_of(ConstraintRelationId, ConstraintRelidTypidNameIndexId,
							   Anum_pg_constraint_conrelid, relid))
	{
		HeapTuple	row = lfirst(cell);

		if (((Form_pg_constraint) GETSTRUCT(row))->contype == CONSTRAINT_CHECK &&
			is_newer(row, snapshot))
			return true;
	}
	return false;
}

/* Has another transaction given the table a new file since the snapshot? */
static bool
has_newer_file(Oid relid, Snapshot snapshot)
{
	HeapTuple	row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));
	Form_pg_class table;

	if (!HeapTupleIsValid(row))
		return false;

	table = (Form_pg_class) GETSTRUCT(row);
	if (table->relkind != RELKIND_RELATION || !is_newer(row, snapshot))
		return false;

	/* The change may have been a harmless one, such as a GRANT. */
	return table->relfilenode != file_as_of(relid, snapshot);
}

/*
 * Returns the locked tables that have a partition whose detach is pending.
 *
 * Our list of changes will not do for these.  The detach can have begun before
 * this transaction, and it hides the partition from new plans as soon as it is in
 * the catalog, which is a moment before we hear of it.
 */
static List *
locked_tables_with_detach(void)
{
	List	   *relids = NIL;
	ScanKeyData key;
	ListCell   *cell;

	ScanKeyInit(&key, Anum_pg_inherits_inhdetachpending, BTEqualStrategyNumber,
				F_BOOLEQ, BoolGetDatum(true));
	foreach(cell, ulid_scan_catalog(InheritsRelationId, InvalidOid, 1, &key))
	{
		HeapTuple	row = lfirst(cell);
		Oid			parent = ((Form_pg_inherits) GETSTRUCT(row))->inhparent;

		if (is_locked_by_query(parent))
			relids = lappend_oid(relids, parent);
	}
	return relids;
}

/*
 * Is this row of pg_inherits still the current one, with no detach pending?  A
 * partition that was detached and attached again may have other bounds.
 */
static bool
is_still_attached(HeapTuple link)
{
	Oid			partition = ((Form_pg_inherits) GETSTRUCT(link))->inhrelid;
	HeapTuple	current = ulid_attachment_of(partition);

	if (current == NULL)
		return false;
	return HeapTupleHeaderGetRawXmin(current->t_data) == HeapTupleHeaderGetRawXmin(link->t_data);
}

/* Returns the rows of pg_inherits for the partitions that the snapshot knows. */
static List *
partitions_as_of(Oid relid, Snapshot snapshot)
{
	SnapshotData others = *snapshot;

	/* A partition that this transaction itself has dropped counts too. */
	others.curcid = FirstCommandId;
	return ulid_rows_as_of(InheritsRelationId, InheritsParentIndexId,
						   Anum_pg_inherits_inhparent, relid, &others);
}

/* Could the snapshot see a row in a partition where no plan would look for it? */
static bool
has_stranded_rows(Oid relid, Snapshot snapshot)
{
	List	   *known;
	ListCell   *cell;

	if (get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE)
		return false;

	known = partitions_as_of(relid, snapshot);
	foreach(cell, known)
	{
		if (!is_still_attached(lfirst(cell)))
			return true;
	}

	/* Each new partition takes a range of values from the default one. */
	if (!OidIsValid(get_default_partition_oid(relid)))
		return false;
	return list_length(find_inheritance_children(relid, NoLock)) > list_length(known);
}

/* Could a table that a query has locked lack rows for one of the snapshots? */
bool
ulid_table_lost_rows(List *snapshots)
{
	List	   *relids;
	ListCell   *relid_cell;
	ListCell   *snapshot_cell;

	/*
	 * A snapshot from SET TRANSACTION SNAPSHOT can be older than the changes
	 * that this transaction has heard of.
	 */
	if (IsolationUsesXactSnapshot())
		relids = all_locked_relations();
	else
	{
		relids = locked_tables_with_detach();
		relids = list_concat(relids, locked_relations_in(&changed));
	}

	foreach(relid_cell, relids)
	{
		Oid			relid = lfirst_oid(relid_cell);

		foreach(snapshot_cell, snapshots)
		{
			Snapshot	snapshot = lfirst(snapshot_cell);

			if (has_newer_file(relid, snapshot) ||
				has_newer_check(relid, snapshot) ||
				has_stranded_rows(relid, snapshot))
				return true;
		}
	}
	return false;
}
