/*
 * histograms.c
 *	  Convert a column's row of pg_statistic into one for a time.
 *
 * The source is the id's row, or a generated time's own.  The result has the
 * source's share of NULLs and its correlation, with the common values and the
 * histogram as values of the time.  It never reaches the catalog.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/date.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "milliseconds.h"
#include "planner/planner.h"

/* ANALYZE fills the first three of a row's five slots at most. */
#define COMMON_SLOT		3
#define HISTOGRAM_SLOT	4

#define MS_PER_DAY		(SECS_PER_DAY * 1000.0)

/* The values of a time that stand for a column's statistics */
typedef struct Distribution
{
	int			ncommon;
	Datum	   *common;
	float4	   *shares;			/* of the rows, for each common value */
	int			nbounds;
	Datum	   *bounds;			/* of the histogram of all other values */
} Distribution;

/* A row of pg_statistic, taken apart */
typedef struct StatisticsRow
{
	Datum		values[Natts_pg_statistic];
	bool		nulls[Natts_pg_statistic];
} StatisticsRow;

/* ANALYZE has statistics for a generated column, but not for a cast or a day. */
bool
ulid_has_own_statistics(const UlidTime *time)
{
	return time->stored != InvalidAttrNumber && time->type != DATEOID;
}

/* Returns the millisecond of a value in the source's row. */
static UlidBoundary
millisecond_of(const UlidTime *time, Datum value)
{
	if (!ulid_has_own_statistics(time))
		return ulid_get_ms(DatumGetUlidP(value));
	if (time->type == INT8OID)
		return DatumGetInt64(value);
	return ulid_boundary_of_time(DatumGetTimestampTz(value), false);
}

/* Returns the value that the time has in a millisecond. */
static Datum
time_at(const UlidTime *time, UlidBoundary ms)
{
	TimestampTz instant = ULID_FIRST_TIME + ms * ULID_USECS_PER_MS;
	const Const *zone = (const Const *) time->zone;
	Datum		zone_name = 0;

	if (time->type == INT8OID)
		return Int64GetDatum(ms);
	if (time->type != DATEOID)
		return TimestampTzGetDatum(instant);

	/* The session's zone stands in for one that is not known yet. */
	if (IsA(zone, Const) && !zone->constisnull)
		zone_name = zone->constvalue;
	return DateADTGetDatum(ulid_day_of(instant, zone_name));
}

/*
 * Different ids can have one time, and many have one day.  The server expects a
 * value that fills several buckets to be among the common values, and would give
 * it the share of a rare one.  So each run of equal bounds is moved there, with
 * its part of "histogram_share", the share of the rows that the histogram covers.
 */
static void
move_repeated_bounds(Distribution *distribution, double histogram_share)
{
	Datum	   *bounds = distribution->bounds;
	int			nbounds = distribution->nbounds;
	int			start = 0;

	distribution->nbounds = 0;
	while (start < nbounds)
	{
		int			length = 1;

		while (start + length < nbounds && bounds[start + length] == bounds[start])
			length++;

		if (length == 1)
			bounds[distribution->nbounds++] = bounds[start];
		else
		{
			int			next = distribution->ncommon++;

			distribution->common[next] = bounds[start];
			distribution->shares[next] = (float4) (histogram_share * length / nbounds);
		}
		start += length;
	}
}

/* Converts both slots, and extends the histogram to "end" if that is later. */
static Distribution
convert_slots(const UlidTime *time, const AttStatsSlot *common,
			  const AttStatsSlot *histogram, double null_share, UlidBoundary end)
{
	int			most_values = common->nvalues + histogram->nvalues;
	double		histogram_share = 1.0 - null_share;
	Distribution result;

	result.ncommon = common->nvalues;
	result.common = palloc(most_values * sizeof(Datum));
	result.shares = palloc(most_values * sizeof(float4));
	for (int i = 0; i < common->nvalues; i++)
	{
		result.common[i] = time_at(time, millisecond_of(time, common->values[i]));
		result.shares[i] = common->numbers[i];
		histogram_share -= common->numbers[i];
	}

	result.nbounds = histogram->nvalues;
	result.bounds = palloc(histogram->nvalues * sizeof(Datum));
	for (int i = 0; i < histogram->nvalues; i++)
	{
		UlidBoundary ms = millisecond_of(time, histogram->values[i]);

		if (i == histogram->nvalues - 1)
			ms = Max(ms, end);
		result.bounds[i] = time_at(time, ms);
	}

	if (!ulid_has_own_statistics(time))
		move_repeated_bounds(&result, histogram_share);
	return result;
}

/*
 * Estimates how many days have rows, as twice the days that the middle half of
 * the rows cover.  The histogram's ends would let one stray id decide that.
 */
static double
count_days(const UlidTime *time, const AttStatsSlot *histogram)
{
	UlidBoundary first_quarter;
	UlidBoundary third_quarter;

	if (histogram->nvalues < 2)
		return 1.0;
	first_quarter = millisecond_of(time, histogram->values[histogram->nvalues / 4]);
	third_quarter = millisecond_of(time, histogram->values[histogram->nvalues * 3 / 4]);
	return 1.0 + 2.0 * (double) (third_quarter - first_quarter) / MS_PER_DAY;
}

