/*
 * calendar.c
 *	  Hours, days, weeks, months or years, as a time zone counts them.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "partition/partition.h"

/* Return the calendar for a user's unit, in any case, and zone. */
UlidCalendar
ulid_calendar(const char *unit, Datum zone)
{
	static const UlidCalendar units[] = {
		{"hour", {.time = USECS_PER_HOUR}, 0},
		{"day", {.day = 1}, 0},
		{"week", {.day = 7}, 0},
		{"month", {.month = 1}, 0},
		{"year", {.month = MONTHS_PER_YEAR}, 0}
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
			 errmsg("unit \"%s\" is not supported for partitions",
					ulid_quote_input(unit, strlen(unit))),
			 errhint("Use hour, day, week, month or year.")));
}

static bool
counts_hours(const UlidCalendar *calendar)
{
	return calendar->step.time != 0;
}

/* Return what the zone's clocks show at a time, as a timestamp. */
static Datum
to_local(const UlidCalendar *calendar, TimestampTz time)
{
	return DirectFunctionCall2(timestamptz_zone, calendar->zone,
							   TimestampTzGetDatum(time));
}

/* Return when the zone's clocks show a timestamp: the later time, if twice. */
static TimestampTz
from_local(const UlidCalendar *calendar, Datum local)
{
	Datum		time = DirectFunctionCall2(timestamp_zone, calendar->zone,
										   local);

	return DatumGetTimestampTz(time);
}

/*
 * Hours are counted in elapsed time.  When New York's clocks go back, the hour
 * from 01:00 comes twice, and makes two periods.
 */
static UlidPeriod
hour_of(const UlidCalendar *calendar, TimestampTz time)
{
	Datum		start;
	UlidPeriod	period;

	start = DirectFunctionCall3(timestamptz_trunc_zone,
								CStringGetTextDatum(calendar->unit),
								TimestampTzGetDatum(time),
								calendar->zone);
	period.start = DatumGetTimestampTz(start);
	period.end = period.start + calendar->step.time;
	return period;
}

/* Longer units go from midnight to midnight, so a day can have 25 hours. */
static UlidPeriod
days_of(const UlidCalendar *calendar, TimestampTz time)
{
	Datum		step = PointerGetDatum(&calendar->step);
	Datum		local_start;
	Datum		local_end;
	UlidPeriod	period;

	local_start = DirectFunctionCall2(timestamp_trunc,
									  CStringGetTextDatum(calendar->unit),
									  to_local(calendar, time));

	/*
	 * In Havana a midnight comes twice, and the server takes the second as
	 * the start of the day.  A time between the two is in the period before.
	 */
	if (from_local(calendar, local_start) > time)
		local_start = DirectFunctionCall2(timestamp_mi_interval,
										  local_start, step);

	local_end = DirectFunctionCall2(timestamp_pl_interval, local_start, step);
	period.start = from_local(calendar, local_start);
	period.end = from_local(calendar, local_end);
	return period;
}

/* Return the period that a time lies in. */
UlidPeriod
ulid_period_of(const UlidCalendar *calendar, TimestampTz time)
{
	if (counts_hours(calendar))
		return hour_of(calendar, time);
	return days_of(calendar, time);
}

/* Spell a time for a partition's name: 20260131, or 20260131_09 for hours. */
char *
ulid_period_label(const UlidCalendar *calendar, TimestampTz time)
{
	const char *format = "YYYYMMDD";
	Datum		label;

	if (counts_hours(calendar))
		format = "YYYYMMDD_HH24";
	label = DirectFunctionCall2(timestamp_to_char, to_local(calendar, time),
								CStringGetTextDatum(format));
	return TextDatumGetCString(label);
}
