/*
 * order.h
 *	  Getting the order of a time from an index on its id.
 */
#ifndef ULID_ORDER_H
#define ULID_ORDER_H

#include "planner/id_time.h"

/* sort_clause.c */
extern void ulid_sort_by_id(PlannerInfo *root, RelOptInfo *rel);

/* paths.c */
extern void ulid_add_ordered_paths(PlannerInfo *root, RelOptInfo *rel);

#endif							/* ULID_ORDER_H */
