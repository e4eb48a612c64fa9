/*
 * cast_dependents.c
 *	  Which casts to time a table has something built on.
 *
 * An index, a partition key or a child's CHECK constraint on the cast serves
 * only a query that still has the cast in it.  The planner looks at children
 * after the rewrite, so they are looked at here: in the catalogs, because a
 * child that will be pruned must not be locked.  The answers are cached.  A
 * stale one could cost time, but no rows.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_index.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_partitioned_table.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/rel.h"

#include "planner/time_cast.h"

/* The masks are made of ulid_cast_kind(). */
typedef struct Dependents
{
	Oid			relid;
	int			casts;			/* in it, and in its children */
	int			checks;			/* in its own CHECK constraints */
	bool		is_parent;
	uint64		changes;		/* changes_seen when it was made */
} Dependents;

static HTAB *cache;

/* A change to any table in the cache outdates the entries of all parents. */
static uint64 changes_seen;

static void
forget(Datum arg, Oid relid)
{
	HASH_SEQ_STATUS scan;
	Dependents *entry;

	if (OidIsValid(relid))
	{
		if (hash_search(cache, &relid, HASH_REMOVE, NULL) != NULL)
			changes_seen++;
		return;
	}
	hash_seq_init(&scan, cache);
	while ((entry = hash_seq_search(&scan)) != NULL)
		hash_search(cache, &entry->relid, HASH_REMOVE, NULL);
}

/* As a key or in a comparison.  date_trunc() of the cast does not count. */
static bool
find_casts(Node *node, void *mask)
{
	if (node == NULL)
		return false;
	*(int *) mask |= ulid_cast_kind(node);
	return (IsA(node, List) || exprType(node) == BOOLOID) &&
		expression_tree_walker(node, find_casts, mask);
}

/* The casts in one column of a catalog, over the rows for this table */
static int
scan_catalog(Oid catalog, Oid index, AttrNumber key_column, Oid relid, AttrNumber column)
{
	Relation	rel = table_open(catalog, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple	row;
	int			mask = 0;

	ScanKeyInit(&key, key_column, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(relid));
	scan = systable_beginscan(rel, index, true, NULL, 1, &key);
	while ((row = systable_getnext(scan)) != NULL)
	{
		/* heap_getattr() would inline a call that older minor releases lack. */
		bool		isnull;
		Datum		tree = SPI_getbinval(row, RelationGetDescr(rel), column, &isnull);

		/* An inherited constraint cannot tell one child from another. */
		if (isnull || (catalog == ConstraintRelationId && ((Form_pg_constraint) GETSTRUCT(row))->coninhcount > 0))
			continue;
		find_casts(stringToNode(TextDatumGetCString(tree)), &mask);
	}
	systable_endscan(scan);
	table_close(rel, AccessShareLock);
	return mask;
}

/* By value, since any use of the catalogs may remove an entry from the cache */
static Dependents
look_up(Oid relid)
{
	Dependents *entry = hash_search(cache, &relid, HASH_FIND, NULL);
	Dependents	result = {.relid = relid,.changes = changes_seen};
	ListCell   *cell;

	if (entry != NULL && (!entry->is_parent || entry->changes == changes_seen))
		return *entry;

	check_stack_depth();
	result.checks = scan_catalog(ConstraintRelationId, ConstraintRelidTypidNameIndexId,
								 Anum_pg_constraint_conrelid, relid, Anum_pg_constraint_conbin);
	result.casts =
		scan_catalog(IndexRelationId, IndexIndrelidIndexId,
					 Anum_pg_index_indrelid, relid, Anum_pg_index_indexprs) |
		scan_catalog(IndexRelationId, IndexIndrelidIndexId,
					 Anum_pg_index_indrelid, relid, Anum_pg_index_indpred) |
		scan_catalog(PartitionedRelationId, PartitionedRelidIndexId,
					 Anum_pg_partitioned_table_partrelid, relid, Anum_pg_partitioned_table_partexprs);

	foreach(cell, find_inheritance_children(relid, NoLock))
	{
		Dependents	child = look_up(lfirst_oid(cell));

		result.casts |= child.casts | child.checks;
		result.is_parent = true;
	}

	*(Dependents *) hash_search(cache, &relid, HASH_ENTER, NULL) = result;
	return result;
}

int
ulid_casts_built_on(Oid relid)
{
	if (cache == NULL)
	{
		HASHCTL		control = {.keysize = sizeof(Oid),.entrysize = sizeof(Dependents)};

		cache = hash_create("ulid cast dependents", 64, &control, HASH_ELEM | HASH_BLOBS);
		CacheRegisterRelcacheCallback(forget, 0);
	}
	return look_up(relid).casts;
}
