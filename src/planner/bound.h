/*
 * bound.h
 *	  One inequality on an id, as the estimator sees it.
 */
#ifndef ULID_BOUND_H
#define ULID_BOUND_H

#include "planner/planner.h"

/* "column STRATEGY limit" */
typedef struct UlidBound
{
	Node	   *column;
	Node	   *limit;
	StrategyNumber strategy;
	bool		limit_is_boundary;
	int			role;
	bool		pairs;			/* can it, unless volatile, end a range? */
	Selectivity known;			/* if no statistics are needed; else negative */
} UlidBound;

static inline bool
ulid_bound_is_upper(const UlidBound *bound)
{
	return bound->strategy < BTEqualStrategyNumber;
}

extern bool ulid_read_bound(Oid opno, List *args, UlidBound *bound);
extern Selectivity ulid_estimate_bound(PlannerInfo *root, const UlidBound *bound, int varRelid);

#endif							/* ULID_BOUND_H */
