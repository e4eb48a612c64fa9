/*
 * hull.c
 *	  The one range of ids that takes in all the arms of an OR.
 *
 * An index is read in order only from a plain range.  Paging is often written as
 *
 *		time < t OR (time = t AND x < y)
 *
 * whose arms, once restated, both end with t's millisecond at the latest.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "planner/conditions/conditions.h"

/* The first bound of an arm on this side of this column, or of any if that is NULL */
static bool
find_bound(const UlidPlace *place, Expr *arm, Node *column, bool upper, UlidBound *bound)
{
	ListCell   *cell;

	foreach(cell, make_ands_implicit(arm))
	{
		if (ulid_read_bound(lfirst(cell), bound) && ulid_bound_is_upper(bound) == upper &&
			(column ? equal(bound->column, column) : ulid_column_under(bound->column, place->rel->relid) != NULL) &&
			ulid_is_searchable(place, bound->limit))
			return true;
	}
	return false;
}

static Expr *
widest_constant(const UlidBound *bounds, int count, bool upper)
{
	Const	   *widest = NULL;

	for (int i = 0; i < count; i++)
	{
		Const	   *limit = (Const *) bounds[i].limit;

		if (bounds[i].limit_is_boundary || !IsA(limit, Const) || limit->constisnull)
			return NULL;
		if (widest == NULL || (ulid_compare(DatumGetUlidP(limit->constvalue), DatumGetUlidP(widest->constvalue)) > 0) == upper)
			widest = limit;
	}
	return ulid_make_comparison(copyObject((Expr *) bounds[0].column),
								upper ? BTLessEqualStrategyNumber : BTGreaterEqualStrategyNumber, (Expr *) copyObject(widest));
}

/* A driver may well send the same time as two parameters. */
static Expr *
widest_call(const UlidBound *bounds, int count, bool upper)
{
	FuncExpr   *result = NULL;
	List	   *times = NIL;

	for (int i = 0; i < count; i++)
	{
		bool		after;
		FuncExpr   *call = ulid_boundary_call(&bounds[i], &after);

		if (call == NULL)
			return NULL;
		if (result == NULL)
			result = copyObject(call);
		if (call->funcid != result->funcid || (list_length(call->args) > 2 && !equal(llast(call->args), llast(result->args))))
			return NULL;
		if (times == NIL || !equal(llast(times), linitial(call->args)))
			times = lappend(times, linitial(call->args));
	}

	if (list_length(times) > 1)
	{
		MinMaxExpr *extreme = makeNode(MinMaxExpr);

		/*
		 * A local time that the clocks skip counts as later than some after
		 * it.
		 */
		if (ulid_function_address(result->funcid) == ulid_boundary_of_timestamp)
			return NULL;
		extreme->minmaxtype = exprType(linitial(times));
		extreme->op = upper ? IS_GREATEST : IS_LEAST;
		extreme->args = copyObject(times);
		extreme->location = -1;
		linitial(result->args) = eval_const_expressions(NULL, (Node *) extreme);
	}
	lsecond(result->args) = makeBoolConst(upper, false);
	return ulid_make_comparison(copyObject((Expr *) bounds[0].column), bounds[0].strategy, (Expr *) result);
}

static Expr *
one_side(const UlidPlace *place, List *arms, bool upper)
{
	int			count = list_length(arms);
	UlidBound	first;
	UlidBound  *bounds;

	if (!find_bound(place, linitial(arms), NULL, upper, &first))
		return NULL;
	bounds = palloc(count * sizeof(UlidBound));
	for (int i = 0; i < count; i++)
	{
		if (!find_bound(place, list_nth(arms, i), first.column, upper, &bounds[i]))
			return NULL;
	}
	return (first.limit_is_boundary ? widest_call : widest_constant) (bounds, count, upper);
}

/* Of an OR whose arms have been restated; NIL if it has none */
List *
ulid_hull(const UlidPlace *place, BoolExpr *or)
{
	List	   *bounds = NIL;

	for (int upper = 0; upper < 2; upper++)
	{
		Expr	   *bound = one_side(place, or->args, upper);

		if (bound != NULL)
			bounds = lappend(bounds, bound);
	}
	return ulid_with_twins(place, bounds);
}
