/*
 * conditions.c
 *	  What follows from a list, or from ANDs and ORs, on a time.
 *
 * A result only ever stands beside the original, to narrow a search.  It is
 * true wherever the original is.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

#include "planner/planner.h"

/* Each costs planning in every partition, or only once for pruning. */
#define MAX_ARMS_FOR_INDEX		32
#define MAX_ARMS_FOR_PRUNING	1000

/* The least or the greatest, which is a constant if they all are */
static Expr *
extreme_of(List *values, bool greatest)
{
	MinMaxExpr *extreme = makeNode(MinMaxExpr);

	extreme->minmaxtype = exprType(linitial(values));
	extreme->op = greatest ? IS_GREATEST : IS_LEAST;
	extreme->args = values;
	extreme->location = -1;
	return (Expr *) eval_const_expressions(NULL, (Node *) extreme);
}

static int64
as_number(Datum value, int16 length)
{
	return length == sizeof(int64) ? DatumGetInt64(value) : length == sizeof(int32) ? DatumGetInt32(value) : DatumGetInt16(value);
}

/* Of a constant array; past the limit, only the least and the greatest */
static List *
elements_of(const Const *array, int limit, bool *all)
{
	ArrayType  *values = DatumGetArrayTypeP(array->constvalue);
	ArrayMetaState type = {.element_type = ARR_ELEMTYPE(values)};
	ArrayIterator iterator;
	List	   *elements = NIL;
	Datum		value;
	bool		isnull;

	*all = ArrayGetNItems(ARR_NDIM(values), ARR_DIMS(values)) <= limit;
	get_typlenbyvalalign(type.element_type, &type.typlen, &type.typbyval, &type.typalign);
	iterator = array_create_iterator(values, 0, &type);
	while (array_iterate(iterator, &value, &isnull))
	{
		if (isnull)
			continue;
		if (*all || elements == NIL)
			elements = lappend(elements, makeConst(type.element_type, -1, InvalidOid, type.typlen, value, false, type.typbyval));
		if (*all)
			continue;
		if (list_length(elements) == 1)
			elements = lappend(elements, copyObject(linitial(elements)));
		if (as_number(value, type.typlen) < as_number(linitial_node(Const, elements)->constvalue, type.typlen))
			linitial_node(Const, elements)->constvalue = value;
		if (as_number(value, type.typlen) > as_number(lsecond_node(Const, elements)->constvalue, type.typlen))
			lsecond_node(Const, elements)->constvalue = value;
	}
	return elements;
}

/* A list as an OR of equalities, or a long one as a range; NULL if it is not written out */
static Expr *
spell_out(PlannerInfo *root, const UlidComparison *list, int max_values)
{
	ArrayExpr  *array = (ArrayExpr *) list->value;
	List	   *values = NIL;
	List	   *arms = NIL;
	bool		all = true;
	UlidSpan	span;
	ListCell   *cell;

	if (!ulid_can_bound(list))
		return NULL;
	if (IsA(array, ArrayExpr) && !array->multidims && list_length(array->elements) <= max_values)
		values = array->elements;
	else if (IsA(array, Const) && !((Const *) array)->constisnull)
		values = elements_of((Const *) array, max_values, &all);

	/* A local time that the clocks skip counts as later than some after it. */
	if (values == NIL || (!all && list->time->type == TIMESTAMPTZOID && exprType(linitial(values)) == TIMESTAMPOID))
		return NULL;
	if (!all)
		return make_andclause(list_make2(ulid_compare_time(list->time, BTGreaterEqualStrategyNumber, linitial(values)),
										 ulid_compare_time(list->time, BTLessEqualStrategyNumber, lsecond(values))));

	/* A partition gets only its own values, but at least one. */
	span = ulid_span_of_table(root, list->time);
	foreach(cell, values)
	{
		if (ulid_may_lie_in(list, lfirst(cell), span) || (arms == NIL && lnext(values, cell) == NULL))
			arms = lappend(arms, ulid_compare_time(list->time, BTEqualStrategyNumber, lfirst(cell)));
	}
	return list_length(arms) > 1 ? make_orclause(arms) : linitial(arms);
}

static Node *
spell_out_lists(PlannerInfo *root, Node *clause, List *times, bool *changed)
{
	UlidComparison cmp;
	Expr	   *spelt;
	List	   *args = NIL;
	ListCell   *cell;

	if (IsA(clause, ScalarArrayOpExpr) && ulid_read_comparison(times, clause, &cmp) &&
		(spelt = spell_out(root, &cmp, MAX_ARMS_FOR_INDEX)) != NULL)
	{
		*changed = true;
		return (Node *) spelt;
	}
	if (!is_andclause(clause) && !is_orclause(clause))
		return clause;
	check_stack_depth();
	foreach(cell, ((BoolExpr *) clause)->args)
		args = lappend(args, spell_out_lists(root, lfirst(cell), times, changed));
	return (Node *) makeBoolExpr(((BoolExpr *) clause)->boolop, args, -1);
}

