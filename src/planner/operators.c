/*
 * operators.c
 *	  Planner support for comparisons of an id itself.
 *
 *		id >= t		becomes		id >= ulid_boundary(t, false)
 *		id <= t		becomes		id < ulid_boundary(t, true)
 *
 * Indexes, partition pruning and foreign servers then need to know nothing
 * about time.  The result is exact for any t and evaluates each operand once, so
 * it can stand wherever the original did.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "catalog.h"
#include "planner/planner.h"

PG_FUNCTION_INFO_V1(ulid_time_support);
PG_FUNCTION_INFO_V1(ulid_boundary_support);

/* The functions behind an operator and its commutator, by strategy number */
typedef PGFunction Comparators[BTMaxStrategyNumber + 1][2];

static const Comparators with_time = {
	[BTLessStrategyNumber] = {ulid_lt_timestamptz, timestamptz_gt_ulid},
	[BTLessEqualStrategyNumber] = {ulid_le_timestamptz, timestamptz_ge_ulid},
	[BTGreaterEqualStrategyNumber] = {ulid_ge_timestamptz, timestamptz_le_ulid},
	[BTGreaterStrategyNumber] = {ulid_gt_timestamptz, timestamptz_lt_ulid}
};

static const Comparators with_boundary = {
	[BTLessStrategyNumber] = {ulid_lt_boundary, ulid_boundary_gt_ulid},
	[BTLessEqualStrategyNumber] = {ulid_le_boundary, ulid_boundary_ge_ulid},
	[BTEqualStrategyNumber] = {ulid_eq_boundary, ulid_boundary_eq_ulid},
	[BTGreaterEqualStrategyNumber] = {ulid_ge_boundary, ulid_boundary_le_ulid},
	[BTGreaterStrategyNumber] = {ulid_gt_boundary, ulid_boundary_lt_ulid}
};

/* Reads a request to simplify one of these as "id STRATEGY value". */
static bool
read_request(Node *request, const Comparators comparators, Expr **id, UlidComparison *cmp)
{
	FuncExpr   *call = IsA(request, SupportRequestSimplify) ? ((SupportRequestSimplify *) request)->fcall : NULL;
	PGFunction	function;

	if (call == NULL || list_length(call->args) != 2 || exprType(linitial(call->args)) == exprType(lsecond(call->args)))
		return false;
	function = ulid_function_address(call->funcid);
	for (cmp->strategy = 1; cmp->strategy <= BTMaxStrategyNumber; cmp->strategy++)
	{
		int			side = function == comparators[cmp->strategy][1];

		*id = list_nth(call->args, side);
		cmp->value = list_nth(call->args, 1 - side);
		if (function == comparators[cmp->strategy][side])
			return ulid_objects_exist();
	}
	return false;
}

/* An index on a uuid column serves a condition on its cast to ulid. */
static List *
for_uuid_index(SupportRequestIndexCondition *request)
{
	OpExpr	   *clause = (OpExpr *) ulid_as_uuid_condition(request->node);

	if (clause == NULL || !op_in_opfamily(clause->opno, request->opfamily) ||
		ulid_unlabel(linitial(clause->args)) != ulid_unlabel(list_nth(((OpExpr *) request->node)->args, request->indexarg)))
		return NIL;
	request->lossy = false;
	return list_make1(clause);
}

/* The casts to time have this too.  Calling it loads the library. */
Datum
ulid_time_support(PG_FUNCTION_ARGS)
{
	Node	   *request = (Node *) PG_GETARG_POINTER(0);
	UlidTime	time = {.type = TIMESTAMPTZOID};
	UlidComparison cmp = {.time = &time};
	Expr	   *id;
	Node	   *cast;

	if (IsA(request, SupportRequestIndexCondition) && ulid_objects_exist())
		PG_RETURN_POINTER(for_uuid_index((SupportRequestIndexCondition *) request));
	if (!read_request(request, with_time, &id, &cmp) || !ulid_can_bound(&cmp))
		PG_RETURN_POINTER(NULL);

	/* Leave alone the side that may have an index. */
	if (contain_vars_of_level((Node *) id, 0))
		PG_RETURN_POINTER(linitial(ulid_make_bounds(&cmp, id, true)));
	if (!contain_vars_of_level((Node *) cmp.value, 0))
		PG_RETURN_POINTER(NULL);

	/* The planner does not simplify the result again. */
	cast = (Node *) ulid_make_call(ULID_TO_TIMESTAMPTZ, TIMESTAMPTZOID, list_make1(id));
	time.expr = (Expr *) (IsA(id, Const) ? eval_const_expressions(NULL, cast) : cast);
	PG_RETURN_POINTER(ulid_compare_time(&time, cmp.strategy, cmp.value));
}

/*
 * A boundary that has since become a constant turns into a plain id too.
 * TimescaleDB depends on that: before it changes compressed rows it simplifies
 * the conditions again, and then takes any constant to be of the column's type.
 */
Datum
ulid_boundary_support(PG_FUNCTION_ARGS)
{
	Node	   *request = (Node *) PG_GETARG_POINTER(0);
	UlidComparison cmp;
	Expr	   *id;
	Datum		result = ulid_time_support(fcinfo);

	if (!read_request(request, with_boundary, &id, &cmp) || !IsA(cmp.value, Const) || ((Const *) cmp.value)->constisnull)
		return result;
	PG_RETURN_POINTER(ulid_compare_id(id, cmp.strategy, DatumGetInt64(((Const *) cmp.value)->constvalue)));
}
