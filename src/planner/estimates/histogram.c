/*
 * histogram.c
 *	  What the statistics say of one bound, one range or one millisecond.
 *
 * The server cannot interpolate within a histogram bucket of a type it does not
 * know, which would make any narrow window one row.  So it is asked about the
 * bound in the disguise of a type that it knows.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "planner/estimates/estimates.h"

/* By strategy number */
static const PGFunction estimators[] = {NULL, scalarltsel, scalarlesel, NULL, scalargesel, scalargtsel};

/*
 * The server interpolates a macaddr as the big-endian number in its 6 bytes,
 * which are the milliseconds of a ulid.  It goes by the type of the expression
 * for that alone; the statistics, their permission checks and the look at the
 * index's real ends go by the column underneath.
 */
static Node *
as_macaddr(Node *id)
{
	return applyRelabelType(id, MACADDROID, -1, InvalidOid, COERCE_IMPLICIT_CAST, -1, false);
}

/* Calling the usual function directly saves starting an executor for it. */
static Node *
estimate_boundary(PlannerInfo *root, Node *limit)
{
	FuncExpr   *call = (FuncExpr *) limit;
	Const	   *time;
	Const	   *after;

	if (!IsA(call, FuncExpr) || ulid_function_address(call->funcid) != ulid_boundary_of_timestamptz)
		return estimate_expression_value(root, limit);

	time = (Const *) estimate_expression_value(root, linitial(call->args));
	after = lsecond(call->args);
	if (!IsA(time, Const) || !IsA(after, Const))
		return limit;
	return (Node *) makeConst(call->funcresulttype, -1, InvalidOid, sizeof(UlidBoundary),
							  time->constisnull ? 0 :
							  DirectFunctionCall2(ulid_boundary_of_timestamptz, time->constvalue, after->constvalue),
							  time->constisnull, FLOAT8PASSBYVAL);
}

Selectivity
ulid_estimate_bound(PlannerInfo *root, const UlidBound *bound, int varRelid)
{
	StrategyNumber strategy = bound->strategy;
	Node	   *limit = bound->limit;
	Oid			type = exprType(bound->column);
	Selectivity known;
	Oid			opno;
	List	   *args;

	if (ulid_estimate_guard(bound, &known))
		return known;

	if (bound->limit_is_boundary)
	{
		Const	   *value = (Const *) estimate_boundary(root, limit);

		if (!IsA(value, Const))
			return DEFAULT_INEQ_SEL;
		if (value->constisnull)
			return 0.0;
		limit = (Node *) ulid_make_id_limit(type, &strategy, DatumGetInt64(value->constvalue));
	}

	/* A histogram serves only the operators that it was sorted by. */
	if (IsA(bound->column, RelabelType))
		type = getBaseType(exprType((Node *) ((RelabelType *) bound->column)->arg));
	opno = ulid_find_operator(type, strategy, type);
	if (!OidIsValid(opno))
		return DEFAULT_INEQ_SEL;
	args = list_make2(as_macaddr(bound->column), as_macaddr(limit));
	return DatumGetFloat8(DirectFunctionCall4(estimators[strategy], PointerGetDatum(root),
											  ObjectIdGetDatum(opno),
											  PointerGetDatum(args), Int32GetDatum(varRelid)));
}

/* Without a stored time to say otherwise, each id is taken to have its own. */
Selectivity
ulid_estimate_millisecond(PlannerInfo *root, RelOptInfo *rel, Node *column)
{
	Var		   *id = rel->rtekind == RTE_RELATION ? ulid_column_under(column, rel->relid) : NULL;
	Var		   *stored = id ? ulid_stored_time_of(root, rel, id) : NULL;
	VariableStatData data;
	Selectivity result;

	examine_variable(root, stored ? (Node *) stored : column, 0, &data);
	result = var_eq_non_const(&data, InvalidOid, InvalidOid, NULL, true, false);
	ReleaseVariableStats(data);
	return result;
}

Selectivity
ulid_null_fraction(PlannerInfo *root, Node *column)
{
	return nulltestsel(root, IS_NULL, column, 0, JOIN_INNER, NULL);
}

/* From what each bound keeps alone, by the rules that hold for a timestamptz column */
Selectivity
ulid_estimate_range(PlannerInfo *root, Node *column, Selectivity lower, Selectivity upper)
{
	Selectivity overlap;

	if (lower == DEFAULT_INEQ_SEL || upper == DEFAULT_INEQ_SEL)
		return DEFAULT_RANGE_INEQ_SEL;

	/* Each bound has left out the NULLs. */
	overlap = lower + upper - 1.0 + ulid_null_fraction(root, column);
	if (overlap < -0.01)
		return DEFAULT_RANGE_INEQ_SEL;	/* the statistics must be off */
	return Min(Max(overlap, 1e-10), 1.0);
}
