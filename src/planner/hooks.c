/*
 * hooks.c
 *	  Where the planner code is called, and the setting that turns it off.
 *
 * The operators in "created_at >= t" are the server's, so no support function of
 * ours is asked about them, and hooks have to do the work.  None needs
 * preloading, because we use a time only on a table whose planning makes the
 * server load the library.
 */
#include "postgres.h"

#include "access/transam.h"
#include "access/xact.h"
#include "optimizer/pathnode.h"
#include "optimizer/plancat.h"
#include "optimizer/planner.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#include "planner/planner.h"

#define SETTING "ulid.enable_time_rewrite"

static bool enable_time_rewrite = true;
static bool setting_is_defined;

/* The hooks that other extensions had installed before ours */
#if PG_VERSION_NUM >= 190000
static build_simple_rel_hook_type next_relation_hook;
#else
static get_relation_info_hook_type next_relation_hook;
#endif
static set_rel_pathlist_hook_type next_paths_hook;
static create_upper_paths_hook_type next_upper_paths_hook;
static get_relation_stats_hook_type next_column_stats_hook;
static get_index_stats_hook_type next_index_stats_hook;

/*
 * Defining the setting applies the value that the session gave it earlier.  The
 * server refuses that during a parallel query, and the library can be loaded in
 * one.  There the definition has to wait.
 */
static void
try_to_define_setting(void)
{
	if (IsInParallelMode())
		return;

	DefineCustomBoolVariable(SETTING,
							 "Enables the use of an id's indexes for conditions and ordering on its time.",
							 NULL, &enable_time_rewrite, true, PGC_USERSET, GUC_EXPLAIN,
							 NULL, NULL, NULL);
	setting_is_defined = true;
	MarkGUCPrefixReserved("ulid");
}

/* Until the setting is defined, the server keeps its value as text. */
static bool
read_undefined_setting(void)
{
	const char *text = GetConfigOption(SETTING, true, false);
	bool		value;

	if (text == NULL || !parse_bool(text, &value))
		return true;
	return value;
}

static bool
setting_is_on(void)
{
	if (unlikely(!setting_is_defined))
	{
		try_to_define_setting();
		if (!setting_is_defined)
			return read_undefined_setting();
	}
	return enable_time_rewrite;
}

static bool
is_enabled(void)
{
	return setting_is_on() && ulid_objects_exist();
}

/* Is the planner code enabled, and is this a user's table? */
static bool
concerns_table(const RangeTblEntry *rte)
{
	if (!setting_is_on())
		return false;
	if (rte->rtekind != RTE_RELATION || rte->relid < FirstNormalObjectId)
		return false;
	return ulid_objects_exist();
}

static bool
may_have_ids(const RangeTblEntry *rte)
{
	return concerns_table(rte) && ulid_table(rte->relid).may_have_id;
}

/*
 * The server has just made a relation and read its indexes.  It has simplified
 * the query by now, but has not yet handed out the conditions.
 */
static void
prepare_relation(PlannerInfo *root, RelOptInfo *rel)
{
	RelOptInfo *parent = ulid_parent_of(root, rel);

	/* The relation is about to inherit its parent's conditions. */
	if (parent != NULL)
		ulid_withdraw_bounds(parent);

	/* CREATE INDEX and CLUSTER come here without a join tree. */
	if (root->parse->jointree == NULL)
		return;
	if (!may_have_ids(planner_rt_fetch(rel->relid, root)))
		return;

	if (parent != NULL)
		ulid_check_partition(root, rel);
	ulid_find_times(root, rel);
	ulid_prepare_pruning(root, rel);
}

#if PG_VERSION_NUM >= 190000
static void
on_relation(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte)
{
	if (next_relation_hook)
		next_relation_hook(root, rel, rte);
	prepare_relation(root, rel);
}
#else
static void
on_relation(PlannerInfo *root, Oid relid, bool inhparent, RelOptInfo *rel)
{
	if (next_relation_hook)
		next_relation_hook(root, relid, inhparent, rel);
	prepare_relation(root, rel);
}
#endif

/* Adds paths for a table without children, or finds that it has no rows to give. */
static void
add_table_paths(PlannerInfo *root, RelOptInfo *rel, const RangeTblEntry *rte)
{
	if (IS_OTHER_REL(rel) && ulid_table(rte->relid).has_checks &&
		ulid_is_excluded(root, rel))
	{
		mark_dummy_rel(rel);
		return;
	}

	/* The server makes no index paths for these two either. */
	if (rel->fdwroutine == NULL && rte->tablesample == NULL)
		ulid_add_index_paths(root, rel);
}

