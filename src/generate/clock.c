/*
 * clock.c
 *	  What a generator reports when the clock does not keep up with its ids.
 */
#include "postgres.h"

#include "generate/generate.h"

void
ulid_overflow_error(const Ulid *last)
{
	ereport(ERROR,
			(errcode(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED),
			 errmsg("monotonic ulid reached the maximum value of its millisecond"),
			 errdetail("No id follows until the time is later than %s.",
					   timestamptz_to_str(ulid_get_time(last)))));
}

void
ulid_warn_of_lag(const Ulid *id, int64 lag)
{
	ereport(WARNING,
			(errmsg("system clock is %lld seconds behind the last monotonic ulid",
					(long long) (lag / 1000)),
			 errdetail("To stay in order, new ids carry the time %s until the clock passes it.",
					   timestamptz_to_str(ulid_get_time(id)))));
}
