/*
 * other_hook.c
 *	  Another extension on the same planner hooks, which says what it finds.
 *	  It treats a table with children as TimescaleDB does a compressed one.
 */
#include "postgres.h"

#include "fmgr.h"
#include "nodes/extensible.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"

PG_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

static void
report(List *clauses)
{
	ListCell   *cell;

	foreach(cell, clauses)
	{
		if (IsA(lfirst(cell), OpExpr))
			elog(NOTICE, "an operator calls %s", format_procedure(lfirst_node(OpExpr, cell)->opfuncid));
	}
}

/* Where this library is loaded second, it sets only the paths hook. */
static set_rel_pathlist_hook_type next_paths_hook;

#if PG_VERSION_NUM >= 190000
#define relation_hook build_simple_rel_hook
static void
on_relation(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte)
#else
#define relation_hook get_relation_info_hook
static void
on_relation(PlannerInfo *root, Oid relid, bool inhparent, RelOptInfo *rel)
#endif
{
	elog(NOTICE, "the other hook ran");
	if (root->parse->jointree != NULL)
		report((List *) root->parse->jointree->quals);
}

/* The node is never run. */
static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets, List *clauses, List *children)
{
	report(extract_actual_clauses(clauses, false));
	elog(ERROR, "the node keeps %d children", list_length(linitial_node(Append, children)->appendplans));
}

static void
on_paths(PlannerInfo *root, RelOptInfo *rel, Index relid, RangeTblEntry *rte)
{
	static const CustomPathMethods methods = {.CustomName = "chunks",.PlanCustomPath = make_plan};
	ListCell   *cell;

	if (next_paths_hook)
		next_paths_hook(root, rel, relid, rte);
	foreach(cell, rel->indexlist)
	{
		char	   *name = get_rel_name(lfirst_node(IndexOptInfo, cell)->indexoid);

		if (name == NULL)
			elog(ERROR, "an index has no name");
		elog(NOTICE, "the paths hook sees %s", name);
	}

	if (IS_OTHER_REL(rel))
	{
		for (int i = (int) relid + 1; i < root->simple_rel_array_size; i++)
			root->simple_rel_array[i]->indexlist = NIL;
	}
	if (rte->inh)
	{
		CustomPath *path = makeNode(CustomPath);

		path->path = *(Path *) linitial(rel->pathlist);
		path->path.type = T_CustomPath;
		path->path.pathtype = T_CustomScan;
		path->custom_paths = list_make1(linitial(rel->pathlist));
		path->methods = &methods;
		rel->pathlist = list_make1(path);
	}
}

void
_PG_init(void)
{
	if (relation_hook == NULL)
		relation_hook = on_relation;
	next_paths_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = on_paths;
}