static void
add_paths(PlannerInfo *root, RelOptInfo *rel, const RangeTblEntry *rte)
{
	if (rte->inh)
	{
		/* A UNION ALL may still have the bounds of its last member. */
		ulid_withdraw_bounds(rel);
		if (is_enabled())
			ulid_add_ordered_appends(root, rel);
	}
	else if (may_have_ids(rte))
		add_table_paths(root, rel, rte);
}

/* The server has made its own paths for a relation. */
static void
on_paths(PlannerInfo *root, RelOptInfo *rel, Index relid, RangeTblEntry *rte)
{
	if (!IS_DUMMY_REL(rel))
		add_paths(root, rel, rte);

	/*
	 * Other extensions come after us.  One that keeps a table's rows
	 * elsewhere, as TimescaleDB does, must see every path to replace it.
	 */
	if (next_paths_hook)
	{
		IndexOptInfo *holder = ulid_hide_holder(rel);

		next_paths_hook(root, rel, relid, rte);
		ulid_restore_holder(rel, holder);
	}

	/* TimescaleDB has only now set rte->inh and given a table its children. */
	if (rte->inh && !IS_DUMMY_REL(rel) && is_enabled())
		ulid_prepare_late_pruning(root, rel);
}

static void
on_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
			   RelOptInfo *output, void *extra)
{
	if (stage == UPPERREL_ORDERED && IS_SIMPLE_REL(input) && ulid_times_of(input) != NIL)
		ulid_add_final_appends(root, input, output);

	if (next_upper_paths_hook)
		next_upper_paths_hook(root, stage, input, output, extra);
}

/*
 * Returns the relation of a range table entry, or NULL.  The server asks about
 * partitions in order, so the search goes on from where the last one ended.  To
 * start at the first each time would be quadratic.
 */
static RelOptInfo *
relation_of(PlannerInfo *root, const RangeTblEntry *rte)
{
	static int	last_relid;
	int			count = root->simple_rel_array_size;

	for (int i = 0; i < count; i++)
	{
		int			relid = (last_relid + i) % count;

		if (root->simple_rte_array[relid] == rte)
		{
			last_relid = relid;
			return root->simple_rel_array[relid];
		}
	}
	return NULL;
}

/* Returns the time that a column is in this query, or NULL. */
static UlidTime *
time_of_column(PlannerInfo *root, const RangeTblEntry *rte, AttrNumber attnum)
{
	UlidStored	stored;
	RelOptInfo *rel;
	ListCell   *cell;

	if (!concerns_table(rte) || !ulid_find_stored(rte->relid, attnum, &stored))
		return NULL;
	rel = relation_of(root, rte);
	if (rel == NULL)
		return NULL;

	foreach(cell, ulid_times_of(rel))
	{
		UlidTime   *time = lfirst(cell);

		if (IsA(time->expr, Var) && time->stored == attnum)
			return time;
	}
	return NULL;
}

/* Some callers, such as BRIN's cost estimator, leave data->rel unset. */
static bool
on_column_stats(PlannerInfo *root, RangeTblEntry *rte, AttrNumber attnum,
				VariableStatData *data)
{
	UlidTime   *time = time_of_column(root, rte, attnum);

	if (time != NULL && ulid_examine_time(root, time, data))
		return true;
	if (next_column_stats_hook)
		return next_column_stats_hook(root, rte, attnum, data);
	return false;
}

/*
 * The server asks about the holder only in examine_variable(), which has set
 * data->rel.  It never asks about the index whose OID the holder borrows, since
 * that has no expressions.
 */
static bool
on_index_stats(PlannerInfo *root, Oid index, AttrNumber column,
			   VariableStatData *data)
{
	if (index == ULID_HOLDER_OID)
	{
		List	   *times = ulid_times_of(data->rel);

		Assert(column >= 1 && column <= list_length(times));
		return ulid_examine_time(root, list_nth(times, column - 1), data);
	}
	if (index == ULID_DESCRIBED_OID)
		return false;

	if (next_index_stats_hook)
		return next_index_stats_hook(root, index, column, data);
	return false;
}

void
ulid_install_planner_hooks(void)
{
	try_to_define_setting();

	/* A parallel worker finds the node's methods by their name. */
	RegisterCustomScanMethods(&ulid_scan_methods);

#if PG_VERSION_NUM >= 190000
	next_relation_hook = build_simple_rel_hook;
	build_simple_rel_hook = on_relation;
#else
	next_relation_hook = get_relation_info_hook;
	get_relation_info_hook = on_relation;
#endif
	next_paths_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = on_paths;
	next_upper_paths_hook = create_upper_paths_hook;
	create_upper_paths_hook = on_upper_paths;
	next_column_stats_hook = get_relation_stats_hook;
	get_relation_stats_hook = on_column_stats;
	next_index_stats_hook = get_index_stats_hook;
	get_index_stats_hook = on_index_stats;
}
