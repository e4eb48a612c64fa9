/*
 * milliseconds.h
 *	  Arithmetic between timestamps and the milliseconds in a ulid.
 *
 * Timestamps count microseconds from 2000, ulids milliseconds from 1970.
 */
#ifndef ULID_MILLISECONDS_H
#define ULID_MILLISECONDS_H

#include "ulid.h"

#define ULID_USECS_PER_MS INT64CONST(1000)

/* A ulid holds the times from ULID_FIRST_TIME to just before ULID_END_TIME. */
#define ULID_FIRST_TIME \
	((UNIX_EPOCH_JDATE - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY)
#define ULID_END_TIME \
	(ULID_FIRST_TIME + (ULID_MAX_MS + 1) * ULID_USECS_PER_MS)

/*
 * These tell an id that plainly holds no time.  Read as a time, nearly every
 * random UUID lies more than ULID_MAX_AHEAD in the future, and a small number
 * padded with zeroes lies before ULID_MIN_REAL_TIME.
 */
#define ULID_MAX_AHEAD		(731 * USECS_PER_DAY)
#define ULID_MIN_REAL_TIME	(ULID_FIRST_TIME + USECS_PER_DAY)

extern void ulid_time_range_error(const char *subject, TimestampTz t);

/*
 * Return the microseconds since 1970, or raise an error if no ulid can hold the
 * time.  The error starts with "subject", which says where the time came from.
 */
static inline int64
ulid_time_to_us(TimestampTz t, const char *subject)
{
	if (unlikely(t < ULID_FIRST_TIME || t >= ULID_END_TIME))
		ulid_time_range_error(subject, t);
	return t - ULID_FIRST_TIME;
}

/* Do the same, but round down to milliseconds. */
static inline int64
ulid_time_to_ms(TimestampTz t, const char *subject)
{
	return ulid_time_to_us(t, subject) / ULID_USECS_PER_MS;
}

/* Fetch a timestamp argument, with or without zone, as milliseconds. */
#define PG_GETARG_ULID_MS(n) ulid_time_to_ms(PG_GETARG_INT64(n), "timestamp")

/* Every id has a time that a timestamp can hold, so this cannot fail. */
static inline TimestampTz
ulid_get_time(const Ulid *id)
{
	return ULID_FIRST_TIME + ulid_get_ms(id) * ULID_USECS_PER_MS;
}

#endif							/* ULID_MILLISECONDS_H */
