/*
 * floor.c
 *	  The least that any generator must do: read the clock, and return 16 bytes.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/timestamp.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(clock_floor);

Datum
clock_floor(PG_FUNCTION_ARGS)
{
	TimestampTz *result = palloc(2 * sizeof(TimestampTz));

	result[0] = result[1] = GetCurrentTimestamp();
	PG_RETURN_POINTER(result);
}
