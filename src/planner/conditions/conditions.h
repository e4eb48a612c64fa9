/*
 * conditions.h
 *	  Turning conditions on the time of an id into conditions on the id.
 *
 * A condition that only repeats what a later one in its list says is called a
 * helper.  It is there for indexes, pruning and estimates.
 */
#ifndef ULID_CONDITIONS_H
#define ULID_CONDITIONS_H

#include "planner/id_time.h"

/* Where a condition stands */
typedef struct UlidPlace
{
	PlannerInfo *root;
	RelOptInfo *rel;			/* whose ids to look for */
	bool		in_semijoin;
	bool		in_or;
} UlidPlace;

/* forms.c */
extern List *ulid_derive(const UlidPlace *place, Node *clause, bool *replaces);
extern bool ulid_is_searchable(const UlidPlace *place, Node *value);
extern Expr *ulid_bound_as_time(const UlidBound *bound, const UlidTime *time);

/* hull.c */
extern List *ulid_hull(const UlidPlace *place, BoolExpr *or);

/* uuid.c */
extern Expr *ulid_uuid_twin(const UlidPlace *place, Node *clause);
extern List *ulid_with_twins(const UlidPlace *place, List *clauses);
extern bool ulid_is_twinned(const UlidPlace *place, List *clauses, int i);
extern Expr *ulid_uuid_equality_for_pruning(const UlidPlace *place, Node *clause);
extern List *ulid_uuid_equality_for_index(Node *request);

/* restate.c */
extern List *ulid_restate_clause(const UlidPlace *place, Node *clause);
extern void ulid_restate_conditions(PlannerInfo *root, RelOptInfo *rel);

/* members.c */
extern PGDLLEXPORT Datum ulid_restate(PG_FUNCTION_ARGS);
extern void ulid_mark_for_member(PlannerInfo *root, RelOptInfo *rel);
extern Node *ulid_restate_for_member(PlannerInfo *root, FuncExpr *mark);
extern void ulid_unmark(RelOptInfo *parent);
extern void ulid_add_member_join_paths(PlannerInfo *root, RelOptInfo *rel);

/* helpers.c */
extern List *ulid_helpers_of(const UlidPlace *place, List *clauses, int i);
extern void ulid_drop_helpers(PlannerInfo *root, RelOptInfo *rel);

/* catalog_1_0.c */
extern Expr *ulid_make_two_limits(PlannerInfo *root, const UlidComparison *cmp);
extern bool ulid_estimate_guard(const UlidBound *bound, Selectivity *result);

#endif							/* ULID_CONDITIONS_H */
