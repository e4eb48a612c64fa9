/*
 * planner.h
 *	  What the planner's files offer each other.
 */
#ifndef ULID_PLANNER_H
#define ULID_PLANNER_H

#include "nodes/pathnodes.h"

#include "boundary/boundary.h"
#include "catalog.h"

/*
 * What a condition stands for, which its estimate depends on.  The estimators
 * see only its arguments, so this travels as the location of the call that
 * makes the boundary: a field that plays no part in its meaning, and where any
 * negative number is taken as "unknown".
 */
#define ULID_ROLE_PLAIN		(-1)
#define ULID_ROLE_IMPLIED	(-2)	/* by a join condition that is kept too */
#define ULID_ROLE_EQUALITY	(-3)	/* half of one; in a join, also implied */

/* A SQL function of (time, after) that returns a boundary */
typedef struct UlidBoundaryFunction
{
	const char *name;
	PGFunction	address;
	bool		immutable;
} UlidBoundaryFunction;

/* "id OP time", whichever way round it was written */
typedef struct UlidComparison
{
	Expr	   *id;
	Expr	   *time;
	StrategyNumber strategy;
	Oid			schema;			/* the extension's */
	int			role;
} UlidComparison;

/* hook.c */
extern void ulid_install_planner_hook(void);

/* clauses.c */
extern Expr *ulid_make_call(Oid schema, const char *name, List *args);
extern Oid	ulid_find_operator(Oid left, StrategyNumber strategy, Oid right);
extern Expr *ulid_make_comparison(Expr *left, StrategyNumber strategy, Expr *right);
extern Expr *ulid_make_id_limit(Oid type, StrategyNumber *strategy, UlidBoundary boundary);
extern Expr *ulid_make_time_limit(const UlidComparison *cmp, const UlidBoundaryFunction *function);

/* catalog_1_0.c */
extern Expr *ulid_make_two_limits(PlannerInfo *root, const UlidComparison *cmp);
extern bool ulid_estimate_guard(Node *limit, bool upper, Selectivity *result);

#endif							/* ULID_PLANNER_H */
