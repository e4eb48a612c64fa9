/*
 * statistics.c
 *	  Give the server statistics for a time, so that it estimates one as it
 *	  would an indexed column.
 *
 * The newest rows came after the last ANALYZE, and lie beyond the histogram.
 * For a real column the server finds them at the end of its index.  A time has
 * no index that the server could read, but new ids carry the time of day.  So
 * for a query on the newest rows, the histogram is extended to the clock.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "planner/planner.h"

/* The conversion of one version of a row of pg_statistic, to one type */
typedef struct CachedStatistics
{
	Oid			relid;
	ItemPointerData place;
	TransactionId xmin;
	Oid			type;
	UlidStatistics statistics;
} CachedStatistics;

static Oid
table_of(HeapTuple source)
{
	return ((Form_pg_statistic) GETSTRUCT(source))->starelid;
}

static bool
is_made_from(CachedStatistics *cached, HeapTuple source, Oid type)
{
	return cached->relid == table_of(source) && cached->type == type &&
		ItemPointerEquals(&cached->place, &source->t_self) &&
		cached->xmin == HeapTupleHeaderGetRawXmin(source->t_data);
}

static void
replace_cached(CachedStatistics *cached, HeapTuple source, Oid type,
			   UlidStatistics statistics)
{
	MemoryContext caller = MemoryContextSwitchTo(CacheMemoryContext);

	/* The copy can fail, so it is made before the entry is touched. */
	statistics.row = heap_copytuple(statistics.row);
	MemoryContextSwitchTo(caller);

	if (cached->statistics.row != NULL)
		heap_freetuple(cached->statistics.row);
	cached->relid = table_of(source);
	cached->place = source->t_self;
	cached->xmin = HeapTupleHeaderGetRawXmin(source->t_data);
	cached->type = type;
	cached->statistics = statistics;
}

/*
 * Converts statistics without extending them.  That would take a quarter of a
 * simple query's planning, so the last few results are kept.  ANALYZE writes a
 * new version of the source's row, which no longer matches its entry.
 */
static UlidStatistics
convert_with_cache(HeapTuple source, const UlidTime *time)
{
	static CachedStatistics cache[16];
	CachedStatistics *cached;
	UlidStatistics result;

	/* Days vary with the zone, and a row that a hook made has no version. */
	if (time->type == DATEOID || !ItemPointerIsValid(&source->t_self))
		return ulid_convert_statistics(source, time, 0);

	cached = &cache[(table_of(source) + time->type) % lengthof(cache)];
	if (is_made_from(cached, source, time->type))
	{
		result = cached->statistics;
		result.row = heap_copytuple(result.row);
		return result;
	}

	result = ulid_convert_statistics(source, time, 0);
	replace_cached(cached, source, time->type, result);
	return result;
}

/*
 * Estimates the tightest upper or lower boundary that the relation's conditions
 * put on a time.  Returns "limit" if none is tighter than that.
 */
static UlidBoundary
tightest_bound(PlannerInfo *root, const RelOptInfo *rel, UlidTime *time,
			   bool upper, UlidBoundary limit)
{
	List	   *times = list_make1(time);
	ListCell   *cell;

	foreach(cell, rel->baserestrictinfo)
	{
		RestrictInfo *info = lfirst(cell);
		UlidComparison cmp;
		UlidBoundary boundary;

		if (!ulid_read_comparison(times, (Node *) info->clause, &cmp))
			continue;

		/* The server estimates an equality without the histogram. */
		if (cmp.strategy == BTEqualStrategyNumber)
			continue;
		if (!ulid_estimate_bound(root, &cmp, upper, &boundary))
			continue;

		if (upper)
			limit = Min(limit, boundary);
		else
			limit = Max(limit, boundary);
	}
	return limit;
}

/* Makes a time's statistics from those that the server has for its source. */
static HeapTuple
statistics_for_query(PlannerInfo *root, UlidTime *time,
					 const VariableStatData *source)
{
	UlidStatistics plain = convert_with_cache(source->statsTuple, time);
	UlidBoundary start = tightest_bound(root, source->rel, time, false, 0);
	UlidBoundary now;
	UlidBoundary end;

	if (start == 0 || start < plain.last_bucket)
		return plain.row;

	/*
	 * A table's last row may be years old.  Spreading its last bucket over
	 * all those years would leave almost nothing for a window within it, so
	 * the histogram ends no later than the window does.
	 */
	now = ulid_boundary_of_time(GetCurrentTimestamp(), true);
	end = tightest_bound(root, source->rel, time, true, now);
	return ulid_convert_statistics(source->statsTuple, time, end).row;
}

/* Returns the column whose statistics those of the time are made from. */
static Var *
source_column(const UlidTime *time)
{
	if (ulid_has_own_statistics(time))
		return makeVar(time->id->varno, time->stored, time->type, -1, InvalidOid, 0);
	return time->id;
}

static void
derive_statistics(PlannerInfo *root, UlidTime *time)
{
	/* GEQO estimates joins in memory that it throws away, so use the time's. */
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(time));
	VariableStatData source;

	examine_variable(root, (Node *) source_column(time), 0, &source);
	if (HeapTupleIsValid(source.statsTuple))
	{
		Assert(source.rel != NULL);
		time->statistics = statistics_for_query(root, time, &source);

		/* The values are those of the source, and as secret as they are. */
		time->acl_ok = source.acl_ok;
	}
	ReleaseVariableStats(source);
	MemoryContextSwitchTo(caller);
}

/* The row serves the rest of the planning, and goes with the planner's memory. */
static void
keep_statistics(HeapTuple statistics)
{
}

/*
 * Does a statistics hook's work for a time: fills in *data and returns true, or
 * returns false if the table has not been analysed.
 */
bool
ulid_examine_time(PlannerInfo *root, UlidTime *time, VariableStatData *data)
{
	/*
	 * Asking the server for a generated column's own statistics leads back
	 * here.  That inner call finds none yet, so the server reads the catalog.
	 */
	if (!time->examined)
	{
		time->examined = true;
		derive_statistics(root, time);
	}
	if (time->statistics == NULL)
		return false;

	data->statsTuple = time->statistics;
	data->freefunc = keep_statistics;
	data->acl_ok = time->acl_ok;
	return true;
}
