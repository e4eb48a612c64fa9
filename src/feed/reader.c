/*
 * reader.c
 *	  What the query that asks for a horizon may fail to see.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/lock.h"
#include "utils/inval.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "feed/feed.h"

/* The tables that changed while this transaction had them locked; past the limit, any */
static Oid	changed[64];
static size_t nchanged;

static List *
add_snapshots(List *snapshots, pairingheap_node *node)
{
	check_stack_depth();
	for (; node != NULL; node = node->next_sibling)
		snapshots = add_snapshots(lappend(snapshots, pairingheap_container(SnapshotData, ph_node, node)), node->first_child);
	return snapshots;
}

/*
 * In a volatile function, the active snapshot is newer than that of the query
 * which called it, and either could be the one that reads the rows.  The server
 * has no list to offer, but each running query's is linked into one heap.
 */
List *
ulid_open_snapshots(void)
{
	Snapshot	active = RegisterSnapshot(GetActiveSnapshot());
	pairingheap_node *root = &active->ph_node;
	List	   *snapshots;

	/* That one is in the heap too, and reads no rows of ours. */
	InvalidateCatalogSnapshot();
	while (root->prev_or_parent != NULL)
		root = root->prev_or_parent;
	snapshots = list_delete_ptr(add_snapshots(NIL, root), active);
	UnregisterSnapshot(active);
	return lappend(snapshots, GetActiveSnapshot());
}

static void
note_change(Datum arg, Oid relid)
{
	LOCKTAG		tag;
	bool		is_locked = false;

	if (!IsTransactionState())
		return;
	SET_LOCKTAG_RELATION(tag, MyDatabaseId, relid);
	for (LOCKMODE mode = AccessShareLock; mode <= RowExclusiveLock; mode++)
		is_locked |= ulid_lock_is_held(&tag, mode);
	for (size_t i = 0; is_locked && i < Min(nchanged, lengthof(changed)); i++)
		is_locked = changed[i] != relid;

	if (!OidIsValid(relid))
		nchanged = lengthof(changed) + 1;
	else if (is_locked && nchanged++ < lengthof(changed))
		changed[nchanged - 1] = relid;
}

static void
forget_changes(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE)
		nchanged = 0;
}

void
ulid_watch_invalidations(void)
{
	CacheRegisterRelcacheCallback(note_change, 0);
	RegisterXactCallback(forget_changes, NULL);
}

/*
 * A partition can be attached under the lock that a query holds.  Its plan then
 * lacks rows that its snapshot counts as visible.
 */
bool
ulid_plan_may_be_stale(void)
{
	AcceptInvalidationMessages();
	for (size_t i = 0; i < nchanged; i++)
	{
		if (i == lengthof(changed) || (SearchSysCacheExists1(RELOID, ObjectIdGetDatum(changed[i])) && has_subclass(changed[i])))
			return true;
	}
	return false;
}
