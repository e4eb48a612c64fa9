/*
 * strategies.h
 *	  What a GiST or GIN index is searched for: an id, or a boundary.
 *
 * GIN's support functions are not told the type, so the strategy numbers for a
 * boundary are those for an id plus an offset.
 */
#ifndef ULID_STRATEGIES_H
#define ULID_STRATEGIES_H

#include "boundary/boundary.h"

#define BOUNDARY_OFFSET 30

static inline bool
ulid_query_is_boundary(StrategyNumber strategy)
{
	return strategy > BOUNDARY_OFFSET;
}

/* Return the number that the same operator has between two ids. */
static inline StrategyNumber
ulid_plain_strategy(StrategyNumber strategy)
{
	return strategy % BOUNDARY_OFFSET;
}

/* Compare an id with what is searched for, whose type the strategy tells. */
static inline int
ulid_compare_with_query(const Ulid *id, Datum query, StrategyNumber strategy)
{
	if (ulid_query_is_boundary(strategy))
		return ulid_compare_with_boundary(id, DatumGetInt64(query));
	return ulid_compare(id, DatumGetUlidP(query));
}

#endif							/* ULID_STRATEGIES_H */
