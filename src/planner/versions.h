/*
 * versions.h
 *	  Gives the planner functions of older servers the form that newer ones have.
 *
 * Each macro here has the name of the server's function that it calls, so the
 * header that declares that function has to be included first.
 */
#ifndef ULID_PLANNER_VERSIONS_H
#define ULID_PLANNER_VERSIONS_H

#include "access/amapi.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"

#if PG_VERSION_NUM < 160000
#define build_expression_pathkey(root, expr, opno, relids, create) \
	build_expression_pathkey(root, expr, NULL, opno, relids, create)
#endif

#if PG_VERSION_NUM < 180000
#define cmptype rctype
#endif

/* Makes a RestrictInfo for a condition that no outer join affects. */
static inline RestrictInfo *
ulid_make_restrictinfo(PlannerInfo *root, Expr *clause, Index security_level)
{
#if PG_VERSION_NUM >= 160000
	return make_restrictinfo(root, clause, true, false, false, false,
							 security_level, NULL, NULL, NULL);
#else
	return make_restrictinfo(root, clause, true, false, false,
							 security_level, NULL, NULL, NULL);
#endif
}

/*
 * Older servers declare an index's amcostestimate with (), which C23 reads as
 * "no arguments".  So it is set and read through an untyped pointer.
 */
static inline void
ulid_set_estimator(IndexOptInfo *index, amcostestimate_function estimator)
{
	index->amcostestimate = (void *) estimator;
}

static inline amcostestimate_function
ulid_get_estimator(const IndexOptInfo *index)
{
	return (amcostestimate_function) (void *) index->amcostestimate;
}

#endif							/* ULID_PLANNER_VERSIONS_H */
