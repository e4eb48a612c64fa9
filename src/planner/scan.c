/*
 * scan.c
 *	  A plan node that does for a btree scan below it what that cannot.
 *
 * An index-only scan cannot return a generated column.  Here it returns the
 * cast of the id, which this node passes on as that column.
 *
 * A btree can search for a list of values, but not for a list of ranges.  Here
 * it is started again for each range.  It keeps the list as its filter, so it
 * would be right without this node, only slower.
 */
#include "postgres.h"

#include "access/relscan.h"
#include "access/sysattr.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/extensible.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/tlist.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "planner/planner.h"

#define SCAN_NAME "ulid time"

/* The integers in the plan of a list search, whose expressions are the list and the zone */
enum
{
	TIME_TYPE, FIRST_KEY, DESCENDING, GAP_HIGH, GAP_LOW
};

typedef struct TimeScan
{
	CustomScanState node;
	List	   *values;			/* ExprStates; NIL if there is no list */
	MemoryContext context;		/* of the spans */
	UlidSpan   *spans;
	int			nspans;			/* -1 until the list is read */
	int			nstarted;
	bool		is_done;
	ScanKey		keys;			/* the two that bound the id */
	UlidSpan	whole;			/* what they were planned with */
	UlidRange	range;			/* what they point to now */
} TimeScan;

static int
setting(const TimeScan *scan, int which)
{
	return list_nth_int(linitial(((CustomScan *) scan->node.ss.ps.plan)->custom_private), which);
}

static void
read_list(TimeScan *scan)
{
	ExprContext *context = scan->node.ss.ps.ps_ExprContext;
	MemoryContext caller;
	bool		no_array;
	bool		no_zone = false;
	Datum		array = ExecEvalExprSwitchContext(linitial(scan->values), context, &no_array);
	Datum		zone = list_length(scan->values) > 1 ? ExecEvalExprSwitchContext(lsecond(scan->values), context, &no_zone) : 0;

	MemoryContextReset(scan->context);
	caller = MemoryContextSwitchTo(scan->context);
	scan->nspans = scan->nstarted = 0;
	if (!no_array && !no_zone)
		scan->spans = ulid_spans_of(setting(scan, TIME_TYPE), array, zone,
									(UlidBoundary) setting(scan, GAP_HIGH) << 24 | setting(scan, GAP_LOW), &scan->nspans);
	MemoryContextSwitchTo(caller);
}

static bool
start_next_span(TimeScan *scan)
{
	while (scan->nstarted < scan->nspans)
	{
		const UlidSpan *span = &scan->spans[setting(scan, DESCENDING) ? scan->nspans - 1 - scan->nstarted : scan->nstarted];

		scan->nstarted++;
		if (span->end <= scan->whole.start || span->start >= scan->whole.end)
			continue;
		ulid_set_first_of(&scan->range.min, span->start);
		ulid_set_last_of(&scan->range.max, span->end - 1);
		scan->keys[0].sk_argument = UlidPGetDatum(&scan->range.min);
		scan->keys[1].sk_argument = UlidPGetDatum(&scan->range.max);
		ExecReScan(outerPlanState(scan));
		return true;
	}
	return false;
}

static TupleTableSlot *
next_row(TimeScan *scan)
{
	TupleTableSlot *row = NULL;

	if (scan->nspans < 0)
		read_list(scan);
	else if (!scan->is_done)
		row = ExecProcNode(outerPlanState(scan));
	while (TupIsNull(row) && start_next_span(scan))
		row = ExecProcNode(outerPlanState(scan));
	scan->is_done = TupIsNull(row);
	return row;
}

