/*
 * scan.c
 *	  Let an index-only scan do without a generated time, which its index lacks.
 *
 * A described index claims that it can return the generated column, so the
 * server makes index-only paths that need it.  The real index has only the id.
 * The scan's filter therefore gets the cast of the id in place of the column.
 * If the plan above reads the column too, the scan returns the cast, and the node
 * of node.c passes that on as the column.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"

#include "planner/planner.h"

static UlidFunction
cast_to(Oid type)
{
	if (type == TIMESTAMPTZOID)
		return ULID_TO_TIMESTAMPTZ;
	if (type == TIMESTAMPOID)
		return ULID_TO_TIMESTAMP;

	Assert(type == INT8OID);
	return ULID_TO_EPOCH_MS;
}

/* Makes the cast for a generated time, with the column's domain and precision. */
static Expr *
make_cast(const UlidTime *time)
{
	const Var  *column = castNode(Var, time->expr);
	Expr	   *id = ulid_relabel(time->id, ulid_objects.ulid);
	Expr	   *cast = ulid_make_call(cast_to(time->type), time->type, list_make1(id));

	return (Expr *) applyRelabelType((Node *) cast, column->vartype, column->vartypmod,
									 InvalidOid, COERCE_IMPLICIT_CAST, -1, false);
}

static bool
can_return(const IndexOptInfo *index, AttrNumber attnum)
{
	for (int i = 0; i < index->ncolumns; i++)
	{
		if (index->indexkeys[i] == attnum && index->canreturn[i])
			return true;
	}
	return false;
}

/*
 * Returns the casts for the generated times that a real index lacks.  Each is a
 * list of two: the column, and the cast that gives the same value.
 */
static List *
casts_for(const IndexOptInfo *index, List *times)
{
	List	   *casts = NIL;
	ListCell   *cell;

	foreach(cell, times)
	{
		const UlidTime *time = lfirst(cell);

		if (!IsA(time->expr, Var) || can_return(index, time->stored))
			continue;
		if (can_return(index, time->id->varattno))
			casts = lappend(casts, list_make2(time->expr, make_cast(time)));
	}
	return casts;
}

/* Returns the cast that stands for a node, or NULL if it is no such column. */
static Expr *
cast_for(const Node *node, List *casts)
{
	const Var  *var = (const Var *) node;
	ListCell   *cell;

	if (!IsA(node, Var))
		return NULL;
	foreach(cell, casts)
	{
		List	   *pair = lfirst(cell);
		const Var  *column = linitial_node(Var, pair);

		if (var->varno == column->varno && var->varattno == column->varattno)
			return lsecond(pair);
	}
	return NULL;
}

static bool
needs_cast(Node *node, void *casts)
{
	if (node == NULL)
		return false;
	if (cast_for(node, casts) != NULL)
		return true;
	return expression_tree_walker(node, needs_cast, casts);
}

/* Returns a copy of an expression with the casts in place of their columns. */
static Node *
with_casts(Node *node, void *casts)
{
	Expr	   *cast;

	if (node == NULL)
		return NULL;
	cast = cast_for(node, casts);
	if (cast != NULL)
		return (Node *) copyObject(cast);
	return expression_tree_mutator(node, with_casts, casts);
}

/*
 * Puts the casts into the filter of an index-only path on a real index.
 *
 * The server takes a scan's conditions from its index's indrestrictinfo, so the
 * path gets a copy of the index with conditions of its own.
 *
 * A condition that the search makes needless is left out.  The server would do
 * that too, but it goes by the condition's address, which changes when it copies
 * the path for a partitionwise join.
 */
