/*
 * estimates.h
 *	  Row estimates for bounds on an id, which equal those of a real time column.
 */
#ifndef ULID_ESTIMATES_H
#define ULID_ESTIMATES_H

#include "planner/conditions/conditions.h"

/* What a pair of bounds was made from */
typedef enum UlidPair
{
	ULID_NO_PAIR,
	ULID_ONE_MILLISECOND,
	ULID_ONE_DAY
} UlidPair;

/* What the survey of its relation found out about one bound */
typedef struct UlidNote
{
	const void *key;			/* a bound's arguments, or a finished relation */
	int			relid;			/* of the bound's column */
	Selectivity alone;			/* as the server would have it, for pairing */
	Selectivity share;			/* what it reports for that relation */
	bool		in_join;		/* where another condition answers for it */
	bool		corrects_join;	/* and that one is an equality of times */
	char		status;
} UlidNote;

/* histogram.c */
extern Selectivity ulid_estimate_bound(PlannerInfo *root, const UlidBound *bound, int varRelid);
extern Selectivity ulid_estimate_millisecond(PlannerInfo *root, RelOptInfo *rel, Node *column);
extern Selectivity ulid_null_fraction(PlannerInfo *root, Node *column);
extern Selectivity ulid_estimate_range(PlannerInfo *root, Node *column, Selectivity lower, Selectivity upper);

/* notes.c */
extern UlidNote *ulid_find_note(PlannerInfo *root, const void *key);
extern UlidNote *ulid_add_note(PlannerInfo *root, const void *key);

/* ranges.c */
extern RelOptInfo *ulid_relation_of(PlannerInfo *root, Node *column);
extern void ulid_share_out(PlannerInfo *root, List *clauses);

/* survey.c */
extern const UlidNote *ulid_note_for(PlannerInfo *root, List *args, const UlidBound *bound);
extern Selectivity ulid_estimate_alone(PlannerInfo *root, OpExpr *bound);

#endif							/* ULID_ESTIMATES_H */