static TupleTableSlot *
execute(CustomScanState *node)
{
	PlanState  *child = outerPlanState(node);
	TupleTableSlot *slot = ExecClearTuple(node->ss.ss_ScanTupleSlot);
	TupleTableSlot *row;

	ResetExprContext(node->ss.ps.ps_ExprContext);
	row = next_row((TimeScan *) node);
	if (TupIsNull(row))
		return NULL;
	slot_getallattrs(row);
	memcpy(slot->tts_values, row->tts_values, slot->tts_tupleDescriptor->natts * sizeof(Datum));
	memcpy(slot->tts_isnull, row->tts_isnull, slot->tts_tupleDescriptor->natts * sizeof(bool));
	ExecStoreVirtualTuple(slot);

	/* For WHERE CURRENT OF */
	slot->tts_tableOid = RelationGetRelid(node->ss.ss_currentRelation);
	slot->tts_tid = IsA(child, IndexScanState) ? ((ScanState *) child)->ss_ScanTupleSlot->tts_tid :
		((IndexOnlyScanState *) child)->ioss_ScanDesc->xs_heaptid;

	node->ss.ps.ps_ExprContext->ecxt_scantuple = slot;
	return node->ss.ps.ps_ProjInfo ? ExecProject(node->ss.ps.ps_ProjInfo) : slot;
}

static void
begin(CustomScanState *node, EState *estate, int flags)
{
	TimeScan   *scan = (TimeScan *) node;
	PlanState  *child = outerPlanState(node) = ExecInitNode(outerPlan(node->ss.ps.plan), estate, flags);

	scan->values = ExecInitExprList(((CustomScan *) node->ss.ps.plan)->custom_exprs, &node->ss.ps);
	if (scan->values == NIL || (flags & EXEC_FLAG_EXPLAIN_ONLY))
		return;
	scan->keys = (IsA(child, IndexScanState) ? ((IndexScanState *) child)->iss_ScanKeys :
				  ((IndexOnlyScanState *) child)->ioss_ScanKeys) + setting(scan, FIRST_KEY);
	scan->whole.start = ulid_get_ms(DatumGetUlidP(scan->keys[0].sk_argument));
	scan->whole.end = ulid_get_ms(DatumGetUlidP(scan->keys[1].sk_argument)) + 1;
	scan->context = AllocSetContextCreate(CurrentMemoryContext, SCAN_NAME, ALLOCSET_SMALL_SIZES);
	scan->nspans = -1;
}

static void
end(CustomScanState *node)
{
	ExecEndNode(outerPlanState(node));
}

static void
rescan(CustomScanState *node)
{
	((TimeScan *) node)->is_done = false;
	if (((TimeScan *) node)->values != NIL)
		((TimeScan *) node)->nspans = -1;
	else if (outerPlanState(node)->chgParam == NULL)
		ExecReScan(outerPlanState(node));
}

static Node *
make_state(CustomScan *plan)
{
	static const CustomExecMethods methods = {
		.CustomName = SCAN_NAME,
		.BeginCustomScan = begin,
		.ExecCustomScan = execute,
		.EndCustomScan = end,
		.ReScanCustomScan = rescan
	};
	TimeScan   *scan = (TimeScan *) newNode(sizeof(TimeScan), T_CustomScanState);

	scan->node.methods = &methods;
	return (Node *) scan;
}

static const CustomScanMethods scan_methods = {SCAN_NAME, make_state};

void
ulid_register_scan(void)
{
	RegisterCustomScanMethods(&scan_methods);
}

/* The casts are TargetEntries, each numbered as the column that it stands for. */
static Node *
compute_columns(Node *node, void *casts)
{
	ListCell   *cell;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, compute_columns, casts);
	foreach(cell, (List *) casts)
	{
		TargetEntry *cast = lfirst(cell);

		if (((Var *) node)->varattno == cast->resno)
			return applyRelabelType((Node *) copyObject(cast->expr), exprType(node), exprTypmod(node),
									InvalidOid, COERCE_IMPLICIT_CAST, -1, true);
	}
	return node;
}

