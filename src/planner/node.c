/*
 * node.c
 *	  Run the plan node that EXPLAIN shows as "Custom Scan (ulid time)".
 *
 * The node's child is an index-only scan that returns the cast of an id.  The
 * node hands on each of its rows unchanged, and so lets the plan above read that
 * cast as a generated column.  It tests no condition and keeps no state.
 * scan.c plans it.
 */
#include "postgres.h"

#include "access/relscan.h"
#include "executor/executor.h"
#include "utils/rel.h"

#include "planner/planner.h"

/* The direction of the scan is in the EState, where the child reads it. */
static TupleTableSlot *
next_row(ScanState *node)
{
	IndexOnlyScanState *child = castNode(IndexOnlyScanState, outerPlanState(node));
	TupleTableSlot *slot = ExecClearTuple(node->ss_ScanTupleSlot);
	TupleTableSlot *row = ExecProcNode(&child->ss.ps);
	int			ncolumns = slot->tts_tupleDescriptor->natts;

	if (TupIsNull(row))
		return slot;

	Assert(row->tts_tupleDescriptor->natts == ncolumns);
	slot_getallattrs(row);
	memcpy(slot->tts_values, row->tts_values, ncolumns * sizeof(Datum));
	memcpy(slot->tts_isnull, row->tts_isnull, ncolumns * sizeof(bool));

	/* WHERE CURRENT OF takes a cursor's row from the topmost scan's slot. */
	slot->tts_tableOid = RelationGetRelid(node->ss_currentRelation);
	slot->tts_tid = child->ioss_ScanDesc->xs_heaptid;
	return ExecStoreVirtualTuple(slot);
}

/*
 * The server checks a row again only in a table whose rows it locks or changes.
 * For that it needs their ctid, which rules out an index-only scan.
 */
static bool
recheck_row(ScanState *node, TupleTableSlot *slot)
{
	elog(ERROR, "an index-only scan cannot recheck an updated row");
}

static TupleTableSlot *
execute_scan(CustomScanState *node)
{
	return ExecScan(&node->ss, next_row, recheck_row);
}

static void
begin_scan(CustomScanState *node, EState *estate, int flags)
{
	Plan	   *child = outerPlan(node->ss.ps.plan);

	outerPlanState(node) = ExecInitNode(child, estate, flags);
}

static void
end_scan(CustomScanState *node)
{
	ExecEndNode(outerPlanState(node));
}

static void
restart_scan(CustomScanState *node)
{
	PlanState  *child = outerPlanState(node);

	ExecScanReScan(&node->ss);

	/* A child whose parameters have changed restarts at its next row. */
	if (child->chgParam == NULL)
		ExecReScan(child);
}

static Node *
make_state(CustomScan *plan)
{
	static const CustomExecMethods methods = {
		.CustomName = ULID_SCAN_NAME,
		.BeginCustomScan = begin_scan,
		.ExecCustomScan = execute_scan,
		.EndCustomScan = end_scan,
		.ReScanCustomScan = restart_scan
	};
	CustomScanState *state = makeNode(CustomScanState);

	state->methods = &methods;
	return (Node *) state;
}

const CustomScanMethods ulid_scan_methods = {
	.CustomName = ULID_SCAN_NAME,
	.CreateCustomScanState = make_state
};
