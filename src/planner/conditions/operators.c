/*
 * operators.c
 *	  Rewrite the comparison of an id itself with a time.
 *
 * Indexes, partition pruning and foreign servers then need to know nothing
 * about time.
 *
 *		id >= t		becomes		id >= ulid_boundary(t, false)
 *		id <= t		becomes		id < ulid_boundary(t, true)
 *
 * The result is exact for any t and evaluates each operand once, so it can
 * stand wherever the original did.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "boundary/comparisons.h"
#include "planner/conditions/conditions.h"

PG_FUNCTION_INFO_V1(ulid_time_support);
PG_FUNCTION_INFO_V1(ulid_boundary_support);

/* The functions behind an operator and its commutator, by strategy number */
typedef struct Form
{
	PGFunction	id_first;
	PGFunction	time_first;
} Form;

static const Form time_forms[BTMaxStrategyNumber + 1] = {
	[BTLessStrategyNumber] = {ulid_lt_timestamptz, timestamptz_gt_ulid},
	[BTLessEqualStrategyNumber] = {ulid_le_timestamptz, timestamptz_ge_ulid},
	[BTGreaterEqualStrategyNumber] = {ulid_ge_timestamptz, timestamptz_le_ulid},
	[BTGreaterStrategyNumber] = {ulid_gt_timestamptz, timestamptz_lt_ulid}
};

static const Form boundary_forms[BTMaxStrategyNumber + 1] = {
	[BTLessStrategyNumber] = {ulid_lt_boundary, ulid_boundary_gt_ulid},
	[BTLessEqualStrategyNumber] = {ulid_le_boundary, ulid_boundary_ge_ulid},
	[BTEqualStrategyNumber] = {ulid_eq_boundary, ulid_boundary_eq_ulid},
	[BTGreaterEqualStrategyNumber] = {ulid_ge_boundary, ulid_boundary_le_ulid},
	[BTGreaterStrategyNumber] = {ulid_gt_boundary, ulid_boundary_lt_ulid}
};

static bool
read_comparison(const FuncExpr *call, const Form *forms, UlidComparison *cmp)
{
	PGFunction	function = ulid_function_address(call->funcid);

	for (StrategyNumber i = 1; i <= BTMaxStrategyNumber; i++)
	{
		bool		id_first = function == forms[i].id_first;

		if (id_first || function == forms[i].time_first)
		{
			cmp->id = list_nth(call->args, id_first ? 0 : 1);
			cmp->time = list_nth(call->args, id_first ? 1 : 0);
			cmp->strategy = i;
			cmp->schema = get_func_namespace(call->funcid);
			cmp->zone = NULL;
			return true;
		}
	}
	return false;
}

static Expr *
compare_as_ids(PlannerInfo *root, const UlidComparison *cmp)
{
	static const UlidFunction function = {"ulid_boundary", ulid_boundary_of_timestamptz, true};
	Expr	   *clause = ulid_make_time_limit(cmp, &function);

	return clause ? clause : ulid_make_two_limits(root, cmp);
}

static Expr *
compare_as_times(const UlidComparison *cmp)
{
	Expr	   *time = ulid_make_call(cmp->schema, "ulid_to_timestamptz", list_make1(cmp->id));

	/* The planner does not simplify the result again. */
	if (IsA(cmp->id, Const))
		time = (Expr *) eval_const_expressions(NULL, (Node *) time);
	return ulid_make_comparison(time, cmp->strategy, cmp->time);
}

/*
 * The casts to time and the comparisons of two ids have this too, so that planning
 * them loads the library.  A new function for them would fail in sessions that
 * still run an earlier one.
 */
Datum
ulid_time_support(PG_FUNCTION_ARGS)
{
	SupportRequestSimplify *request = (SupportRequestSimplify *) PG_GETARG_POINTER(0);
	UlidComparison cmp;

	if (IsA(request, SupportRequestIndexCondition))
		PG_RETURN_POINTER(ulid_uuid_equality_for_index((Node *) request));
	if (!IsA(request, SupportRequestSimplify))
		PG_RETURN_POINTER(NULL);
	if (ulid_function_address(request->fcall->funcid) == ulid_restate)
		PG_RETURN_POINTER(ulid_restate_for_member(request->root, request->fcall));
	if (!read_comparison(request->fcall, time_forms, &cmp))
		PG_RETURN_POINTER(NULL);

	/* Leave alone the side that may have an index. */
	if (contain_vars_of_level((Node *) cmp.id, 0))
		PG_RETURN_POINTER(compare_as_ids(request->root, &cmp));
	if (contain_vars_of_level((Node *) cmp.time, 0))
		PG_RETURN_POINTER(compare_as_times(&cmp));
	PG_RETURN_POINTER(NULL);
}

/*
 * A boundary that has since become a constant turns into a plain id too.
 * TimescaleDB depends on that: before it changes compressed rows it simplifies
 * the conditions again, and then takes any constant to be of the column's type.
 */
Datum
ulid_boundary_support(PG_FUNCTION_ARGS)
{
	SupportRequestSimplify *request = (SupportRequestSimplify *) PG_GETARG_POINTER(0);
	UlidComparison cmp;
	Expr	   *limit;

	if (!IsA(request, SupportRequestSimplify) || !read_comparison(request->fcall, boundary_forms, &cmp) ||
		!IsA(cmp.time, Const) || ((Const *) cmp.time)->constisnull)
		PG_RETURN_POINTER(NULL);

	limit = ulid_make_id_limit(exprType((Node *) cmp.id), &cmp.strategy,
							   DatumGetInt64(((Const *) cmp.time)->constvalue));
	PG_RETURN_POINTER(ulid_make_comparison(cmp.id, cmp.strategy, limit));
}
