/*
 * paths.c
 *	  Offer each btree on an id as a path that is ordered by its time.
 *
 * An index on (a, id, x) is also in the order of (a, time, id, x).  The server
 * does the rest with such a path: incremental sorts, grouping, DISTINCT, windows,
 * merge joins, Merge Append, and min() and max().
 *
 * The time goes before the id, never in its place.  Rows of one millisecond are
 * not in the order of x.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "utils/typcache.h"

#include "planner/order/order.h"

static Oid
default_order(Oid type)
{
	return lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
}

/* A copy of an array of key columns, with the one at this position twice */
static void *
doubled(const void *array, size_t size, int length, int position)
{
	char	   *result = palloc((length + 1) * size);

	memcpy(result, array, (position + 1) * size);
	memcpy(result + (position + 1) * size, (const char *) array + position * size, (length - position) * size);
	return result;
}

#define DOUBLE_COLUMN(field) (copy->field = doubled(index->field, sizeof(*index->field), index->nkeycolumns, position))

/* Only for working out pathkeys.  A scan of it would read the wrong columns. */
static IndexOptInfo *
with_time_before(const IndexOptInfo *index, int position, const UlidTime *time)
{
	IndexOptInfo *copy = memcpy(palloc(sizeof(IndexOptInfo)), index, sizeof(IndexOptInfo));

	copy->nkeycolumns++;
	DOUBLE_COLUMN(indexkeys);
	DOUBLE_COLUMN(indexcollations);
	DOUBLE_COLUMN(reverse_sort);
	DOUBLE_COLUMN(nulls_first);
	DOUBLE_COLUMN(opcintype)[position] = time->type;
	DOUBLE_COLUMN(opfamily)[position] = default_order(time->type);
	DOUBLE_COLUMN(sortopfamily)[position] = default_order(time->type);
	copy->indextlist = list_insert_nth(list_copy(index->indextlist), position,
									   makeTargetEntry((Expr *) time->expr, 0, NULL, false));
	return copy;
}

/*
 * The server's own scan of the index, for the conditions that it can search by;
 * NULL if there is none.  It may have been discarded, so it is made again, for a
 * copy of the relation that has nothing else.
 */
static IndexPath *
plain_scan(PlannerInfo *root, const IndexOptInfo *index)
{
	RelOptInfo	rel = *index->rel;
	IndexOptInfo alone = *index;

	alone.rel = &rel;
	alone.amhasgetbitmap = false;
	rel.indexlist = list_make1(&alone);
	rel.pathlist = rel.partial_pathlist = rel.ppilist = rel.joininfo = NIL;
	rel.has_eclass_joins = rel.consider_parallel = false;
	create_index_paths(root, &rel);
	return rel.pathlist != NIL ? linitial_node(IndexPath, rel.pathlist) : NULL;
}

/* Before 17, a search for a list in a later column returns rows out of order. */
static List *
clauses_that_keep_order(const IndexPath *scan)
{
	List	   *clauses = NIL;
	ListCell   *cell;

	foreach(cell, scan->indexclauses)
	{
		IndexClause *clause = lfirst(cell);

		if (PG_VERSION_NUM >= 170000 || clause->indexcol == 0 || !IsA(clause->rinfo->clause, ScalarArrayOpExpr))
			clauses = lappend(clauses, clause);
	}
	return clauses;
}

static void
add_paths(PlannerInfo *root, IndexOptInfo *index, IndexOptInfo *described, ScanDirection direction)
{
	RelOptInfo *rel = index->rel;
	List	   *pathkeys = truncate_useless_pathkeys(root, rel, build_index_pathkeys(root, described, direction));
	IndexPath  *scan;
	List	   *clauses;
	bool		index_only;

	if (pathkeys_contained_in(pathkeys, build_index_pathkeys(root, index, direction)))
		return;
	scan = plain_scan(root, index);
	clauses = scan ? clauses_that_keep_order(scan) : NIL;
	index_only = scan != NULL && scan->path.pathtype == T_IndexOnlyScan;

	add_path(rel, (Path *) create_index_path(root, index, clauses, NIL, NIL, pathkeys, direction,
											 index_only, rel->lateral_relids, 1.0, false));
	if (index->amcanparallel && rel->consider_parallel && rel->lateral_relids == NULL)
	{
		scan = create_index_path(root, index, clauses, NIL, NIL, pathkeys, direction, index_only, NULL, 1.0, true);
		if (scan->path.parallel_workers > 0)
			add_partial_path(rel, (Path *) scan);
	}
}

static void
add_paths_for(PlannerInfo *root, IndexOptInfo *index, const UlidTime *time)
{
	if (index->sortopfamily == NULL || (index->indpred != NIL && !index->predOK))
		return;
	for (int i = 0; i < index->nkeycolumns; i++)
	{
		Var		   *key = ulid_column_under((Node *) list_nth_node(TargetEntry, index->indextlist, i)->expr, index->rel->relid);

		if (key != NULL && key->varattno == time->id->varattno &&
			(index->sortopfamily[i] == default_order(time->ulid) || index->sortopfamily[i] == default_order(UUIDOID)))
		{
			IndexOptInfo *described = with_time_before(index, i, time);

			add_paths(root, index, described, ForwardScanDirection);
			add_paths(root, index, described, BackwardScanDirection);
			return;
		}
	}
}

void
ulid_add_ordered_paths(PlannerInfo *root, RelOptInfo *rel)
{
	ListCell   *time;
	ListCell   *index;

	foreach(time, ulid_times_in_classes(root, rel))
	{
		foreach(index, rel->indexlist)
			add_paths_for(root, lfirst(index), lfirst(time));
	}
}
