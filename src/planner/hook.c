/*
 * hook.c
 *	  Where the planner code is called, and the setting that turns it off.
 *
 * The operators in "created_at >= t" are the server's, so no support function of
 * ours is asked about them, and hooks have to do the work.
 *
 * The first runs as query_planner() sets up each relation.  By then views are
 * pulled up, expressions simplified, subqueries planned, and conditions made
 * into AND lists.  But the conditions are not yet distributed, the target list is
 * not yet examined, and no sort order has been worked out, so all three can still
 * be changed.  The second runs when the server has made the relation's paths.
 *
 * Neither needs preloading.  id_time.c recognises a time only where the server
 * has had to load the library for it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#include "planner/conditions/conditions.h"
#include "planner/order/order.h"

#define SETTING "ulid.enable_time_rewrite"

static bool enable_time_rewrite = true;
static bool setting_is_defined;
static set_rel_pathlist_hook_type next_paths_hook;

/*
 * Defining the setting applies the value that the session gave it earlier.  The
 * server refuses that during a parallel query, so there it has to wait.
 */
static bool
is_enabled(void)
{
	if (likely(setting_is_defined))
		return enable_time_rewrite;

	if (IsInParallelMode())
	{
		const char *value = GetConfigOption(SETTING, true, false);
		bool		enabled;

		return value == NULL || !parse_bool(value, &enabled) || enabled;
	}
	DefineCustomBoolVariable(SETTING,
							 "Enables the use of an id's indexes for conditions and ordering on its time.",
							 NULL, &enable_time_rewrite, true, PGC_USERSET, GUC_EXPLAIN,
							 NULL, NULL, NULL);
	setting_is_defined = true;
	MarkGUCPrefixReserved("ulid");
	return enable_time_rewrite;
}

static bool
concerns(const RangeTblEntry *rte)
{
	return is_enabled() && rte->rtekind == RTE_RELATION && ulid_columns(rte->relid).may_have_id;
}

static void
rewrite_for(PlannerInfo *root, RelOptInfo *rel)
{
	/* CREATE INDEX and CLUSTER come here without a join tree. */
	if (root->parse->jointree == NULL || !concerns(planner_rt_fetch(rel->relid, root)))
		return;
	if (rel->reloptkind == RELOPT_BASEREL)
		ulid_sort_by_id(root, rel);
	else
		ulid_recheck_child(root, rel);
	ulid_restate_conditions(root, rel);
}

#if PG_VERSION_NUM >= 190000
#define relation_hook build_simple_rel_hook
static build_simple_rel_hook_type next_relation_hook;

static void
on_relation(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte)
{
	if (next_relation_hook)
		next_relation_hook(root, rel, rte);
	rewrite_for(root, rel);
}
#else
#define relation_hook get_relation_info_hook
static get_relation_info_hook_type next_relation_hook;

static void
on_relation(PlannerInfo *root, Oid relid, bool inhparent, RelOptInfo *rel)
{
	if (next_relation_hook)
		next_relation_hook(root, relid, inhparent, rel);
	rewrite_for(root, rel);
}
#endif

static void
on_paths(PlannerInfo *root, RelOptInfo *rel, Index relid, RangeTblEntry *rte)
{
	bool		scanned = !rte->inh && concerns(rte) && rel->fdwroutine == NULL && rte->tablesample == NULL && !IS_DUMMY_REL(rel);

	if (scanned)
	{
		ulid_add_time_index_paths(root, rel);
		ulid_add_member_join_paths(root, rel);
		ulid_add_ordered_paths(root, rel);
	}

	/*
	 * An extension that keeps rows elsewhere must see every path.  It may
	 * also give the table children only now, and those need the helpers.
	 */
	if (next_paths_hook)
		next_paths_hook(root, rel, relid, rte);

	if (rte->inh)
		ulid_unmark(rel);
	else if (scanned)
		ulid_drop_helpers(root, rel);
}

void
ulid_install_planner_hooks(void)
{
	(void) is_enabled();
	next_relation_hook = relation_hook;
	relation_hook = on_relation;
	next_paths_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = on_paths;
}
