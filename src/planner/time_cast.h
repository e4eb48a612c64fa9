/*
 * time_cast.h
 *	  The three functions that give an id's time, which are here all called casts:
 *	  id::timestamptz, id::timestamp and ulid_epoch_ms(id).
 *
 * Each rises with the id, and is NULL only when the id is.
 */
#ifndef ULID_TIME_CAST_H
#define ULID_TIME_CAST_H

#include "planner/planner.h"

/* time_cast.c */
extern int	ulid_cast_kind(Node *node);
extern Var *ulid_column_under(Node *node, Index relid);
extern FuncExpr *ulid_rewritable_cast(PlannerInfo *root, Node *node, Index relid);

/* cast_dependents.c */
extern int	ulid_casts_built_on(Oid relid);

/* cast_conditions.c */
extern void ulid_rewrite_cast_conditions(PlannerInfo *root, Index relid);

/* cast_order.c */
extern void ulid_rewrite_cast_order(PlannerInfo *root, Index relid);

#endif							/* ULID_TIME_CAST_H */
