/*
 * from_time.c
 *	  The boundary that goes with a time.
 *
 * A condition on the time of an id becomes one on the id and a boundary:
 *
 *		time >= t	is	id >= boundary(t, after = false)
 *		time >  t	is	id >= boundary(t, after = true)
 *
 * and likewise for < and <=.  The comparison of times would raise no error, so
 * no time, not even an infinite one, may raise one here.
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

/* A zone is passed as a text datum, or as this for the session's zone. */
#define SESSION_ZONE ((Datum) 0)

static Timestamp
clamp_time(Timestamp t)
{
	if (t < EARLIEST)
		return EARLIEST;
	if (t > LATEST)
		return LATEST;
	return t;
}

static DateADT
clamp_date(DateADT date)
{
	if (date < EARLIEST / USECS_PER_DAY)
		return EARLIEST / USECS_PER_DAY;
	if (date > LATEST / USECS_PER_DAY)
		return LATEST / USECS_PER_DAY;
	return date;
}

static Timestamp
midnight_of(DateADT date)
{
	return clamp_date(date) * USECS_PER_DAY;
}

/* Return the instant at which the clocks of a zone show this time. */
static TimestampTz
instant_of(Timestamp local, Datum zone)
{
	Datum		value = TimestampGetDatum(local);
	Datum		instant;

	if (zone == SESSION_ZONE)
		instant = DirectFunctionCall1(timestamp_timestamptz, value);
	else
		instant = DirectFunctionCall2(timestamp_zone, zone, value);
	return DatumGetTimestampTz(instant);
}

/*
 * Return the first millisecond that starts at t or later.  With "after", it
 * must start later than t.
 */
UlidBoundary
ulid_boundary_of_time(TimestampTz t, bool after)
{
	int64		earliest_start;

	if (t < ULID_FIRST_TIME)
		return 0;
	if (t >= ULID_END_TIME)
		return ULID_BOUNDARY_END;

	/* Count microseconds from 1970, and round up to a whole millisecond. */
	earliest_start = t - ULID_FIRST_TIME;
	if (after)
		earliest_start++;
	return (earliest_start + ULID_USECS_PER_MS - 1) / ULID_USECS_PER_MS;
}

/* This also serves a timestamp taken as UTC, which is the same number. */
Datum
ulid_boundary_of_timestamptz(PG_FUNCTION_ARGS)
{
	TimestampTz t = PG_GETARG_TIMESTAMPTZ(0);
	bool		after = PG_GETARG_BOOL(1);

	PG_RETURN_INT64(ulid_boundary_of_time(t, after));
}

/* Beside a timestamptz, the server reads a timestamp in the session's zone. */
Datum
ulid_boundary_of_timestamp(PG_FUNCTION_ARGS)
{
	Timestamp	local = clamp_time(PG_GETARG_TIMESTAMP(0));
	bool		after = PG_GETARG_BOOL(1);
	TimestampTz t = instant_of(local, SESSION_ZONE);

	PG_RETURN_INT64(ulid_boundary_of_time(t, after));
}

/* Beside a timestamptz, a date is its midnight in the session's zone. */
Datum
ulid_boundary_of_date(PG_FUNCTION_ARGS)
{
	Timestamp	midnight = midnight_of(PG_GETARG_DATEADT(0));
	bool		after = PG_GETARG_BOOL(1);
	TimestampTz t = instant_of(midnight, SESSION_ZONE);

	PG_RETURN_INT64(ulid_boundary_of_time(t, after));
}

/* Beside id::timestamp, which is in UTC, a date is its midnight in UTC. */
Datum
ulid_boundary_of_utc_date(PG_FUNCTION_ARGS)
{
	Timestamp	midnight = midnight_of(PG_GETARG_DATEADT(0));
	bool		after = PG_GETARG_BOOL(1);

	PG_RETURN_INT64(ulid_boundary_of_time(midnight, after));
}

Datum
ulid_boundary_of_epoch_ms(PG_FUNCTION_ARGS)
{
	int64		ms = PG_GETARG_INT64(0);
	bool		after = PG_GETARG_BOOL(1);

	if (ms < 0)
		PG_RETURN_INT64(0);
	if (ms > ULID_MAX_MS)
		PG_RETURN_INT64(ULID_BOUNDARY_END);
	if (after)
		PG_RETURN_INT64(ms + 1);
	PG_RETURN_INT64(ms);
}

/*
 * Return a boundary at or before the first instant of a local day.  With
 * "after", return one after the last instant of that day.
 *
 * A day is not always from one midnight to the next.  In Havana a midnight
 * comes twice, and in St John's a day once began for a minute before the
 * clocks went back.  So the midnight is read by the offsets of the days around
 * it too, and the outermost reading counts.  Near a change of the clocks, the
 * boundary can therefore let in some ids of the next or the previous day.
 */
