/*
 * tables.c
 *	  Changes to a table that hide its rows from a reader's query.
 *
 * The horizon says which rows a snapshot counts as committed.  There are two
 * ways in which a query can fail to find such a row:
 *
 * - ATTACH PARTITION does not wait for readers.  A plan that was made before it
 *	 lacks the new partition, though the query's snapshot may be from after it.
 *
 * - A rewrite by ALTER TABLE gives every row a new xmin, as does replacing a
 *	 table by a copy.  To an older snapshot, the table then looks empty.
 *
 * We do not know which table is the feed, so we consider every table that this
 * transaction has locked.  The server's invalidation messages tell us which of
 * those have changed, and usually there are none.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/lock.h"
#include "storage/sinval.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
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
	/* News at the start of a transaction precedes its plans and snapshots. */
	if (!IsTransactionState())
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
	Relation	catalog = table_open(RelationRelationId, AccessShareLock);
	Oid			file = InvalidOid;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple	row;

	ScanKeyInit(&key, Anum_pg_class_oid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(relid));
	scan = systable_beginscan(catalog, ClassOidIndexId, true, snapshot,
							  1, &key);
	row = systable_getnext(scan);
	if (HeapTupleIsValid(row))
		file = ((Form_pg_class) GETSTRUCT(row))->relfilenode;
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return file;
}

/* Has another transaction given the table a new file since the snapshot? */
static bool
has_newer_file(Oid relid, Snapshot snapshot)
{
	HeapTuple	row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));
	Form_pg_class table;
	TransactionId xmin;

	if (!HeapTupleIsValid(row))
		return false;

	table = (Form_pg_class) GETSTRUCT(row);
	if (table->relkind != RELKIND_RELATION)
		return false;

	xmin = HeapTupleHeaderGetXmin(row->t_data);
	if (TransactionIdIsCurrentTransactionId(xmin) ||
		!XidInMVCCSnapshot(xmin, snapshot))
		return false;

	/* The change may have been a harmless one, such as a GRANT. */
	return table->relfilenode != file_as_of(relid, snapshot);
}

/*
 * Could a table that a query has locked look empty to one of these snapshots?
 *
 * Set may_be_imported if a snapshot could be from SET TRANSACTION SNAPSHOT.  It
 * can then be older than the changes that this transaction has heard of.
 */
bool
ulid_table_was_rewritten(List *snapshots, bool may_be_imported)
{
	List	   *relids;
	ListCell   *relid_cell;
	ListCell   *snapshot_cell;

	if (may_be_imported)
		relids = all_locked_relations();
	else
		relids = locked_relations_in(&changed);

	foreach(relid_cell, relids)
	{
		foreach(snapshot_cell, snapshots)
		{
			if (has_newer_file(lfirst_oid(relid_cell), lfirst(snapshot_cell)))
				return true;
		}
	}
	return false;
}