/* What an arm of an OR keeps the time below, or above; only a value that cannot fail */
static Expr *
limit_of_arm(List *time, Expr *arm, bool upper)
{
	ListCell   *cell;

	foreach(cell, make_ands_implicit(arm))
	{
		UlidComparison cmp;

		if (ulid_read_comparison(time, lfirst(cell), &cmp) && (IsA(cmp.value, Const) || IsA(cmp.value, Param)) &&
			exprType((Node *) cmp.value) == cmp.time->type &&
			(upper ? cmp.strategy <= BTEqualStrategyNumber : cmp.strategy >= BTEqualStrategyNumber))
			return cmp.value;
	}
	return NULL;
}

/*
 * Conditions on the times that an index can use where it cannot use the clause.
 * A bitmap scan needs lists as ORs.  An ordered scan needs a plain range, and
 * paging is often written as "time < t OR (time = t AND x < y)".
 */
List *
ulid_weaker_conditions(PlannerInfo *root, List *times, Expr *clause, bool spell_lists)
{
	List	   *result = NIL;
	bool		changed = false;
	Node	   *spelt = spell_lists || is_orclause(clause) ? spell_out_lists(root, (Node *) clause, times, &changed) : NULL;
	ListCell   *cell;

	if (changed)
		result = list_copy(make_ands_implicit(canonicalize_qual((Expr *) eval_const_expressions(NULL, spelt), false)));
	if (!is_orclause(clause) || list_length(((BoolExpr *) clause)->args) != 2)
		return result;
	foreach(cell, times)
	{
		List	   *time = list_make1(lfirst(cell));
		List	   *limits[2] = {NIL, NIL};
		bool		upper;

		for (int i = 0; i < 4; i++)
			limits[i % 2] = lappend(limits[i % 2], limit_of_arm(time, list_nth(((BoolExpr *) clause)->args, i / 2), i % 2));

		/* Arms with both ends are better searched one by one. */
		upper = !list_member_ptr(limits[1], NULL);
		if (upper == list_member_ptr(limits[0], NULL))
			result = lappend(result, ulid_compare_time(lfirst(cell), upper ? BTLessEqualStrategyNumber : BTGreaterEqualStrategyNumber,
													   extreme_of(limits[upper], upper)));
	}
	return result;
}

/*
 * A search for an arm of an OR works out the arm's values first.  That must not
 * happen to one that may fail, if a test of something else stands before it.
 */
bool
ulid_has_guarded_value(PlannerInfo *root, const RelOptInfo *rel, List *times, Expr *clause)
{
	bool		guarded = false;
	UlidComparison cmp;
	ListCell   *cell;

	foreach(cell, is_orclause(clause) || is_andclause(clause) ? ((BoolExpr *) clause)->args : NIL)
	{
		if (!ulid_read_comparison(times, lfirst(cell), &cmp))
		{
			if (ulid_has_guarded_value(root, rel, times, lfirst(cell)))
				return true;
			guarded = guarded || (is_andclause(clause) && !bms_overlap(rel->relids, pull_varnos(root, lfirst(cell))));
		}
		else if (guarded && !IsA(cmp.value, Const) && !IsA(cmp.value, Var) && !IsA(cmp.value, Param))
			return true;
	}
	return false;
}

static bool
is_known_before_scan(PlannerInfo *root, const RelOptInfo *rel, Node *value)
{
	return IsA(value, Const) ||
		!(bms_overlap(rel->relids, pull_varnos(root, value)) || contain_volatile_functions(value) || contain_subplans(value));
}

/* An AND list of conditions on the relation's ids, each of which is false for a NULL id */
List *
ulid_implied_bounds(PlannerInfo *root, RelOptInfo *rel, List *times, Expr *clause, bool fold)
{
	OpExpr	   *on_uuid = (OpExpr *) ulid_as_uuid_condition((Node *) clause);
	UlidComparison cmp;
	List	   *result = NIL;
	ListCell   *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (on_uuid != NULL)
		return bms_equal(pull_varnos(root, linitial(on_uuid->args)), rel->relids) &&
			is_known_before_scan(root, rel, lsecond(on_uuid->args)) ? list_make1(on_uuid) : NIL;

	if (ulid_read_comparison(times, (Node *) clause, &cmp))
	{
		if (!is_known_before_scan(root, rel, (Node *) cmp.value))
			return NIL;
		if (!cmp.is_list)
			return ulid_make_bounds(&cmp, ulid_relabel(cmp.time->id, cmp.time->id_type), fold);
		clause = spell_out(root, &cmp, MAX_ARMS_FOR_PRUNING);
		return clause ? ulid_implied_bounds(root, rel, times, clause, fold) : NIL;
	}

	if (!is_andclause(clause) && (!is_orclause(clause) || ulid_has_guarded_value(root, rel, times, clause)))
		return NIL;
	foreach(cell, ((BoolExpr *) clause)->args)
	{
		List	   *bounds = ulid_implied_bounds(root, rel, times, lfirst(cell), fold);

		if (is_andclause(clause))
			result = list_concat(result, bounds);
		else if (bounds == NIL)
			return NIL;
		else
			result = lappend(result, make_ands_explicit(bounds));
	}
	return is_andclause(clause) ? result : list_make1(make_orclause(result));
}
