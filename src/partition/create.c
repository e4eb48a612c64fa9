/*
 * create.c
 *	  ulid_create_partitions(): create the partitions that a span of time lacks.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "milliseconds.h"
#include "partition/partition.h"

PG_FUNCTION_INFO_V1(ulid_create_partitions);

typedef struct Job
{
	FunctionCallInfo fcinfo;	/* receives the result */
	UlidParent	parent;
	UlidCalendar calendar;
	TimestampTz since;
	TimestampTz until;
	List	   *missing;		/* a UlidPartition for each one to create */
} Job;

/* Raise an error unless the times are in order, and ids can hold both. */
static void
check_span(TimestampTz since, TimestampTz until)
{
	(void) ulid_time_to_ms(since, "argument \"since\"");
	(void) ulid_time_to_ms(until, "argument \"until\"");
	if (until < since)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("\"until\" must not be earlier than \"since\""),
				 errhint("\"until\" is the third argument; \"since\" is the fourth, and defaults to now().")));
}

/* Return the locks that attaching a partition to this parent needs. */
static List *
locks_to_attach(const UlidParent *parent)
{
	List	   *locks = ulid_key_locks_to_attach(parent->relid);

	if (!OidIsValid(parent->default_partition))
		return ulid_add_lock(locks, parent->relid, ShareUpdateExclusiveLock);

	/*
	 * ATTACH would lock only the default partition so strongly.  But an
	 * insert that has been routed there fails if its range then goes to a new
	 * partition.  So inserts must wait at the parent already.
	 */
	locks = ulid_add_lock(locks, parent->relid, AccessExclusiveLock);
	return ulid_add_tree_locks(locks, parent->default_partition,
							   AccessExclusiveLock);
}

/* This is the job's UlidJobPlanner. */
static List *
plan_job(const UlidParent *parent, void *arg)
{
	Job		   *job = arg;

	job->missing = ulid_missing_partitions(parent, &job->calendar,
										   job->since, job->until);
	if (job->missing == NIL)
		return NIL;
	return locks_to_attach(parent);
}

static void
warn_of_skipping(const UlidParent *parent, const UlidPartition *partition)
{
	TimestampTz since = ulid_partition_since(partition);
	TimestampTz until = ulid_partition_until(partition);

	/* timestamptz_to_str() uses one buffer for all its results. */
	char	   *since_text = pstrdup(timestamptz_to_str(since));
	char	   *until_text = pstrdup(timestamptz_to_str(until));

	ereport(WARNING,
			(errmsg("skipping the partition of \"%s\" from %s to %s",
					get_rel_name(parent->relid), since_text, until_text),
			 errdetail("Default partition \"%s\" has rows in that range.",
					   get_rel_name(parent->default_partition)),
			 errhint("The default partition goes on serving that range. "
					 "ulid_drop_partitions() never drops it, so delete its rows when they are old.")));
}

/* This is a UlidStep, which does the work of a Job that has its locks. */
static bool
create_missing(void *arg)
{
	Job		   *job = arg;
	ListCell   *cell;

	foreach(cell, job->missing)
	{
		UlidPartition *partition = lfirst(cell);
		TimestampTz since = ulid_partition_since(partition);
		char	   *label = ulid_period_label(&job->calendar, since);

		if (ulid_add_partition(&job->parent, partition, label))
			ulid_return_partition(job->fcinfo, partition);
		else
			warn_of_skipping(&job->parent, partition);
	}
	return true;
}

/* ulid_create_partitions(parent, unit, until, since, zone) */
Datum
ulid_create_partitions(PG_FUNCTION_ARGS)
{
	char	   *unit;
	Job			job;

	ulid_refuse_nulls(fcinfo);
	job.fcinfo = fcinfo;
	unit = text_to_cstring(PG_GETARG_TEXT_PP(1));
	job.until = PG_GETARG_TIMESTAMPTZ(2);
	job.since = PG_GETARG_TIMESTAMPTZ(3);
	job.calendar = ulid_calendar(unit, PG_GETARG_DATUM(4));
	check_span(job.since, job.until);

	InitMaterializedSRF(fcinfo, 0);
	if (ulid_lock_for_job(&job.parent, PG_GETARG_OID(0), plan_job, &job))
		ulid_run_statements(&job.parent, create_missing, &job);
	return (Datum) 0;
}
