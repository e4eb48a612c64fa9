/*
 * snapshots.c
 *	  The snapshots with which this session may be reading a feed.
 *
 * Suppose that a query calls a volatile function, which asks for the horizon.
 * The function has a newer snapshot than the query, and either of the two could
 * be the one that reads the rows.  The horizon has to be right for both.
 *
 * The server offers no list of the snapshots in use.  But the executor
 * registers the snapshot of each running query, and registered snapshots are
 * linked into one pairing heap.  So from any one of them we can reach the
 * others.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "feed/feed.h"

/* Appends the snapshots of a node, its later siblings and their descendants. */
static List *
append_snapshots(List *snapshots, pairingheap_node *node)
{
	check_stack_depth();
	while (node != NULL)
	{
		Snapshot	snapshot;

		snapshot = pairingheap_container(SnapshotData, ph_node, node);
		snapshots = lappend(snapshots, snapshot);
		snapshots = append_snapshots(snapshots, node->first_child);
		node = node->next_sibling;
	}
	return snapshots;
}

/* Returns the active snapshot, and those of all running queries and cursors. */
List *
ulid_open_snapshots(void)
{
	Snapshot	entry = RegisterSnapshot(GetActiveSnapshot());
	pairingheap_node *root = &entry->ph_node;
	List	   *snapshots;

	/* The catalog's snapshot is in the heap too, but it reads no feed. */
	InvalidateCatalogSnapshot();

	while (root->prev_or_parent != NULL)
		root = root->prev_or_parent;
	snapshots = append_snapshots(NIL, root);

	/* Registering may have made a copy, which unregistering then frees. */
	snapshots = list_delete_ptr(snapshots, entry);
	UnregisterSnapshot(entry);

	return lappend(snapshots, GetActiveSnapshot());
}
