/*
 * boundary.h
 *	  A point in the order of ids at which a millisecond starts.
 */
#ifndef ULID_BOUNDARY_H
#define ULID_BOUNDARY_H

#include "access/stratnum.h"
#include "utils/date.h"

#include "ulid.h"

/*
 * A millisecond from 0 to ULID_BOUNDARY_END.  It equals the lowest id of that
 * millisecond; the end is above every id, which no ulid could express.
 */
typedef int64 UlidBoundary;

#define ULID_BOUNDARY_END (ULID_MAX_MS + 1)

/* Return -1, 0 or 1 as the id lies before the boundary, at it or after it. */
static inline int
ulid_compare_with_boundary(const Ulid *id, UlidBoundary boundary)
{
	Ulid		first;

	if (boundary == ULID_BOUNDARY_END)
		return -1;
	ulid_set_first_of(&first, boundary);
	return ulid_compare(id, &first);
}

/* from_time.c */
extern UlidBoundary ulid_boundary_of_time(TimestampTz t, bool after);
extern DateADT ulid_day_of(TimestampTz t, Datum zone);
extern UlidBoundary ulid_limit_of_days(Oid type, Datum value, bool after,
									   bool upper, Datum zone);

/* boundary.c */
extern StrategyNumber ulid_boundary_as_id(StrategyNumber strategy,
										  UlidBoundary boundary, Ulid *limit);

/* The planner code recognises these by address. */
extern PGDLLEXPORT Datum ulid_lt_timestamptz(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ulid_le_timestamptz(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ulid_gt_timestamptz(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ulid_ge_timestamptz(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum timestamptz_lt_ulid(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum timestamptz_le_ulid(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum timestamptz_gt_ulid(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum timestamptz_ge_ulid(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ulid_lt_boundary(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ulid_le_boundary(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ulid_eq_boundary(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ulid_ge_boundary(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ulid_gt_boundary(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ulid_boundary_lt_ulid(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ulid_boundary_le_ulid(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ulid_boundary_eq_ulid(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ulid_boundary_ge_ulid(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ulid_boundary_gt_ulid(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ulid_boundary_of_timestamptz(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ulid_boundary_of_timestamp(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ulid_boundary_of_date(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ulid_boundary_of_utc_date(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ulid_boundary_of_epoch_ms(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ulid_day_limit(PG_FUNCTION_ARGS);

#endif							/* ULID_BOUNDARY_H */
