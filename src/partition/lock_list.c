/*
 * lock_list.c
 *	  Lists of the locks that a job needs.  Nothing here takes a lock.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "utils/lsyscache.h"

#include "partition/partition.h"

/*
 * Return the OIDs of a table and of its partitions at every level.
 *
 * The tables are not locked yet, so a partition can be dropped meanwhile.
 * find_all_inheritors() would then fail to find it in the catalog.
 */
List *
ulid_partition_tree(Oid relid)
{
	List	   *tree = list_make1_oid(relid);

	/* The list grows while we walk it. */
	for (int i = 0; i < list_length(tree); i++)
	{
		Oid			table = list_nth_oid(tree, i);

		if (get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE)
			tree = list_concat(tree, find_inheritance_children(table, NoLock));
	}
	return tree;
}

/* Append a lock on one table to a list of UlidLock. */
List *
ulid_add_lock(List *locks, Oid relid, LOCKMODE mode)
{
	UlidLock   *lock = palloc(sizeof(UlidLock));

	/*
	 * Each of these modes conflicts with all that the ones before it do.  So
	 * of two locks on a table, ulid_merge_locks() can keep just the higher.
	 */
	Assert(mode == AccessShareLock ||
		   mode == ShareUpdateExclusiveLock ||
		   mode == ShareRowExclusiveLock ||
		   mode == AccessExclusiveLock);

	lock->relid = relid;
	lock->mode = mode;
	return lappend(locks, lock);
}

/* Append locks on a table and on its partitions at every level. */
List *
ulid_add_tree_locks(List *locks, Oid relid, LOCKMODE mode)
{
	ListCell   *cell;

	foreach(cell, ulid_partition_tree(relid))
		locks = ulid_add_lock(locks, lfirst_oid(cell), mode);
	return locks;
}

/* Sort by table, with each table's strongest lock first. */
static int
compare_locks(const ListCell *left, const ListCell *right)
{
	const UlidLock *a = lfirst(left);
	const UlidLock *b = lfirst(right);

	if (a->relid < b->relid)
		return -1;
	if (a->relid > b->relid)
		return 1;
	return b->mode - a->mode;
}

/*
 * Return a new list, in the order of OIDs, with only the strongest lock on each
 * table.  Taking a weak lock first and a strong one later could deadlock with
 * a session that does the same, and the server aborts one of those at once.
 */
List *
ulid_merge_locks(List *locks)
{
	List	   *sorted = list_copy(locks);
	List	   *merged = NIL;
	Oid			previous = InvalidOid;
	ListCell   *cell;

	list_sort(sorted, compare_locks);
	foreach(cell, sorted)
	{
		UlidLock   *lock = lfirst(cell);

		if (merged == NIL || lock->relid != previous)
			merged = lappend(merged, lock);
		previous = lock->relid;
	}
	list_free(sorted);
	return merged;
}

/* Do two results of ulid_merge_locks() name the same locks? */
bool
ulid_same_locks(List *a, List *b)
{
	if (list_length(a) != list_length(b))
		return false;

	for (int i = 0; i < list_length(a); i++)
	{
		if (compare_locks(list_nth_cell(a, i), list_nth_cell(b, i)) != 0)
			return false;
	}
	return true;
}
