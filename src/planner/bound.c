/*
 * bound.c
 *	  The row estimate for one inequality on an id.
 *
 * The server cannot interpolate within a histogram bucket of a type it does not
 * know, which would make any narrow window one row.  So it is asked about the
 * bound in the disguise of a type that it knows.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "planner/bound.h"
#include "planner/time_cast.h"

PG_FUNCTION_INFO_V1(ulid_boundary_joinsel);

/* By strategy number */
static const struct
{
	PGFunction	with_id;
	PGFunction	with_boundary;
	PGFunction	estimator;
}			operators[] = {

	[BTLessStrategyNumber] = {ulid_lt, ulid_lt_boundary, scalarltsel},
	[BTLessEqualStrategyNumber] = {ulid_le, ulid_le_boundary, scalarlesel},
	[BTGreaterEqualStrategyNumber] = {ulid_ge, ulid_ge_boundary, scalargesel},
	[BTGreaterStrategyNumber] = {ulid_gt, ulid_gt_boundary, scalargtsel}
};

/* Anyone can attach an estimator to any operator, so check what this one is. */
bool
ulid_read_bound(Oid opno, List *args, UlidBound *bound)
{
	PGFunction	function = ulid_function_address(get_opcode(opno));
	StrategyNumber strategy = BTMaxStrategyNumber;
	bool		on_left;

	while (function != operators[strategy].with_id && function != operators[strategy].with_boundary)
	{
		if (--strategy == InvalidStrategy)
			return false;
	}

	bound->limit_is_boundary = function == operators[strategy].with_boundary;
	on_left = bound->limit_is_boundary || contain_var_clause(linitial(args));
	bound->column = list_nth(args, on_left ? 0 : 1);
	bound->limit = list_nth(args, on_left ? 1 : 0);
	bound->strategy = on_left ? strategy : BTCommuteStrategyNumber(strategy);
	bound->role = bound->limit_is_boundary && IsA(bound->limit, FuncExpr) ?
		Min(((FuncExpr *) bound->limit)->location, ULID_ROLE_PLAIN) : ULID_ROLE_PLAIN;
	bound->known = -1.0;

	bound->pairs = bound->role == ULID_ROLE_PLAIN && !contain_var_clause(bound->limit) &&
		!ulid_estimate_guard(bound->limit, ulid_bound_is_upper(bound), &bound->known);
	return true;
}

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

/* The lower half of an equality answers for both. */
static Selectivity
estimate_role(PlannerInfo *root, const UlidBound *bound, int varRelid)
{
	VariableStatData column;
	Selectivity result = 1.0;

	/* For the other side of a join, the original condition has answered. */
	examine_variable(root, bound->column, varRelid, &column);
	if (column.rel != NULL && bound->role == ULID_ROLE_IMPLIED)
		result = DEFAULT_INEQ_SEL;
	else if (column.rel != NULL && !ulid_bound_is_upper(bound))
		result = var_eq_non_const(&column, InvalidOid, InvalidOid, bound->limit, true, false);
	ReleaseVariableStats(column);
	return result;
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
	Oid			opno;
	List	   *args;

	if (bound->known >= 0.0)
		return bound->known;
	if (bound->role != ULID_ROLE_PLAIN)
		return estimate_role(root, bound, varRelid);

	if (bound->limit_is_boundary)
	{
		Const	   *value = (Const *) estimate_boundary(root, limit);

		if (!IsA(value, Const))
			return DEFAULT_INEQ_SEL;
		if (value->constisnull)
			return 0.0;
		limit = (Node *) ulid_make_id_limit(exprType(bound->column), &strategy,
											DatumGetInt64(value->constvalue));
	}

	opno = ulid_find_operator(exprType(bound->column), strategy, exprType(limit));
	if (!OidIsValid(opno))
		return DEFAULT_INEQ_SEL;
	args = list_make2(as_macaddr(bound->column), as_macaddr(limit));
	return DatumGetFloat8(DirectFunctionCall4(operators[strategy].estimator, PointerGetDatum(root),
											  ObjectIdGetDatum(opno),
											  PointerGetDatum(args), Int32GetDatum(varRelid)));
}

static double
distinct_values(PlannerInfo *root, Node *expression)
{
	VariableStatData data;
	bool		is_default;
	double		result;

	examine_variable(root, expression, 0, &data);
	result = get_variable_numdistinct(&data, &is_default);
	ReleaseVariableStats(data);
	return result;
}

/*
 * An implied condition must not be counted twice.  For an equality it corrects
 * the original's estimate instead, which is 1 over the larger number of distinct
 * values, and for want of statistics takes the cast to have 200.
 */
Datum
ulid_boundary_joinsel(PG_FUNCTION_ARGS)
{
	PlannerInfo *root = (PlannerInfo *) PG_GETARG_POINTER(0);
	SpecialJoinInfo *join = (SpecialJoinInfo *) PG_GETARG_POINTER(4);
	UlidBound	bound;
	Node	   *time;
	double		times;

	if (!ulid_read_bound(PG_GETARG_OID(1), (List *) PG_GETARG_POINTER(2), &bound) ||
		bound.role == ULID_ROLE_PLAIN)
		PG_RETURN_FLOAT8(DEFAULT_INEQ_SEL);

	/* With a cast on each side, each would make the correction. */
	time = linitial(((FuncExpr *) bound.limit)->args);
	if (bound.role == ULID_ROLE_IMPLIED || ulid_bound_is_upper(&bound) ||
		join->jointype == JOIN_ANTI || ulid_cast_kind(time) != 0)
		PG_RETURN_FLOAT8(1.0);

	times = Max(distinct_values(root, time), DEFAULT_NUM_DISTINCT);
	PG_RETURN_FLOAT8(times / Max(distinct_values(root, bound.column), times));
}