static UlidBoundary
boundary_of_day(DateADT date, bool after, Datum zone)
{
	Timestamp	midnight = midnight_of(date);
	TimestampTz earliest = DT_NOEND;
	TimestampTz latest = DT_NOBEGIN;

	if (after)
		midnight += USECS_PER_DAY;

	for (int days = -1; days <= 1; days++)
	{
		int64		shift = days * USECS_PER_DAY;
		TimestampTz reading = instant_of(midnight + shift, zone) - shift;

		earliest = Min(earliest, reading);
		latest = Max(latest, reading);
	}

	if (after)
		return ulid_boundary_of_time(latest, false);
	return ulid_boundary_of_time(earliest, false);
}

/* In SQL, this and the next function are ulid_day_boundary(). */
Datum
ulid_boundary_of_day(PG_FUNCTION_ARGS)
{
	DateADT		date = PG_GETARG_DATEADT(0);
	bool		after = PG_GETARG_BOOL(1);

	PG_RETURN_INT64(boundary_of_day(date, after, SESSION_ZONE));
}

Datum
ulid_boundary_of_day_in(PG_FUNCTION_ARGS)
{
	DateADT		date = PG_GETARG_DATEADT(0);
	bool		after = PG_GETARG_BOOL(1);
	Datum		zone = PG_GETARG_DATUM(2);

	PG_RETURN_INT64(boundary_of_day(date, after, zone));
}

/*
 * A plan must pass some text as the zone of ulid_day_limit(), so it passes ''
 * for the session's.  Turn that into SESSION_ZONE.
 */
static Datum
read_zone(Datum zone)
{
	text	   *name;

	if (zone == SESSION_ZONE)
		return SESSION_ZONE;

	name = DatumGetTextPP(zone);
	if (VARSIZE_ANY_EXHDR(name) == 0)
		return SESSION_ZONE;
	return zone;
}

/*
 * Return the local day on which an instant falls.  The zone is a text datum,
 * where '' or a datum of 0 stands for the session's.
 */
DateADT
ulid_day_of(TimestampTz t, Datum zone)
{
	Datum		instant = TimestampTzGetDatum(t);
	Datum		local;

	if (read_zone(zone) == SESSION_ZONE)
		return DatumGetDateADT(DirectFunctionCall1(timestamptz_date, instant));

	local = DirectFunctionCall2(timestamptz_zone, zone, instant);
	return DatumGetDateADT(DirectFunctionCall1(timestamp_date, local));
}

/* Is "day >= t" true in SQL, or with "after", is "day > t"? */
static bool
day_passes(DateADT day, Oid type, Timestamp t, bool after)
{
	int			order;

	if (type == TIMESTAMPOID)
		order = date_cmp_timestamp_internal(day, t);
	else
		order = date_cmp_timestamptz_internal(day, t);

	if (after)
		return order > 0;
	return order >= 0;
}

/*
 * Return the first day that is at least the value, or with "after", greater
 * than it.  The value is a date, a timestamp or a timestamptz.
 */
static DateADT
first_day_from(Oid type, Datum value, bool after)
{
	Timestamp	t;
	DateADT		day;

	if (type == DATEOID)
	{
		day = clamp_date(DatumGetDateADT(value));
		if (after)
			day++;
		return day;
	}

	/*
	 * Start from a day that is early enough, and let the server's own
	 * comparison decide.  For a timestamptz, that goes by the session's zone,
	 * whose offset from UTC can be set to as much as a week.
	 */
	Assert(type == TIMESTAMPOID || type == TIMESTAMPTZOID);
	t = clamp_time(DatumGetTimestamp(value));
	day = (DateADT) (t / USECS_PER_DAY) - 1;
	if (type == TIMESTAMPTZOID)
		day -= 7;

	while (!day_passes(day, type, t, after))
		day++;
	return day;
}

/*
 * Return the limit on ids for a condition on their day, such as
 * "created_at::date >= value".  The zone is as for ulid_day_of().
 *
 *		condition		after	upper	the ids that can pass
 *		day >= value	false	false	id >= limit
 *		day >  value	true	false	id >= limit
 *		day <  value	false	true	id < limit
 *		day <= value	true	true	id < limit
 *
 * The limit never shuts out an id that passes, but can let in some that do not.
 */
UlidBoundary
ulid_limit_of_days(Oid type, Datum value, bool after, bool upper, Datum zone)
{
	DateADT		day = first_day_from(type, value, after);

	if (upper)
		return boundary_of_day(day - 1, true, read_zone(zone));
	return boundary_of_day(day, false, read_zone(zone));
}

/* Plans call this, but so can a user, with a value of any type. */
Datum
ulid_day_limit(PG_FUNCTION_ARGS)
{
	Oid			type = get_fn_expr_argtype(fcinfo->flinfo, 0);
	Datum		value = PG_GETARG_DATUM(0);
	bool		after = PG_GETARG_BOOL(1);
	bool		upper = PG_GETARG_BOOL(2);
	Datum		zone = PG_GETARG_DATUM(3);

	if (type != DATEOID && type != TIMESTAMPOID && type != TIMESTAMPTZOID)
		ereport(ERROR,
				(errcode(ERRCODE_DATATYPE_MISMATCH),
				 errmsg("a day cannot be compared with type %s",
						format_type_be(type))));
	PG_RETURN_INT64(ulid_limit_of_days(type, value, after, upper, zone));
}
