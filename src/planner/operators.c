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

/* The C functions behind an operator and behind its commutator */
typedef struct Comparator
{
	StrategyNumber strategy;	/* of "id OPERATOR value" */
	PGFunction	id_first;
	PGFunction	id_second;
} Comparator;

/* Each of these two lists ends with InvalidStrategy. */
static const Comparator with_time[] = {
	{BTLessStrategyNumber, ulid_lt_timestamptz, timestamptz_gt_ulid},
	{BTLessEqualStrategyNumber, ulid_le_timestamptz, timestamptz_ge_ulid},
	{BTGreaterEqualStrategyNumber, ulid_ge_timestamptz, timestamptz_le_ulid},
	{BTGreaterStrategyNumber, ulid_gt_timestamptz, timestamptz_lt_ulid},
	{InvalidStrategy, NULL, NULL}
};

static const Comparator with_boundary[] = {
	{BTLessStrategyNumber, ulid_lt_boundary, ulid_boundary_gt_ulid},
	{BTLessEqualStrategyNumber, ulid_le_boundary, ulid_boundary_ge_ulid},
	{BTEqualStrategyNumber, ulid_eq_boundary, ulid_boundary_eq_ulid},
	{BTGreaterEqualStrategyNumber, ulid_ge_boundary, ulid_boundary_le_ulid},
	{BTGreaterStrategyNumber, ulid_gt_boundary, ulid_boundary_lt_ulid},
	{InvalidStrategy, NULL, NULL}
};

/* "id STRATEGY value", whichever way round it was written */
typedef struct IdComparison
{
	Expr	   *id;
	StrategyNumber strategy;
	Expr	   *value;
} IdComparison;

/*
 * If the request is to simplify a call of one of these comparators, fills in
 * *result and returns true.  A function is known by the address of its C code,
 * since a support function can be attached to any function at all.
 */
static bool
read_request(Node *request, const Comparator *comparators, IdComparison *result)
{
	FuncExpr   *call;
	Expr	   *left;
	Expr	   *right;
	PGFunction	address;

	if (!IsA(request, SupportRequestSimplify))
		return false;
	call = ((SupportRequestSimplify *) request)->fcall;
	if (list_length(call->args) != 2)
		return false;

	/* This spares a comparison of two ids the look-up that follows. */
	left = linitial(call->args);
	right = lsecond(call->args);
	if (exprType((Node *) left) == exprType((Node *) right))
		return false;

	address = ulid_function_address(call->funcid);
	for (const Comparator *next = comparators; next->strategy != InvalidStrategy; next++)
	{
		if (address == next->id_first)
		{
			result->id = left;
			result->value = right;
		}
		else if (address == next->id_second)
		{
			result->id = right;
			result->value = left;
		}
		else
			continue;

		result->strategy = next->strategy;
		return ulid_objects_exist();
	}
	return false;
}

/*
 * Returns the condition with which an index on a uuid column can serve a
 * comparison of that column's cast to ulid, or NIL.
 */
static List *
for_uuid_index(SupportRequestIndexCondition *request)
{
	OpExpr	   *clause = (OpExpr *) ulid_as_uuid_condition(request->node);
	Node	   *indexed;

	if (clause == NULL || !op_in_opfamily(clause->opno, request->opfamily))
		return NIL;

	/* Both sides can be uuid columns, and the index may be on the other. */
	indexed = list_nth(((OpExpr *) request->node)->args, request->indexarg);
	if (ulid_unlabel(linitial(clause->args)) != ulid_unlabel(indexed))
		return NIL;

	request->lossy = false;
	return list_make1(clause);
}

/* Makes id::timestamptz.  The server does not simplify our result again. */
static Expr *
cast_to_time(Expr *id)
{
	Expr	   *cast = ulid_make_call(ULID_TO_TIMESTAMPTZ, TIMESTAMPTZOID, list_make1(id));

	if (IsA(id, Const))
		return (Expr *) eval_const_expressions(NULL, (Node *) cast);
	return cast;
}

/*
 * Restates a comparison of an id with a time so that both sides have types that
 * an index knows.  The side that has a column is left alone, since that is the
 * one which may have an index.  Returns NULL if there is nothing to gain.
 */
static Expr *
simplify_with_time(const IdComparison *written)
{
	UlidTime	time = {.type = TIMESTAMPTZOID};
	UlidComparison cmp = {&time, written->strategy, written->value, false};

	if (!ulid_can_bound(&cmp))
		return NULL;

	if (contain_vars_of_level((Node *) written->id, 0))
	{
		List	   *bounds = ulid_make_bounds(&cmp, written->id, true);

		/* An id and a time have no operator for equality. */
		Assert(list_length(bounds) == 1);
		return linitial(bounds);
	}

	if (contain_vars_of_level((Node *) written->value, 0))
	{
		time.expr = cast_to_time(written->id);
		return ulid_compare_time(&time, written->strategy, written->value);
	}
	return NULL;
}

/*
 * This is the support function of the comparisons of an id with a time, and with
 * another id.  The casts to time have it too, though it does nothing for them:
 * calling it makes the server load the library before it plans the query.
 */
Datum
ulid_time_support(PG_FUNCTION_ARGS)
{
	Node	   *request = (Node *) PG_GETARG_POINTER(0);
	IdComparison written;

	if (IsA(request, SupportRequestIndexCondition) && ulid_objects_exist())
		PG_RETURN_POINTER(for_uuid_index((SupportRequestIndexCondition *) request));
	if (read_request(request, with_time, &written))
		PG_RETURN_POINTER(simplify_with_time(&written));
	PG_RETURN_POINTER(NULL);
}

/*
 * This is the support function of the comparisons of an id with a boundary.  A
 * boundary that has become a constant is turned into a plain id.
 *
 * TimescaleDB depends on that.  Before it changes compressed rows it simplifies
 * the conditions again, and then takes any constant to be of the column's type.
 */
Datum
ulid_boundary_support(PG_FUNCTION_ARGS)
{
	Node	   *request = (Node *) PG_GETARG_POINTER(0);
	IdComparison written;
	const Const *boundary;

	if (!read_request(request, with_boundary, &written))
		return ulid_time_support(fcinfo);

	boundary = (const Const *) written.value;
	if (!IsA(boundary, Const) || boundary->constisnull)
		PG_RETURN_POINTER(NULL);
	PG_RETURN_POINTER(ulid_compare_id(written.id, written.strategy,
									  DatumGetInt64(boundary->constvalue)));
}
