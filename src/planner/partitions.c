/*
 * partitions.c
 *	  Which times of a partitioned table can be used to choose its partitions.
 *
 * pruning.c skips partitions by these times, and appends.c reads partitions in
 * their order.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/lsyscache.h"

#include "catalog.h"
#include "planner/planner.h"

/* Is the relation partitioned by a key that has a ulid or a uuid in it? */
bool
ulid_has_id_key(const RelOptInfo *rel)
{
	if (rel->part_scheme == NULL)
		return false;

	for (int i = 0; i < rel->part_scheme->partnatts; i++)
	{
		Oid			type = rel->part_scheme->partopcintype[i];

		if (type == ulid_objects.ulid || type == UUIDOID)
			return true;
	}
	return false;
}

/* Returns the relation's own partitions that have not been ruled out. */
List *
ulid_live_partitions(const RelOptInfo *rel)
{
	List	   *partitions = NIL;

	for (int i = bms_next_member(rel->live_parts, -1); i >= 0;
		 i = bms_next_member(rel->live_parts, i))
	{
		RelOptInfo *partition = rel->part_rels[i];

		if (partition != NULL && !IS_DUMMY_REL(partition))
			partitions = lappend(partitions, partition);
	}
	return partitions;
}

/*
 * Returns the table's times that are times of the same ids in every partition.
 * A cast always is, but a partition can generate a column in another way.
 */
List *
ulid_common_times(PlannerInfo *root, const RelOptInfo *rel)
{
	List	   *times = NIL;
	ListCell   *cell;

	foreach(cell, ulid_times_of(rel))
	{
		UlidTime   *time = lfirst(cell);

		if (time->stored == InvalidAttrNumber)
			time->in_partitions = true;
		else if (!time->in_partitions)
			time->in_partitions = ulid_partitions_agree(root, ulid_table_oid(root, rel),
														time->stored, time->id->varattno);

		if (time->in_partitions)
			times = lappend(times, time);
	}
	return times;
}

/* Returns the id that a table's column is a time of, or InvalidAttrNumber. */
static AttrNumber
read_source(Oid relid, AttrNumber attnum)
{
	Node	   *expression = ulid_column_default(relid, attnum);
	Oid			type;
	Var		   *id;

	if (expression == NULL)
		return InvalidAttrNumber;

	id = ulid_read_generation(expression, &type);
	if (id == NULL)
		return InvalidAttrNumber;
	return id->varattno;
}

/* Does a partition generate its parent's time from the same id as the parent? */
static bool
generates_alike(PlannerInfo *root, const RelOptInfo *rel, const UlidTime *time)
{
	List	   *columns = root->append_rel_array[rel->relid]->translated_vars;
	const Var  *own_time = list_nth_node(Var, columns, time->stored - 1);
	const Var  *own_id = list_nth_node(Var, columns, time->id->varattno - 1);
	Oid			relid = ulid_table_oid(root, rel);
	UlidStored	stored;

	if (ulid_find_stored(relid, own_time->varattno, &stored))
		return stored.id == own_id->varattno;

	/* The cache has only a table's first few times. */
	return read_source(relid, own_time->varattno) == own_id->varattno;
}

/*
 * Checks a partition that the server has just locked.  Partitions were chosen
 * before that, and its generated column may have been changed while the server
 * waited for the lock.  The plan would then lose rows, so the query fails.
 */
void
ulid_check_partition(PlannerInfo *root, RelOptInfo *rel)
{
	ListCell   *cell;

	foreach(cell, ulid_times_of(ulid_parent_of(root, rel)))
	{
		const UlidTime *time = lfirst(cell);

		if (!time->in_partitions || time->stored == InvalidAttrNumber)
			continue;
		if (!generates_alike(root, rel, time))
			ereport(ERROR,
					(errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					 errmsg("a generated column of partition \"%s\" was changed concurrently",
							get_rel_name(ulid_table_oid(root, rel))),
					 errhint("Run the statement again.")));
	}
}
