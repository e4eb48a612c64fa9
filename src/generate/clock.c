/*
 * clock.c
 *	  What a generator reports when it runs ahead of the clock.
 *
 * A generator whose ids must rise cannot follow a clock that is set back.  It
 * keeps the time of its last id, and counts on from there.
 */
#include "postgres.h"

#include "generate/clock.h"

void
ulid_warn_of_lag(const Ulid *id, int64 lag_ms)
{
	ereport(WARNING,
			(errmsg("system clock is %lld seconds behind the last monotonic ulid",
					(long long) (lag_ms / 1000)),
			 errdetail("To stay in order, new ids carry the time %s until the clock passes it.",
					   timestamptz_to_str(ulid_get_time(id)))));
}

/* Reports that no higher id exists until the clock reaches a later time. */
void
ulid_overflow_error(const Ulid *last)
{
	ereport(ERROR,
			(errcode(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED),
			 errmsg("monotonic ulid reached the maximum value of its millisecond"),
			 errdetail("No id follows until the time is later than %s.",
					   timestamptz_to_str(ulid_get_time(last)))));
}