void
ulid_filter_by_id(IndexPath *path, List *times)
{
	List	   *casts = casts_for(path->indexinfo, times);
	List	   *conditions = NIL;
	ListCell   *cell;

	Assert(path->path.pathtype == T_IndexOnlyScan);
	if (casts == NIL)
		return;

	foreach(cell, path->indexinfo->indrestrictinfo)
	{
		RestrictInfo *info = lfirst(cell);

		if (needs_cast((Node *) info->clause, casts))
		{
			if (is_redundant_with_indexclauses(info, path->indexclauses))
				continue;

			/* The copy keeps the security level that orders the filter. */
			info = ULID_COPY(info);
			info->clause = (Expr *) with_casts((Node *) info->clause, casts);
			info->orclause = NULL;
		}
		conditions = lappend(conditions, info);
	}

	path->indexinfo = ULID_COPY(path->indexinfo);
	path->indexinfo->indrestrictinfo = conditions;
}

/*
 * Returns the table's columns that the plan above the node reads, as a target
 * list.  They come from the scan's own path, because the server replaces the
 * relation's reltarget, and the node's, with what the query finally returns.
 */
static List *
columns_read_above(const IndexPath *scan)
{
	Node	   *target = (Node *) scan->path.pathtarget->exprs;
	List	   *columns = NIL;
	ListCell   *cell;

	foreach(cell, pull_var_clause(target, PVC_RECURSE_PLACEHOLDERS))
	{
		Var		   *column = lfirst(cell);

		/* Another table's column, from LATERAL, arrives as a parameter. */
		if (column->varno == (int) scan->path.parent->relid)
			columns = lappend(columns, column);
	}
	return add_to_flat_tlist(NIL, columns);
}

/*
 * Makes the node's plan over that of its index-only scan.  The scan tests all
 * the conditions, so the node has no use for "clauses".
 */
static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets,
		  List *clauses, List *children)
{
	IndexPath  *scan_path = linitial_node(IndexPath, path->custom_paths);
	List	   *casts = path->custom_private;
	Plan	   *scan = linitial(children);
	CustomScan *plan = makeNode(CustomScan);

	/* The server puts the same test of constant conditions above the node. */
	if (IsA(scan, Result))
		scan = outerPlan(scan);
	Assert(IsA(scan, IndexOnlyScan));

	/* With an empty list, the node's slot would have all the table's columns. */
	plan->custom_scan_tlist = columns_read_above(scan_path);
	Assert(plan->custom_scan_tlist != NIL);

	/*
	 * A parameterized scan also tests join conditions, which have no casts
	 * yet.
	 */
	scan->targetlist = (List *) with_casts((Node *) plan->custom_scan_tlist, casts);
	scan->qual = (List *) with_casts((Node *) scan->qual, casts);

	outerPlan(plan) = scan;
	plan->scan.scanrelid = rel->relid;
	plan->scan.plan.targetlist = targets;
	plan->flags = path->flags;
	plan->methods = &ulid_scan_methods;
	return &plan->scan.plan;
}

/*
 * Returns an index path as it is, or under the node if the plan above reads a
 * generated time that the scan cannot return.  The node has the scan's costs and
 * order, so it can take the scan's place among the relation's paths.
 */
Path *
ulid_finish_path(IndexPath *path, List *times)
{
	static const CustomPathMethods methods = {
		.CustomName = ULID_SCAN_NAME,
		.PlanCustomPath = make_plan
	};
	List	   *casts;
	CustomPath *result;

	if (path->path.pathtype != T_IndexOnlyScan)
		return &path->path;
	casts = casts_for(path->indexinfo, times);
	if (!needs_cast((Node *) path->path.pathtarget->exprs, casts))
		return &path->path;

	result = makeNode(CustomPath);
	result->path = path->path;
	result->path.type = T_CustomPath;
	result->path.pathtype = T_CustomScan;

	/* It is the scan that shares out the work of a parallel query. */
	result->path.parallel_aware = false;

	result->flags = CUSTOMPATH_SUPPORT_PROJECTION | CUSTOMPATH_SUPPORT_BACKWARD_SCAN;
	result->custom_paths = list_make1(path);
	result->custom_private = casts;
	result->methods = &methods;
	return &result->path;
}
