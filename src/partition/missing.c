/*
 * missing.c
 *	  Find the partitions that a span of time lacks.
 *
 * What is missing is decided by the bounds of the partitions that exist, never
 * by their names.  Where one covers part of a period, a new one takes the rest.
 * So a table with partitions for January 2 and 3 that changes to months gets
 * one for January 1, and one for January 4 to 31.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/timestamp.h"

#include "milliseconds.h"
#include "partition/partition.h"

/* This is more than a year of hours, but stops a mistyped year. */
#define MAX_NEW_PARTITIONS 10000

/* We walk through the periods and the existing partitions side by side. */
typedef struct GapSearch
{
	const UlidParent *parent;
	int			passed;			/* how many of its partitions lie behind us */
	List	   *missing;		/* of UlidPartition */
} GapSearch;

/* Return less than, equal to or more than zero, as a is before or after b. */
static int
compare_edges(const UlidEdge *a, const UlidEdge *b)
{
	if (a->kind == PARTITION_RANGE_DATUM_VALUE &&
		b->kind == PARTITION_RANGE_DATUM_VALUE)
		return ulid_compare(&a->id, &b->id);

	/* The server numbers the kinds in order: MINVALUE, a value, MAXVALUE. */
	return (int) a->kind - (int) b->kind;
}

/*
 * Return the bound just before the ids of a time.  A period can reach past the
 * times that ids hold: the week of 1 January 1970 began in 1969.
 */
static UlidEdge
edge_at(TimestampTz time)
{
	UlidEdge	edge = {0};

	if (time >= ULID_END_TIME)
	{
		edge.kind = PARTITION_RANGE_DATUM_MAXVALUE;
		return edge;
	}
	if (time < ULID_FIRST_TIME)
		time = ULID_FIRST_TIME;

	edge.kind = PARTITION_RANGE_DATUM_VALUE;
	ulid_set_first_of(&edge.id, ulid_time_to_ms(time, "timestamp"));
	return edge;
}

/* Return the first partition that we have not passed, or NULL. */
static const UlidPartition *
next_partition(const GapSearch *search)
{
	if (search->passed == list_length(search->parent->partitions))
		return NULL;
	return list_nth(search->parent->partitions, search->passed);
}

static void
note_missing(GapSearch *search, UlidEdge lower, UlidEdge upper)
{
	UlidPartition *partition;

	if (list_length(search->missing) == MAX_NEW_PARTITIONS)
		ereport(ERROR,
				(errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				 errmsg("cannot create more than %d partitions in one call",
						MAX_NEW_PARTITIONS),
				 errhint("Check the years of \"since\" and \"until\", or choose a longer unit.")));

	partition = palloc0(sizeof(UlidPartition));
	partition->lower = lower;
	partition->upper = upper;
	search->missing = lappend(search->missing, partition);
}

/*
 * Note each part of a period that no partition covers.  The periods must come
 * in order, because a partition that we have passed is not looked at again.
 */
static void
find_gaps(GapSearch *search, UlidPeriod period)
{
	UlidEdge	from = edge_at(period.start);
	UlidEdge	to = edge_at(period.end);

	for (;; search->passed++)
	{
		const UlidPartition *next = next_partition(search);

		/* Stop at the first partition that begins after the period. */
		if (next == NULL || compare_edges(&next->lower, &to) >= 0)
			break;
		if (compare_edges(&next->upper, &from) <= 0)
			continue;

		/* This one overlaps what is left of the period. */
		ulid_refuse_detaching(search->parent, next);
		if (compare_edges(&from, &next->lower) < 0)
			note_missing(search, from, next->lower);

		/* If it covers the rest, it may cover some of the next period too. */
		if (compare_edges(&next->upper, &to) >= 0)
			return;
		from = next->upper;
	}
	note_missing(search, from, to);
}

/*
 * Return the start of the next period to look at, after one that ended at
 * "end".  That is usually "end" itself.  But one partition can cover millions
 * of hours, and then we go straight to the last of those before "until".
 */
static TimestampTz
skip_covered_periods(const GapSearch *search, const UlidCalendar *calendar,
					 TimestampTz end, TimestampTz until)
{
	const UlidPartition *next = next_partition(search);
	TimestampTz last_covered;
	UlidPeriod	last_period;

	if (next == NULL || ulid_partition_since(next) >= end)
		return end;

	/* The partition may hold only a part of its last millisecond. */
	last_covered = ulid_partition_until(next) - ULID_USECS_PER_MS;
	last_covered = Min(last_covered, until);
	if (last_covered <= end)
		return end;

	last_period = ulid_period_of(calendar, last_covered);
	return Max(last_period.start, end);
}

/*
 * Return a UlidPartition for each one that is missing, oldest first.  They
 * complete whole periods, from the one that "since" lies in to the last that
 * starts before "until".
 */
List *
ulid_missing_partitions(const UlidParent *parent, const UlidCalendar *calendar,
						TimestampTz since, TimestampTz until)
{
	GapSearch	search = {.parent = parent};
	UlidPeriod	period = ulid_period_of(calendar, since);

	while (period.start < until)
	{
		CHECK_FOR_INTERRUPTS();
		find_gaps(&search, period);

		/*
		 * Take only the next period's end from the calendar.  Where clocks
		 * move by half an hour, its start could overlap the period before.
		 */
		period.start = skip_covered_periods(&search, calendar, period.end,
											until);
		period.end = ulid_period_of(calendar, period.start).end;
	}
	return search.missing;
}
