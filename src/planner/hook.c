/*
 * hook.c
 *	  Let conditions and ordering on an id's time use the id's indexes.
 *
 * The operators in "id::timestamptz >= t" are the server's, so no support
 * function of ours is asked about them, and a hook has to do the work.
 *
 * It relies on one phase of query_planner(), in which the base relations are
 * set up.  By then views are pulled up, expressions simplified, subqueries
 * planned, and conditions made into AND lists.  But the conditions are not yet
 * distributed, the target list is not yet examined, and no sort order has been
 * worked out, so all three can still be changed.
 *
 * The hook needs no preloading.  Each cast has a support function, and calling
 * that while simplifying loads the library in time for the same query.
 */
#include "postgres.h"

#include "optimizer/pathnode.h"
#include "optimizer/plancat.h"
#include "utils/guc.h"

#include "planner/time_cast.h"

static bool enable_time_rewrite = true;

static void
rewrite_for(PlannerInfo *root, RelOptInfo *rel)
{
	/* CREATE INDEX and CLUSTER come here without a join tree. */
	if (!enable_time_rewrite || rel->reloptkind != RELOPT_BASEREL ||
		rel->rtekind != RTE_RELATION || root->parse->jointree == NULL)
		return;
	ulid_rewrite_cast_conditions(root, rel->relid);
	ulid_rewrite_cast_order(root, rel->relid);
}

#if PG_VERSION_NUM >= 190000
#define relation_hook build_simple_rel_hook
static build_simple_rel_hook_type next_hook;

static void
on_relation(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte)
{
	if (next_hook)
		next_hook(root, rel, rte);
	rewrite_for(root, rel);
}
#else
#define relation_hook get_relation_info_hook
static get_relation_info_hook_type next_hook;

static void
on_relation(PlannerInfo *root, Oid relid, bool inhparent, RelOptInfo *rel)
{
	if (next_hook)
		next_hook(root, relid, inhparent, rel);
	rewrite_for(root, rel);
}
#endif

void
ulid_install_planner_hook(void)
{
	DefineCustomBoolVariable("ulid.enable_time_rewrite",
							 "Enables the use of an id's indexes for conditions and ordering on its time.",
							 NULL, &enable_time_rewrite, true, PGC_USERSET, GUC_EXPLAIN,
							 NULL, NULL, NULL);
	MarkGUCPrefixReserved("ulid");

	next_hook = relation_hook;
	relation_hook = on_relation;
}
