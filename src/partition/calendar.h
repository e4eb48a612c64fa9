/*
 * calendar.h
 *	  Hours, days, weeks, months or years, as a time zone counts them.
 */
#ifndef ULID_CALENDAR_H
#define ULID_CALENDAR_H

#include "datatype/timestamp.h"

typedef struct UlidCalendar
{
	const char *unit;
	Interval	step;
	Datum		zone;			/* text */
} UlidCalendar;

extern UlidCalendar ulid_calendar(const char *unit, Datum zone);

/* The period that t lies in is from *start up to, but without, the result. */
extern TimestampTz ulid_period_of(const UlidCalendar *calendar, TimestampTz t, TimestampTz *start);

/* The local date, and for hours the hour too, as part of a name */
extern char *ulid_period_label(const UlidCalendar *calendar, TimestampTz t);

#endif							/* ULID_CALENDAR_H */
