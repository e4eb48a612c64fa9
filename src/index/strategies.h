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

static inline StrategyNumber
ulid_plain_strategy(StrategyNumber strategy)
{
	return strategy % BOUNDARY_OFFSET;
}

static inline int
ulid_compare_with_query(const Ulid *id, Datum query, StrategyNumber strategy)
{
	return ulid_query_is_boundary(strategy) ? ulid_compare_with_boundary(id, DatumGetInt64(query)) :
		ulid_compare(id, DatumGetUlidP(query));
}

#endif							/* ULID_STRATEGIES_H */
