/*
 * comparisons.c
 *	  Comparing an id with a time, and the range of ids that passes.
 *
 * Everything here is leakproof: no time, not even an infinite one, is an error.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "boundary/boundary.h"
#include "milliseconds.h"

PG_FUNCTION_INFO_V1(ulid_lt_timestamptz);
PG_FUNCTION_INFO_V1(ulid_le_timestamptz);
PG_FUNCTION_INFO_V1(ulid_gt_timestamptz);
PG_FUNCTION_INFO_V1(ulid_ge_timestamptz);
PG_FUNCTION_INFO_V1(timestamptz_lt_ulid);
PG_FUNCTION_INFO_V1(timestamptz_le_ulid);
PG_FUNCTION_INFO_V1(timestamptz_gt_ulid);
PG_FUNCTION_INFO_V1(timestamptz_ge_ulid);
PG_FUNCTION_INFO_V1(ulid_before_min);
PG_FUNCTION_INFO_V1(ulid_before_max);
PG_FUNCTION_INFO_V1(ulid_after_min);
PG_FUNCTION_INFO_V1(ulid_after_max);

#define GETARG_ULID_TIME(n) ulid_get_time(PG_GETARG_ULID_P(n))

Datum
ulid_lt_timestamptz(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(GETARG_ULID_TIME(0) < PG_GETARG_TIMESTAMPTZ(1));
}

Datum
ulid_le_timestamptz(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(GETARG_ULID_TIME(0) <= PG_GETARG_TIMESTAMPTZ(1));
}

Datum
ulid_gt_timestamptz(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(GETARG_ULID_TIME(0) > PG_GETARG_TIMESTAMPTZ(1));
}

Datum
ulid_ge_timestamptz(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(GETARG_ULID_TIME(0) >= PG_GETARG_TIMESTAMPTZ(1));
}

Datum
timestamptz_lt_ulid(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(PG_GETARG_TIMESTAMPTZ(0) < GETARG_ULID_TIME(1));
}

Datum
timestamptz_le_ulid(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(PG_GETARG_TIMESTAMPTZ(0) <= GETARG_ULID_TIME(1));
}

Datum
timestamptz_gt_ulid(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(PG_GETARG_TIMESTAMPTZ(0) > GETARG_ULID_TIME(1));
}

Datum
timestamptz_ge_ulid(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(PG_GETARG_TIMESTAMPTZ(0) >= GETARG_ULID_TIME(1));
}

/*
 * The rest of this file gives the lowest and the highest id that pass such a
 * comparison, for a user who wants to write it as "id BETWEEN min AND max".
 */

/*
 * Return the ids of the milliseconds from first to last.  If there are none,
 * the range runs from the highest id down to the lowest, so that no id is
 * within it.
 */
static UlidRange
range_of_ms(int64 first, int64 last)
{
	UlidRange	range;

	if (first <= last)
	{
		ulid_set_first_of(&range.min, first);
		ulid_set_last_of(&range.max, last);
	}
	else
	{
		ulid_set_last_of(&range.min, ULID_MAX_MS);
		ulid_set_first_of(&range.max, 0);
	}
	return range;
}

static UlidRange
range_before(TimestampTz t, bool inclusive)
{
	return range_of_ms(0, ulid_boundary_of_time(t, inclusive) - 1);
}

static UlidRange
range_after(TimestampTz t, bool inclusive)
{
	return range_of_ms(ulid_boundary_of_time(t, !inclusive), ULID_MAX_MS);
}

Datum
ulid_before_min(PG_FUNCTION_ARGS)
{
	TimestampTz t = PG_GETARG_TIMESTAMPTZ(0);
	bool		inclusive = PG_GETARG_BOOL(1);
	UlidRange	range = range_before(t, inclusive);

	PG_RETURN_ULID_P(ulid_copy(&range.min));
}

Datum
ulid_before_max(PG_FUNCTION_ARGS)
{
	TimestampTz t = PG_GETARG_TIMESTAMPTZ(0);
	bool		inclusive = PG_GETARG_BOOL(1);
	UlidRange	range = range_before(t, inclusive);

	PG_RETURN_ULID_P(ulid_copy(&range.max));
}

Datum
ulid_after_min(PG_FUNCTION_ARGS)
{
	TimestampTz t = PG_GETARG_TIMESTAMPTZ(0);
	bool		inclusive = PG_GETARG_BOOL(1);
	UlidRange	range = range_after(t, inclusive);

	PG_RETURN_ULID_P(ulid_copy(&range.min));
}

Datum
ulid_after_max(PG_FUNCTION_ARGS)
{
	TimestampTz t = PG_GETARG_TIMESTAMPTZ(0);
	bool		inclusive = PG_GETARG_BOOL(1);
	UlidRange	range = range_after(t, inclusive);

	PG_RETURN_ULID_P(ulid_copy(&range.max));
}
