/*
 * planner.h
 *	  What the planner's files offer each other.
 */
#ifndef ULID_PLANNER_H
#define ULID_PLANNER_H

#include "nodes/pathnodes.h"

#include "boundary.h"

/* "id OP time", whichever way round it was written */
typedef struct UlidComparison
{
	Expr	   *id;
	Expr	   *time;
	StrategyNumber strategy;
	Oid			schema;			/* the extension's */
} UlidComparison;

/* Does the time's own millisecond lie below the boundary, as for > and <=? */
static inline bool
ulid_boundary_is_after(StrategyNumber strategy)
{
	return strategy == BTGreaterStrategyNumber || strategy == BTLessEqualStrategyNumber;
}

/* clauses.c */
extern Expr *ulid_make_call(Oid schema, const char *name, List *args);
extern Expr *ulid_make_comparison(Expr *left, StrategyNumber strategy, Expr *right);
extern Expr *ulid_make_id_limit(Oid type, StrategyNumber *strategy, UlidBoundary boundary);
extern Expr *ulid_make_time_limit(const UlidComparison *cmp, const char *function);

/* catalog_1_0.c */
extern Expr *ulid_make_two_limits(PlannerInfo *root, const UlidComparison *cmp);
extern bool ulid_estimate_guard(Node *limit, bool upper, Selectivity *result);

#endif							/* ULID_PLANNER_H */
