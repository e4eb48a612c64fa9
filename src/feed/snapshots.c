/*
 * snapshots.c
 *	  The snapshots with which this session may be reading a feed.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "feed/feed.h"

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
