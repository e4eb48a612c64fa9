/*
 * drop.c
 *	  Drop the partitions that hold only old ids.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_class.h"
#include "commands/tablecmds.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"

#include "milliseconds.h"
#include "partition/partition.h"

PG_FUNCTION_INFO_V1(ulid_drop_partitions);

typedef struct Job
{
	TimestampTz older_than;
	List	   *doomed;			/* OIDs, oldest first */
} Job;

/* Return the locks that checking and dropping these partitions needs. */
static List *
locks_to_drop(const UlidParent *parent, List *doomed)
{
	List	   *locks = ulid_key_locks_to_drop(doomed);
	TimestampTz late = GetCurrentTimestamp() + ULID_MAX_AHEAD;
	ListCell   *cell;

	locks = ulid_add_lock(locks, parent->relid, AccessExclusiveLock);
	if (OidIsValid(parent->default_partition))
		locks = ulid_add_tree_locks(locks, parent->default_partition,
									AccessExclusiveLock);
	foreach(cell, doomed)
		locks = ulid_add_tree_locks(locks, lfirst_oid(cell),
									AccessExclusiveLock);

	/* These are the partitions that refuse_timeless_ids() reads. */
	foreach(cell, parent->partitions)
	{
		UlidPartition *partition = lfirst(cell);

		if (ulid_partition_until(partition) > late ||
			ulid_partition_since(partition) < ULID_MIN_REAL_TIME)
			locks = ulid_add_tree_locks(locks, partition->relid,
										AccessShareLock);
	}
	return locks;
}

static List *
find_doomed(const UlidParent *parent, void *arg)
{
	Job		   *job = arg;
	ListCell   *cell;

	job->doomed = NIL;
	foreach(cell, parent->partitions)
	{
		UlidPartition *partition = lfirst(cell);

		if (ulid_partition_until(partition) > job->older_than)
			break;
		if (ulid_partition_until(partition) > GetCurrentTimestamp())
			ereport(ERROR,
					(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					 errmsg("cannot drop partition \"%s\", whose range has not ended", get_rel_name(partition->relid)),
					 errdetail("\"older_than\" is %s, which is in the future.", timestamptz_to_str(job->older_than)),
					 errhint("Subtract the time to keep from now(). To drop this partition all the same, use DROP TABLE.")));
		ulid_refuse_detaching(parent, partition);
		job->doomed = lappend_oid(job->doomed, partition->relid);
	}
	if (job->doomed == NIL)
		return NIL;
	return locks_to_drop(parent, job->doomed);
}

/* ORDER BY leads the query to the end of an index. */
static void
refuse_ids(const UlidParent *parent, Oid partition, bool late, TimestampTz time)
{
	const char *key = quote_identifier(get_attname(parent->relid, parent->key, false));
	Ulid		limit;

	ulid_set_first_of(&limit, ulid_time_to_ms(time, "system clock"));
	if (get_rel_relkind(partition) != RELKIND_FOREIGN_TABLE &&
		ulid_finds_row(partition, psprintf("SELECT FROM %s WHERE %s %s %s ORDER BY %s LIMIT 1", ulid_quoted_name(partition),
										   key, late ? ">=" : "<", ulid_as_literal(&limit), key)))
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("table \"%s\" has ids that hold no time", get_rel_name(parent->relid)),
				 errdetail("Partition \"%s\" has an id that is dated %s %s. New rows with such ids could be in the old partitions.",
						   get_rel_name(partition), late ? "after" : "before", timestamptz_to_str(time)),
				 errhint("Random UUIDs are such ids. Delete or replace them, or drop the partitions with DROP TABLE.")));
}

/* Only a partition that reaches as far as such ids is asked. */
static void
refuse_timeless_ids(const UlidParent *parent)
{
	TimestampTz late = GetCurrentTimestamp() + ULID_MAX_AHEAD;
	ListCell   *cell;

	if (OidIsValid(parent->default_partition))
		refuse_ids(parent, parent->default_partition, true, late);
	foreach(cell, parent->partitions)
	{
		UlidPartition *partition = lfirst(cell);

		if (ulid_partition_until(partition) > late)
			refuse_ids(parent, partition->relid, true, late);
		if (ulid_partition_since(partition) < ULID_MIN_REAL_TIME)
			refuse_ids(parent, partition->relid, false, ULID_MIN_REAL_TIME);
	}
}

/* DROP TABLE checks only the partition, but a running query may yet want that. */
static void
check_not_in_use(Oid relid)
{
	Relation	rel = relation_open(relid, NoLock);

	CheckTableNotInUse(rel, "drop partitions of");
	relation_close(rel, NoLock);
}

/* Returns the name that it had. */
static char *
drop_partition(Oid parent, Oid partition)
{
	List	   *keys = ulid_keys_referring_to(partition);
	char	   *name = ulid_quoted_name(partition);

	/* A foreign key refuses DROP outright, but lets DETACH pass. */
	if (keys != NIL)
	{
		ulid_refuse_referring_rows(partition, keys);
		ulid_run(psprintf("ALTER TABLE %s DETACH PARTITION %s", ulid_quoted_name(parent), name));
	}
	ulid_run(psprintf("DROP %sTABLE %s", get_rel_relkind(partition) == RELKIND_FOREIGN_TABLE ? "FOREIGN " : "", name));
	return name;
}

Datum
ulid_drop_partitions(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	ErrorContextCallback callback = {.previous = error_context_stack,.callback = ulid_hint_if_in_use};
	Job			job;
	UlidParent	parent;
	ListCell   *cell;

	ulid_refuse_nulls(fcinfo);
	job.older_than = PG_GETARG_TIMESTAMPTZ(1);
	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	if (!ulid_lock_for_job(&parent, PG_GETARG_OID(0), find_doomed, &job))
		return (Datum) 0;

	error_context_stack = &callback;
	check_not_in_use(parent.relid);
	refuse_timeless_ids(&parent);
	foreach(cell, job.doomed)
	{
		Datum		name = CStringGetTextDatum(drop_partition(parent.relid, lfirst_oid(cell)));
		bool		isnull = false;

		tuplestore_putvalues(result->setResult, result->setDesc, &name, &isnull);
	}
	error_context_stack = callback.previous;
	return (Datum) 0;
}
