/*
 * milliseconds.c
 *	  Conversions between ids and time.
 *
 * A timestamp without zone is taken as UTC, which makes it the same number as
 * a timestamptz; so one C function serves both types.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "milliseconds.h"

PG_FUNCTION_INFO_V1(ulid_to_timestamptz);
PG_FUNCTION_INFO_V1(ulid_epoch_ms);
PG_FUNCTION_INFO_V1(ulid_min);
PG_FUNCTION_INFO_V1(ulid_max);
PG_FUNCTION_INFO_V1(make_ulid);

/* This is out of line to keep ulid_time_to_us() small enough to inline. */
void
ulid_time_range_error(const char *subject, TimestampTz t)
{
	ereport(ERROR,
			(errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
			 errmsg("%s is out of range for type %s: \"%s\"",
					subject, "ulid", timestamptz_to_str(t)),
			 errdetail("A ULID holds times from 1970-01-01 00:00:00 to 10889-08-02 05:31:50.655999 UTC.")));
}

Datum
ulid_to_timestamptz(PG_FUNCTION_ARGS)
{
	PG_RETURN_TIMESTAMPTZ(ulid_get_time(PG_GETARG_ULID_P(0)));
}

Datum
ulid_epoch_ms(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(ulid_get_ms(PG_GETARG_ULID_P(0)));
}

/* Return the lowest id of the millisecond in which a time falls. */
Datum
ulid_min(PG_FUNCTION_ARGS)
{
	Ulid	   *id = palloc(sizeof(Ulid));

	ulid_set_first_of(id, PG_GETARG_ULID_MS(0));
	PG_RETURN_ULID_P(id);
}

/* Return the highest id of the millisecond in which a time falls. */
Datum
ulid_max(PG_FUNCTION_ARGS)
{
	Ulid	   *id = palloc(sizeof(Ulid));

	ulid_set_last_of(id, PG_GETARG_ULID_MS(0));
	PG_RETURN_ULID_P(id);
}

Datum
make_ulid(PG_FUNCTION_ARGS)
{
	int64		ms = PG_GETARG_ULID_MS(0);
	bytea	   *randomness = PG_GETARG_BYTEA_PP(1);
	size_t		len = VARSIZE_ANY_EXHDR(randomness);
	Ulid	   *id = palloc(sizeof(Ulid));

	if (len != ULID_RANDOM_LEN)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("invalid length for the randomness of a ulid"),
				 errdetail("Expected %d bytes, got %zu.",
						   ULID_RANDOM_LEN, len)));

	ulid_set_parts(id, ms, (const unsigned char *) VARDATA_ANY(randomness));
	PG_RETURN_ULID_P(id);
}
