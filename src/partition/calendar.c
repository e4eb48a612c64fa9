/*
 * calendar.c
 *	  Hours, days, weeks, months or years, as a time zone counts them.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "partition/partition.h"

UlidCalendar
ulid_calendar(const char *unit, Datum zone)
{
	static const UlidCalendar units[] = {
		{.unit = "hour",.step = {.time = USECS_PER_HOUR}},
		{.unit = "day",.step = {.day = 1}},
		{.unit = "week",.step = {.day = 7}},
		{.unit = "month",.step = {.month = 1}},
		{.unit = "year",.step = {.month = MONTHS_PER_YEAR}}
	};

	for (size_t i = 0; i < lengthof(units); i++)
	{
		if (pg_strcasecmp(unit, units[i].unit) == 0)
		{
			UlidCalendar calendar = units[i];

			calendar.zone = zone;
			return calendar;
		}
	}
	ereport(ERROR,
			(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			 errmsg("unit \"%s\" is not supported for partitions", ulid_quote_input(unit, strlen(unit))),
			 errhint("Use hour, day, week, month or year.")));
}

static Datum
to_local(const UlidCalendar *calendar, TimestampTz t)
{
	return DirectFunctionCall2(timestamptz_zone, calendar->zone, TimestampTzGetDatum(t));
}

static TimestampTz
from_local(const UlidCalendar *calendar, Datum local)
{
	return DatumGetTimestampTz(DirectFunctionCall2(timestamp_zone, calendar->zone, local));
}

TimestampTz
ulid_period_of(const UlidCalendar *calendar, TimestampTz t, TimestampTz *start)
{
	Datum		unit = CStringGetTextDatum(calendar->unit);
	Datum		step = PointerGetDatum(&calendar->step);
	Datum		local;

	/* An hour that the clocks repeat is two periods. */
	if (calendar->step.time != 0)
	{
		*start = DatumGetTimestampTz(DirectFunctionCall3(timestamptz_trunc_zone, unit,
														 TimestampTzGetDatum(t), calendar->zone));
		return *start + calendar->step.time;
	}

	/* Where they repeat a midnight, the server takes the second as the start. */
	local = DirectFunctionCall2(timestamp_trunc, unit, to_local(calendar, t));
	if (from_local(calendar, local) > t)
		local = DirectFunctionCall2(timestamp_mi_interval, local, step);
	*start = from_local(calendar, local);
	return from_local(calendar, DirectFunctionCall2(timestamp_pl_interval, local, step));
}

char *
ulid_period_label(const UlidCalendar *calendar, TimestampTz t)
{
	Datum		format = CStringGetTextDatum(calendar->step.time != 0 ? "YYYYMMDD_HH24" : "YYYYMMDD");

	return TextDatumGetCString(DirectFunctionCall2(timestamp_to_char, to_local(calendar, t), format));
}
