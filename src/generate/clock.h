/*
 * clock.h
 *	  The generators' clock, and what they report when they run ahead of it.
 */
#ifndef ULID_CLOCK_H
#define ULID_CLOCK_H

#include "utils/timestamp.h"

#include "milliseconds.h"

/* A clock further than this behind the last id earns a warning. */
#define ULID_MAX_QUIET_LAG_MS 10000

extern void ulid_warn_of_lag(const Ulid *id, int64 lag_ms);
extern void ulid_overflow_error(const Ulid *last);

/* Returns the microseconds since 1970, or fails if no id can hold them. */
static inline int64
ulid_clock_us(void)
{
	return ulid_time_to_us(GetCurrentTimestamp(), "system clock");
}

/*
 * Warns if the time in a new id is far ahead of the clock.  Each generator
 * keeps its own *warned, so that it warns once each time the clock falls
 * behind, and not once for each id.
 */
static inline void
ulid_check_lag(const Ulid *id, int64 clock_ms, bool *warned)
{
	int64		lag_ms = ulid_get_ms(id) - clock_ms;
	bool		is_lagging = lag_ms > ULID_MAX_QUIET_LAG_MS;

	if (unlikely(is_lagging) && !*warned)
		ulid_warn_of_lag(id, lag_ms);
	*warned = is_lagging;
}

#endif							/* ULID_CLOCK_H */
