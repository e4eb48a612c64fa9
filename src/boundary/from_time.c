/*
 * from_time.c
 *	  The boundary that goes with a time.
 *
 * No time, not even an infinite one, is an error here.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/fmgrprotos.h"
#include "utils/timestamp.h"

#include "boundary/boundary.h"
#include "milliseconds.h"

PG_FUNCTION_INFO_V1(ulid_boundary_of_timestamptz);
PG_FUNCTION_INFO_V1(ulid_boundary_of_timestamp);
PG_FUNCTION_INFO_V1(ulid_boundary_of_date);
PG_FUNCTION_INFO_V1(ulid_boundary_of_utc_date);
PG_FUNCTION_INFO_V1(ulid_boundary_of_epoch_ms);
PG_FUNCTION_INFO_V1(ulid_boundary_of_day);
PG_FUNCTION_INFO_V1(ulid_boundary_of_day_in);
PG_FUNCTION_INFO_V1(ulid_day_limit);

/*
 * A cast can overflow where a comparison does not.  So a date or a timestamp is
 * first drawn in to these limits, which in any zone lie outside a ulid's times.
 */
#define EARLIEST	(ULID_FIRST_TIME - 30 * USECS_PER_DAY)
#define LATEST		(ULID_END_TIME + 30 * USECS_PER_DAY)

UlidBoundary
ulid_boundary_of_time(TimestampTz t, bool after)
{
	if (t < ULID_FIRST_TIME)
		return 0;
	if (t >= ULID_END_TIME)
		return ULID_BOUNDARY_END;
	return (t - ULID_FIRST_TIME + ULID_USECS_PER_MS - (after ? 0 : 1)) / ULID_USECS_PER_MS;
}

/* Also for a timestamp that is taken as UTC, which is the same number */
Datum
ulid_boundary_of_timestamptz(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(ulid_boundary_of_time(PG_GETARG_TIMESTAMPTZ(0), PG_GETARG_BOOL(1)));
}

static Timestamp
midnight_of(DateADT date)
{
	return Min(Max(date, EARLIEST / USECS_PER_DAY), LATEST / USECS_PER_DAY) * USECS_PER_DAY;
}

static UlidBoundary
boundary_of_local_time(Timestamp local, bool after)
{
	Datum		t = DirectFunctionCall1(timestamp_timestamptz, TimestampGetDatum(Min(Max(local, EARLIEST), LATEST)));

	return ulid_boundary_of_time(DatumGetTimestampTz(t), after);
}

Datum
ulid_boundary_of_timestamp(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(boundary_of_local_time(PG_GETARG_TIMESTAMP(0), PG_GETARG_BOOL(1)));
}

Datum
ulid_boundary_of_date(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(boundary_of_local_time(midnight_of(PG_GETARG_DATEADT(0)), PG_GETARG_BOOL(1)));
}

Datum
ulid_boundary_of_utc_date(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(ulid_boundary_of_time(midnight_of(PG_GETARG_DATEADT(0)), PG_GETARG_BOOL(1)));
}

Datum
ulid_boundary_of_epoch_ms(PG_FUNCTION_ARGS)
{
	int64		ms = PG_GETARG_INT64(0);

	PG_RETURN_INT64(ms < 0 ? 0 : ms > ULID_MAX_MS ? ULID_BOUNDARY_END : ms + PG_GETARG_BOOL(1));
}

/*
 * A boundary at or before the first instant of a local day, or else after its
 * last.  The zone is text, or 0 for the session's.
 *
 * A day is not always from one midnight to the next.  In Havana a midnight comes
 * twice, and in St John's a day once began for a minute before the clocks went
 * back.  So the midnight is read by the offsets of the days around it too, and
 * the outermost reading counts.
 */
static UlidBoundary
boundary_of_day(DateADT date, bool after, Datum zone)
{
	Timestamp	midnight = midnight_of(date) + (after ? USECS_PER_DAY : 0);
	TimestampTz result = after ? DT_NOBEGIN : DT_NOEND;

	for (int64 shift = -USECS_PER_DAY; shift <= USECS_PER_DAY; shift += USECS_PER_DAY)
	{
		Datum		local = TimestampGetDatum(midnight + shift);
		TimestampTz t = DatumGetTimestampTz(zone ? DirectFunctionCall2(timestamp_zone, zone, local) :
											DirectFunctionCall1(timestamp_timestamptz, local)) - shift;

		result = after ? Max(result, t) : Min(result, t);
	}
	return ulid_boundary_of_time(result, false);
}

Datum
ulid_boundary_of_day(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(boundary_of_day(PG_GETARG_DATEADT(0), PG_GETARG_BOOL(1), 0));
}

Datum
ulid_boundary_of_day_in(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(boundary_of_day(PG_GETARG_DATEADT(0), PG_GETARG_BOOL(1), PG_GETARG_DATUM(2)));
}

static Datum
named_zone(Datum zone)
{
	return zone != 0 && VARSIZE_ANY_EXHDR(DatumGetTextPP(zone)) > 0 ? zone : 0;
}

DateADT
ulid_day_of(TimestampTz t, Datum zone)
{
	if (named_zone(zone) == 0)
		return DatumGetDateADT(DirectFunctionCall1(timestamptz_date, TimestampTzGetDatum(t)));
	return DatumGetDateADT(DirectFunctionCall1(timestamp_date, DirectFunctionCall2(timestamptz_zone, zone, TimestampTzGetDatum(t))));
}

/*
 * Take the first day from the value on, or else after it.  The result lies before
 * all of that day, or for an upper limit after all of the day before.
 */
UlidBoundary
ulid_limit_of_days(Oid type, Datum value, bool after, bool upper, Datum zone)
{
	DateADT		day;

	if (type == DATEOID)
		day = (DateADT) (midnight_of(DatumGetDateADT(value)) / USECS_PER_DAY) + after;
	else
	{
		Timestamp	t = Min(Max(DatumGetTimestamp(value), EARLIEST), LATEST);

		/*
		 * The server's own comparison decides, from a day that is early
		 * enough in any zone.
		 */
		day = (DateADT) (t / USECS_PER_DAY) - (type == TIMESTAMPOID ? 1 : 8);
		while ((type == TIMESTAMPOID ? date_cmp_timestamp_internal : date_cmp_timestamptz_internal) (day, t) < (int) after)
			day++;
	}
	return boundary_of_day(day - upper, upper, named_zone(zone));
}

Datum
ulid_day_limit(PG_FUNCTION_ARGS)
{
	Oid			type = get_fn_expr_argtype(fcinfo->flinfo, 0);

	if (type != DATEOID && type != TIMESTAMPOID && type != TIMESTAMPTZOID)
		ereport(ERROR,
				(errcode(ERRCODE_DATATYPE_MISMATCH),
				 errmsg("a day cannot be compared with type %s", format_type_be(type))));
	PG_RETURN_INT64(ulid_limit_of_days(type, PG_GETARG_DATUM(0), PG_GETARG_BOOL(1), PG_GETARG_BOOL(2), PG_GETARG_DATUM(3)));
}