static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets, List *clauses, List *children)
{
	CustomScan *plan = makeNode(CustomScan);
	Plan	   *child = linitial(children);
	List	   *casts = linitial(path->custom_private);
	ListCell   *cell;

	/* The server puts the same test of constant conditions above this node. */
	if (IsA(child, Result))
		child = outerPlan(child);

	plan->scan.scanrelid = rel->relid;
	plan->scan.plan.targetlist = targets;
	plan->flags = path->flags;
	plan->methods = &scan_methods;
	plan->custom_private = list_make1(lsecond(path->custom_private));
	plan->custom_exprs = lthird(path->custom_private);
	foreach(cell, pull_var_clause((Node *) rel->reltarget->exprs, PVC_RECURSE_PLACEHOLDERS))
	{
		if (((Var *) lfirst(cell))->varno == (int) rel->relid)
			plan->custom_scan_tlist = add_to_flat_tlist(plan->custom_scan_tlist, list_make1(lfirst(cell)));
	}

	/* An empty list would stand for all of the table's columns. */
	if (plan->custom_scan_tlist == NIL)
		plan->custom_scan_tlist = add_to_flat_tlist(NIL, list_make1(makeBoolConst(false, true)));

	child->targetlist = (List *) compute_columns((Node *) plan->custom_scan_tlist, casts);
	if (casts != NIL)
		child->qual = (List *) compute_columns((Node *) child->qual, casts);
	outerPlan(plan) = child;
	return &plan->scan.plan;
}

/* For the generated columns that an index-only scan needs and its index lacks */
static List *
casts_for(const IndexPath *path, List *times)
{
	const IndexOptInfo *index = path->indexinfo;
	Bitmapset  *needed = NULL;
	List	   *casts = NIL;
	ListCell   *cell;

	pull_varattnos((Node *) index->rel->reltarget->exprs, index->rel->relid, &needed);
	foreach(cell, index->indrestrictinfo)
	{
		if (!is_redundant_with_indexclauses(lfirst(cell), path->indexclauses))
			pull_varattnos((Node *) lfirst_node(RestrictInfo, cell)->clause, index->rel->relid, &needed);
	}
	for (int i = 0; i < index->ncolumns; i++)
	{
		if (index->canreturn[i])
			needed = bms_del_member(needed, index->indexkeys[i] - FirstLowInvalidHeapAttributeNumber);
	}
	foreach(cell, times)
	{
		const UlidTime *time = lfirst(cell);
		UlidFunction cast = time->type == TIMESTAMPTZOID ? ULID_TO_TIMESTAMPTZ : time->type == INT8OID ? ULID_TO_EPOCH_MS : ULID_TO_TIMESTAMP;

		if (IsA(time->expr, Var) && bms_is_member(time->stored - FirstLowInvalidHeapAttributeNumber, needed))
			casts = lappend(casts, makeTargetEntry(ulid_make_call(cast, time->type, list_make1(ulid_relabel(time->id, ulid_objects.ulid))),
												   time->stored, NULL, false));
	}
	return casts;
}

static List *
settings_for(const IndexPath *path, const UlidListSearch *search)
{
	int			first_key = 0;

	for (int i = 0; list_nth(path->indexclauses, i) != search->clause; i++)
		first_key += list_length(list_nth_node(IndexClause, path->indexclauses, i)->indexquals);
	return list_make5_int((int) search->list.time->type, first_key,
						  ScanDirectionIsBackward(path->indexscandir) != path->indexinfo->reverse_sort[search->clause->indexcol],
						  (int) (search->gap >> 24), (int) (search->gap & 0xFFFFFF));
}

/* The path itself, unless it needs this node above it */
Path *
ulid_finish_path(PlannerInfo *root, IndexPath *path, List *times)
{
	static const CustomPathMethods methods = {.CustomName = SCAN_NAME,.PlanCustomPath = make_plan};
	const UlidListSearch *search = ulid_list_search_of(path);
	List	   *casts = path->path.pathtype == T_IndexOnlyScan ? casts_for(path, times) : NIL;
	List	   *values = search ? list_make1(search->list.value) : NIL;
	CustomPath *result;

	if (search == NULL && casts == NIL)
		return &path->path;
	if (search != NULL && search->list.time->zone != NULL)
		values = lappend(values, search->list.time->zone);

	result = makeNode(CustomPath);
	result->path = path->path;
	result->path.type = T_CustomPath;
	result->path.pathtype = T_CustomScan;
	result->path.parallel_aware = false;
	result->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	result->custom_paths = list_make1(path);
	result->custom_private = list_make3(casts, search ? settings_for(path, search) : NIL, values);
	result->methods = &methods;
	return &result->path;
}
