/*
 * drop.c
 *	  ulid_drop_partitions(): drop the partitions that hold only old ids.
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

#include "partition/partition.h"

PG_FUNCTION_INFO_V1(ulid_drop_partitions);

typedef struct Job
{
	FunctionCallInfo fcinfo;	/* receives the result */
	UlidParent	parent;
	TimestampTz older_than;
	List	   *doomed;			/* OIDs of the partitions to drop */
} Job;

/* Return the OIDs of the partitions that end by a time, oldest first. */
static List *
find_doomed(const UlidParent *parent, TimestampTz older_than)
{
	List	   *doomed = NIL;
	ListCell   *cell;

	foreach(cell, parent->partitions)
	{
		UlidPartition *partition = lfirst(cell);
		TimestampTz until = ulid_partition_until(partition);

		if (until > older_than)
			break;

		/* A plus for a minus in the job would otherwise empty the table. */
		if (until > GetCurrentTimestamp())
			ereport(ERROR,
					(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					 errmsg("cannot drop partition \"%s\", whose range has not ended",
							get_rel_name(partition->relid)),
					 errdetail("\"older_than\" is %s, which is in the future.",
							   timestamptz_to_str(older_than)),
					 errhint("Subtract the time to keep from now(). "
							 "To drop this partition all the same, use DROP TABLE.")));
		ulid_refuse_detaching(parent, partition);

		doomed = lappend_oid(doomed, partition->relid);
	}
	return doomed;
}

/* Return the locks that checking and dropping these partitions needs. */
static List *
locks_to_drop(const UlidParent *parent, List *doomed)
{
	List	   *locks = ulid_add_lock(NIL, parent->relid, AccessExclusiveLock);
	ListCell   *cell;

	foreach(cell, doomed)
		locks = ulid_add_tree_locks(locks, lfirst_oid(cell),
									AccessExclusiveLock);

	/* The default partition takes over their ranges. */
	if (OidIsValid(parent->default_partition))
		locks = ulid_add_tree_locks(locks, parent->default_partition,
									AccessExclusiveLock);

	locks = list_concat(locks, ulid_key_locks_to_drop(doomed));
	return list_concat(locks, ulid_locks_to_find_timeless(parent));
}

/* This is the job's UlidJobPlanner. */
static List *
plan_job(const UlidParent *parent, void *arg)
{
	Job		   *job = arg;

	job->doomed = find_doomed(parent, job->older_than);
	if (job->doomed == NIL)
		return NIL;
	return locks_to_drop(parent, job->doomed);
}

/*
 * Raise an error if a query of this session is using the parent.  DROP TABLE
 * checks only the partition, which such a query may not have opened yet.
 */
static void
check_not_in_use(Oid parent)
{
	Relation	rel = relation_open(parent, NoLock);

	CheckTableNotInUse(rel, "drop partitions of");
	relation_close(rel, NoLock);
}

/* Drop one partition, and return the name that it had. */
static char *
drop_partition(Oid parent, Oid partition)
{
	List	   *keys = ulid_keys_referring_to(partition);
	char	   *name = ulid_quoted_name(partition);

	/* DROP TABLE would also drop a sub-partition that is being detached. */
	ulid_refuse_detaching_below(partition);

	/*
	 * A key that refers to the parent stops DROP TABLE outright.  DETACH
	 * frees the partition from the key, if no row refers to it.
	 */
	if (keys != NIL)
	{
		ulid_refuse_referring_rows(partition, keys);
		ulid_run(psprintf("ALTER TABLE %s DETACH PARTITION %s",
						  ulid_quoted_name(parent), name));
	}

	if (get_rel_relkind(partition) == RELKIND_FOREIGN_TABLE)
		ulid_run(psprintf("DROP FOREIGN TABLE %s", name));
	else
		ulid_run(psprintf("DROP TABLE %s", name));
	return name;
}

/* Add a row to the function's result. */
static void
return_name(FunctionCallInfo fcinfo, const char *name)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Datum		value = CStringGetTextDatum(name);
	bool		isnull = false;

	tuplestore_putvalues(result->setResult, result->setDesc, &value, &isnull);
}

/* This is a UlidStep, which does the work of a Job that has its locks. */
static bool
drop_doomed(void *arg)
{
	Job		   *job = arg;
	ListCell   *cell;

	check_not_in_use(job->parent.relid);
	ulid_refuse_timeless_ids(&job->parent);
	foreach(cell, job->doomed)
	{
		char	   *name = drop_partition(job->parent.relid, lfirst_oid(cell));

		return_name(job->fcinfo, name);
	}
	return true;
}

/* ulid_drop_partitions(parent, older_than) */
Datum
ulid_drop_partitions(PG_FUNCTION_ARGS)
{
	Job			job;

	ulid_refuse_nulls(fcinfo);
	job.fcinfo = fcinfo;
	job.older_than = PG_GETARG_TIMESTAMPTZ(1);

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	if (ulid_lock_for_job(&job.parent, PG_GETARG_OID(0), plan_job, &job))
		ulid_run_statements(&job.parent, drop_doomed, &job);
	return (Datum) 0;
}
