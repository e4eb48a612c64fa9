/*
 * comparisons.h
 *	  Comparing an id with a time, and the range of ids that passes.
 */
#ifndef ULID_COMPARISONS_H
#define ULID_COMPARISONS_H

#include "ulid.h"

/* The planner code recognises these by address. */
extern PGDLLEXPORT Datum ulid_lt_timestamptz(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ulid_le_timestamptz(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ulid_gt_timestamptz(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ulid_ge_timestamptz(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum timestamptz_lt_ulid(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum timestamptz_le_ulid(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum timestamptz_gt_ulid(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum timestamptz_ge_ulid(PG_FUNCTION_ARGS);

#endif							/* ULID_COMPARISONS_H */
