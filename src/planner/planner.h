/*
 * planner.h
 *	  What all of the planner code uses.  docs/planner.md shows how it fits.
 */
#ifndef ULID_PLANNER_H
#define ULID_PLANNER_H

#include "nodes/pathnodes.h"

#include "boundary/boundary.h"
#include "catalog.h"

/* A function of the extension: its SQL name, and the C function behind it */
typedef struct UlidFunction
{
	const char *name;
	PGFunction	address;
	bool		immutable;
} UlidFunction;

/* "id OP time", whichever way round it was written */
typedef struct UlidComparison
{
	Expr	   *id;
	Expr	   *time;
	Expr	   *zone;			/* if the time is a day in a named one */
	StrategyNumber strategy;
	Oid			schema;			/* the extension's */
} UlidComparison;

/* "column STRATEGY limit", by an inequality of ulid's; the limit is an id or a boundary */
typedef struct UlidBound
{
	Node	   *column;
	Node	   *limit;
	StrategyNumber strategy;
	bool		limit_is_boundary;
} UlidBound;

static inline bool
ulid_bound_is_upper(const UlidBound *bound)
{
	return bound->strategy < BTEqualStrategyNumber;
}

/* A member of a list of conditions, which may or may not be a RestrictInfo */
static inline Node *
ulid_bare_clause(Node *clause)
{
	return IsA(clause, RestrictInfo) ? (Node *) ((RestrictInfo *) clause)->clause : clause;
}

/* hook.c */
extern void ulid_install_planner_hooks(void);

/* time_indexes.c */
extern void ulid_add_time_index_paths(PlannerInfo *root, RelOptInfo *rel);

/* clauses.c */
extern Expr *ulid_make_call(Oid schema, const char *name, List *args);
extern Expr *ulid_make_own_call(Oid schema, const UlidFunction *function, List *args);
extern Oid	ulid_find_operator(Oid left, StrategyNumber strategy, Oid right);
extern StrategyNumber ulid_strategy_of(Oid opno, Oid type);
extern Expr *ulid_make_comparison(Expr *left, StrategyNumber strategy, Expr *right);
extern Expr *ulid_make_id_limit(Oid type, StrategyNumber *strategy, UlidBoundary boundary);
extern Expr *ulid_make_time_limit(const UlidComparison *cmp, const UlidFunction *function);
extern Expr *ulid_relabel(Node *node, Oid type);
extern bool ulid_read_operands(Oid funcid, List *args, UlidBound *bound);
extern bool ulid_read_bound(Node *clause, UlidBound *bound);
extern FuncExpr *ulid_boundary_call(const UlidBound *bound, bool *after);

#endif							/* ULID_PLANNER_H */
