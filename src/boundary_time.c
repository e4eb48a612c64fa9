/*
 * boundary_time.c
 *	  The boundary that goes with a time.
 *
 * Everything here is leakproof: no time, not even an infinite one, is an error.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "boundary.h"
#include "ulid_time.h"

PG_FUNCTION_INFO_V1(ulid_boundary_of_timestamptz);

UlidBoundary
ulid_boundary_of_time(TimestampTz t, bool after)
{
	if (t < ULID_FIRST_TIME)
		return 0;
	if (t >= ULID_END_TIME)
		return ULID_BOUNDARY_END;
	return (t - ULID_FIRST_TIME + ULID_USECS_PER_MS - (after ? 0 : 1)) / ULID_USECS_PER_MS;
}

Datum
ulid_boundary_of_timestamptz(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(ulid_boundary_of_time(PG_GETARG_TIMESTAMPTZ(0), PG_GETARG_BOOL(1)));
}
