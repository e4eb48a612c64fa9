/*
 * appends.c
 *	  Read a table's partitions one after the other, in the order of a time.
 *
 * The server does that only for the order of the partition key, and would
 * otherwise start a scan of every partition to merge them.  As far as their order
 * goes, partitions by (id) are also partitions by (time, id).  So the server is
 * asked for the Append paths of a copy of the table that has that key.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"

#include "planner/planner.h"

/*
 * Returns a copy of a partitioned table, without paths, that has a time in its
 * key just before this column.  Only the fields that give the key's order are
 * changed, so the copy is of no use for pruning.
 */
static RelOptInfo *
with_time_in_key(const RelOptInfo *rel, const UlidTime *time, int column)
{
	const PartitionSchemeData *real = rel->part_scheme;
	PartitionSchemeData *scheme = ULID_COPY(real);
	RelOptInfo *copy = ULID_COPY(rel);
	int			count = real->partnatts + 1;
	int			from[PARTITION_MAX_KEYS + 1];

	/* The id's column comes twice, and the first becomes the time's. */
	for (int i = 0; i <= column; i++)
		from[i] = i;
	for (int i = column + 1; i < count; i++)
		from[i] = i - 1;

	scheme->partnatts = (int16) count;
	scheme->partcollation = ulid_pick_elements(real->partcollation, sizeof(Oid), from, count);
	scheme->partopcintype = ulid_pick_elements(real->partopcintype, sizeof(Oid), from, count);
	scheme->partopfamily = ulid_pick_elements(real->partopfamily, sizeof(Oid), from, count);
	copy->partexprs = ulid_pick_elements(rel->partexprs, sizeof(List *), from, count);

	scheme->partopcintype[column] = time->type;
	scheme->partopfamily[column] = ulid_order_of(time->type);
	copy->partexprs[column] = list_make1(time->expr);

	copy->part_scheme = scheme;
	copy->pathlist = NIL;
	copy->partial_pathlist = NIL;
	copy->ppilist = NIL;
	return copy;
}

/* Returns the ordered Appends for a time whose id is this column of the key. */
static List *
appends_by(PlannerInfo *root, RelOptInfo *rel, const UlidTime *time, int column)
{
	RelOptInfo *copy = with_time_in_key(rel, time, column);
	List	   *appends = NIL;
	ListCell   *cell;

	add_paths_to_append_rel(root, copy, ulid_live_partitions(rel));
	foreach(cell, copy->pathlist)
	{
		Path	   *path = lfirst(cell);

		if (IsA(path, AppendPath) && path->pathkeys != NIL && path->param_info == NULL)
		{
			path->parent = rel;
			appends = lappend(appends, path);
		}
	}
	return appends;
}

/* Is this column of the partition key a time's id, in the usual order of ids? */
static bool
is_id_of(const RelOptInfo *rel, int column, const UlidTime *time)
{
	return equal(linitial(rel->partexprs[column]), time->id) &&
		rel->part_scheme->partopfamily[column] == ulid_order_of(time->id_type);
}

/* Returns the paths that read a table's partitions in the order of a time. */
static List *
ordered_appends(PlannerInfo *root, RelOptInfo *rel)
{
	List	   *appends = NIL;
	ListCell   *cell;

	if (root->query_pathkeys == NIL || !IS_PARTITIONED_REL(rel))
		return NIL;
	if (!ulid_has_id_key(rel) || bms_num_members(rel->live_parts) < 2)
		return NIL;

	foreach(cell, ulid_common_times(root, rel))
	{
		const UlidTime *time = lfirst(cell);

		/* Days are not always in the order of their ids. */
		if (time->type == DATEOID)
			continue;
		for (int column = 0; column < rel->part_scheme->partnatts; column++)
		{
			if (is_id_of(rel, column, time))
				appends = list_concat(appends, appends_by(root, rel, time, column));
		}
	}
	return appends;
}

/* Offers those paths for a table whose partitions have their own. */
void
ulid_add_ordered_appends(PlannerInfo *root, RelOptInfo *rel)
{
	ListCell   *cell;

	foreach(cell, ordered_appends(root, rel))
		add_path(rel, lfirst(cell));
}

/*
 * Returns a path that gives an Append's rows in the order of the query's ORDER
 * BY, or NULL if that would take a sort of them all.
 */
static Path *
in_final_order(PlannerInfo *root, RelOptInfo *output, Path *append)
{
	int			presorted;

	if (pathkeys_count_contained_in(root->sort_pathkeys, append->pathkeys, &presorted))
		return append;
	if (presorted == 0 || !enable_incremental_sort)
		return NULL;
	return (Path *) create_incremental_sort_path(root, output, append, root->sort_pathkeys,
												 presorted, root->limit_tuples);
}

/*
 * Offers those paths again for the ORDER BY of a query on one table.  In such a
 * query the server throws away a partitioned table's paths, and makes Appends
 * again from partitions that return the query's final columns.
 */
void
ulid_add_final_appends(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output)
{
	PathTarget *target;
	ListCell   *cell;

	/* A projection cannot work out a function that returns a set. */
	if (output->pathlist == NIL || root->parse->hasTargetSRFs)
		return;
	target = ((Path *) linitial(output->pathlist))->pathtarget;

	foreach(cell, ordered_appends(root, input))
	{
		Path	   *path = in_final_order(root, output, lfirst(cell));

		if (path != NULL)
			add_path(output, apply_projection_to_path(root, output, path, target));
	}
}