static void
set_column(StatisticsRow *row, int column, Datum value)
{
	row->values[column - 1] = value;
	row->nulls[column - 1] = false;
}

/* Empties each slot but that of the correlation, which a time shares with its id. */
static void
clear_slots(StatisticsRow *row, const TypeCacheEntry *type)
{
	for (int slot = 0; slot < STATISTIC_NUM_SLOTS; slot++)
	{
		int16		kind = DatumGetInt16(row->values[Anum_pg_statistic_stakind1 + slot - 1]);

		if (kind != STATISTIC_KIND_CORRELATION)
			set_column(row, Anum_pg_statistic_stakind1 + slot, Int16GetDatum(0));
		set_column(row, Anum_pg_statistic_staop1 + slot, ObjectIdGetDatum(type->lt_opr));
		row->nulls[Anum_pg_statistic_stavalues1 + slot - 1] = true;
	}
}

static void
fill_slot(StatisticsRow *row, int slot, int16 kind, Oid opno,
		  const TypeCacheEntry *type, Datum *values, int count)
{
	ArrayType  *array = construct_array(values, count, type->type_id, type->typlen,
										type->typbyval, type->typalign);

	set_column(row, Anum_pg_statistic_stakind1 + slot, Int16GetDatum(kind));
	set_column(row, Anum_pg_statistic_staop1 + slot, ObjectIdGetDatum(opno));
	set_column(row, Anum_pg_statistic_stavalues1 + slot, PointerGetDatum(array));
}

static Datum
array_of_shares(const Distribution *distribution)
{
	Datum	   *shares = palloc(distribution->ncommon * sizeof(Datum));

	for (int i = 0; i < distribution->ncommon; i++)
		shares[i] = Float4GetDatum(distribution->shares[i]);
	return PointerGetDatum(construct_array(shares, distribution->ncommon, FLOAT4OID,
										   sizeof(float4), true, TYPALIGN_INT));
}

/* Returns a copy of the source's row that has this distribution. */
static HeapTuple
form_row(HeapTuple source, Oid time_type, double distinct,
		 const Distribution *distribution)
{
	TypeCacheEntry *type = lookup_type_cache(time_type, TYPECACHE_EQ_OPR | TYPECACHE_LT_OPR);
	Relation	catalog = table_open(StatisticRelationId, AccessShareLock);
	StatisticsRow row;
	HeapTuple	result;

	heap_deform_tuple(source, RelationGetDescr(catalog), row.values, row.nulls);
	set_column(&row, Anum_pg_statistic_stadistinct, Float4GetDatum((float4) distinct));
	clear_slots(&row, type);

	if (distribution->ncommon > 0)
	{
		fill_slot(&row, COMMON_SLOT, STATISTIC_KIND_MCV, type->eq_opr, type,
				  distribution->common, distribution->ncommon);
		set_column(&row, Anum_pg_statistic_stanumbers1 + COMMON_SLOT,
				   array_of_shares(distribution));
	}
	if (distribution->nbounds > 0)
		fill_slot(&row, HISTOGRAM_SLOT, STATISTIC_KIND_HISTOGRAM, type->lt_opr, type,
				  distribution->bounds, distribution->nbounds);

	result = heap_form_tuple(RelationGetDescr(catalog), row.values, row.nulls);
	table_close(catalog, AccessShareLock);
	return result;
}

/*
 * Makes the statistics of a time.  The source is the generated column's row if
 * ulid_has_own_statistics() says so, and otherwise the id's.  The histogram is
 * extended to the millisecond "end", if that is later than its own end.
 */
UlidStatistics
ulid_convert_statistics(HeapTuple source, const UlidTime *time, UlidBoundary end)
{
	Form_pg_statistic form = (Form_pg_statistic) GETSTRUCT(source);
	double		distinct = form->stadistinct;
	AttStatsSlot common;
	AttStatsSlot histogram;
	Distribution distribution;
	UlidStatistics result;

	/* A slot that the row lacks comes back with no values. */
	get_attstatsslot(&common, source, STATISTIC_KIND_MCV, InvalidOid,
					 ATTSTATSSLOT_VALUES | ATTSTATSSLOT_NUMBERS);
	get_attstatsslot(&histogram, source, STATISTIC_KIND_HISTOGRAM, InvalidOid,
					 ATTSTATSSLOT_VALUES);

	distribution = convert_slots(time, &common, &histogram, form->stanullfrac, end);
	if (time->type == DATEOID)
		distinct = count_days(time, &histogram);
	result.row = form_row(source, time->type, distinct, &distribution);

	result.last_bucket = ULID_BOUNDARY_END;
	if (histogram.nvalues >= 2)
		result.last_bucket = millisecond_of(time, histogram.values[histogram.nvalues - 2]);

	free_attstatsslot(&common);
	free_attstatsslot(&histogram);
	return result;
}
