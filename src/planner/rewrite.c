/*
 * rewrite.c
 *	  Rewrite a comparison with a time as one with a boundary between ids.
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

#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "bounds.h"
#include "planner/planner.h"

PG_FUNCTION_INFO_V1(ulid_time_support);

static bool
read_comparison(const FuncExpr *call, UlidComparison *cmp)
{
	static const struct
	{
		StrategyNumber strategy;
		PGFunction	id_first;
		PGFunction	time_first;
	}			forms[] = {
		{BTLessStrategyNumber, ulid_lt_timestamptz, timestamptz_gt_ulid},
		{BTLessEqualStrategyNumber, ulid_le_timestamptz, timestamptz_ge_ulid},
		{BTGreaterEqualStrategyNumber, ulid_ge_timestamptz, timestamptz_le_ulid},
		{BTGreaterStrategyNumber, ulid_gt_timestamptz, timestamptz_lt_ulid}
	};
	PGFunction	function = ulid_function_address(call->funcid);

	for (size_t i = 0; i < lengthof(forms); i++)
	{
		bool		id_first = function == forms[i].id_first;

		if (id_first || function == forms[i].time_first)
		{
			cmp->id = list_nth(call->args, id_first ? 0 : 1);
			cmp->time = list_nth(call->args, id_first ? 1 : 0);
			cmp->strategy = forms[i].strategy;
			cmp->schema = get_func_namespace(call->funcid);
			cmp->role = ULID_ROLE_PLAIN;
			return true;
		}
	}
	return false;
}

static Expr *
compare_as_ids(PlannerInfo *root, const UlidComparison *cmp)
{
	static const UlidBoundaryFunction function = {"ulid_boundary", ulid_boundary_of_timestamptz, true};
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

/* The casts to time have this too, only so that planning them loads the library. */
Datum
ulid_time_support(PG_FUNCTION_ARGS)
{
	SupportRequestSimplify *request = (SupportRequestSimplify *) PG_GETARG_POINTER(0);
	UlidComparison cmp;

	if (!IsA(request, SupportRequestSimplify) || !read_comparison(request->fcall, &cmp))
		PG_RETURN_POINTER(NULL);

	/* Leave alone the side that may have an index. */
	if (contain_vars_of_level((Node *) cmp.id, 0))
		PG_RETURN_POINTER(compare_as_ids(request->root, &cmp));
	if (contain_vars_of_level((Node *) cmp.time, 0))
		PG_RETURN_POINTER(compare_as_times(&cmp));
	PG_RETURN_POINTER(NULL);
}
