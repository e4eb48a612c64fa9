/*
 * create.c
 *	  Create the partitions that a span of time lacks.
 *
 * What is missing is decided by the bounds of those that exist, never by names.
 * Where one covers part of a period, the new partition takes the rest.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "milliseconds.h"
#include "partition/partition.h"

PG_FUNCTION_INFO_V1(ulid_create_partitions);

/* More than a year of hours */
#define MAX_NEW_PARTITIONS 10000

typedef struct Job
{
	UlidCalendar calendar;
	TimestampTz since;
	TimestampTz until;
	List	   *missing;		/* of UlidPartition */
	int			passed;			/* how many existing ones lie behind us */
} Job;

static int
compare_edges(const UlidEdge *a, const UlidEdge *b)
{
	return a->infinite || b->infinite ? a->infinite - b->infinite : ulid_compare(&a->id, &b->id);
}

static UlidEdge
edge_at(TimestampTz t)
{
	UlidEdge	edge = {.infinite = t >= ULID_END_TIME};

	if (!edge.infinite)
		ulid_set_first_of(&edge.id, ulid_time_to_ms(Max(t, ULID_FIRST_TIME), "timestamp"));
	return edge;
}

static void
note_missing(Job *job, UlidEdge lower, UlidEdge upper)
{
	UlidPartition *partition = palloc(sizeof(UlidPartition));

	if (list_length(job->missing) == MAX_NEW_PARTITIONS)
		ereport(ERROR,
				(errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				 errmsg("cannot create more than %d partitions in one call", MAX_NEW_PARTITIONS),
				 errhint("Check the years of \"since\" and \"until\", or choose a longer unit.")));
	*partition = (UlidPartition)
	{
		.lower = lower,.upper = upper
	};
	job->missing = lappend(job->missing, partition);
}

/* The periods come in order, so each existing partition is passed once. */
static void
find_gaps(Job *job, const UlidParent *parent, UlidEdge from, UlidEdge to)
{
	for (; job->passed < list_length(parent->partitions); job->passed++)
	{
		const UlidPartition *next = list_nth(parent->partitions, job->passed);

		if (compare_edges(&next->upper, &from) <= 0)
			continue;
		if (compare_edges(&next->lower, &to) >= 0)
			break;
		ulid_refuse_detaching(parent, next);
		if (compare_edges(&from, &next->lower) < 0)
			note_missing(job, from, next->lower);
		if (compare_edges(&next->upper, &to) >= 0)
			return;
		from = next->upper;
	}
	note_missing(job, from, to);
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

static List *
find_missing(const UlidParent *parent, void *arg)
{
	Job		   *job = arg;
	TimestampTz start;
	TimestampTz end = ulid_period_of(&job->calendar, job->since, &start);

	job->missing = NIL;
	job->passed = 0;
	while (start < job->until)
	{
		TimestampTz ignored;

		CHECK_FOR_INTERRUPTS();
		find_gaps(job, parent, edge_at(start), edge_at(end));
		start = end;

		/* Skip the periods that one partition covers, which can be millions. */
		if (job->passed < list_length(parent->partitions))
		{
			const UlidPartition *next = list_nth(parent->partitions, job->passed);
			TimestampTz covered = Min(ulid_partition_until(next) - ULID_USECS_PER_MS, job->until);

			if (ulid_partition_since(next) < end && covered > end)
				ulid_period_of(&job->calendar, covered, &start);
			start = Max(start, end);
		}
		end = ulid_period_of(&job->calendar, start, &ignored);
	}
	if (job->missing == NIL)
		return NIL;
	return locks_to_attach(parent);
}

static void
warn_of_skipping(const UlidParent *parent, const UlidPartition *partition)
{
	char	   *since = pstrdup(timestamptz_to_str(ulid_partition_since(partition)));

	ereport(WARNING,
			(errmsg("skipping the partition of \"%s\" from %s to %s", get_rel_name(parent->relid),
					since, timestamptz_to_str(ulid_partition_until(partition))),
			 errdetail("Default partition \"%s\" has rows in that range.", get_rel_name(parent->default_partition)),
			 errhint("The default partition goes on serving that range. ulid_drop_partitions() never drops it, so delete its rows when they are old.")));
}

Datum
ulid_create_partitions(PG_FUNCTION_ARGS)
{
	ErrorContextCallback callback = {.previous = error_context_stack,.callback = ulid_hint_if_in_use};
	Job			job;
	UlidParent	parent;
	ListCell   *cell;

	ulid_refuse_nulls(fcinfo);
	job.until = PG_GETARG_TIMESTAMPTZ(2);
	job.since = PG_GETARG_TIMESTAMPTZ(3);
	job.calendar = ulid_calendar(text_to_cstring(PG_GETARG_TEXT_PP(1)), PG_GETARG_DATUM(4));
	(void) ulid_time_to_ms(job.since, "argument \"since\"");
	(void) ulid_time_to_ms(job.until, "argument \"until\"");
	if (job.until < job.since)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("\"until\" must not be earlier than \"since\""),
				 errhint("\"until\" is the third argument; \"since\" is the fourth, and defaults to now().")));

	InitMaterializedSRF(fcinfo, 0);
	if (!ulid_lock_for_job(&parent, PG_GETARG_OID(0), find_missing, &job))
		return (Datum) 0;

	error_context_stack = &callback;
	foreach(cell, job.missing)
	{
		UlidPartition *partition = lfirst(cell);

		if (ulid_add_partition(&parent, partition, ulid_period_label(&job.calendar, ulid_partition_since(partition))))
			ulid_return_partition(fcinfo, partition);
		else
			warn_of_skipping(&parent, partition);
	}
	error_context_stack = callback.previous;
	return (Datum) 0;
}
