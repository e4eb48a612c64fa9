/*
 * lists.c
 *	  Spell out a list of times as conditions that an index can search for.
 *
 * A btree can search for a list of values, but each time is a range of ids, and
 * it cannot search for a list of ranges.  So "time IN (a, b)" becomes "time = a
 * OR time = b", for which the server combines a bitmap scan of each range.  A
 * list that is too long for that becomes one range from its least value to its
 * greatest.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"

#include "milliseconds.h"
#include "planner/planner.h"

/*
 * How many milliseconds a local time or a day may lie from the ids that match
 * it.  A zone can be a week off UTC, and a day can be read in two zones.
 */
#define ZONE_SLACK	(INT64CONST(1000) * SECS_PER_DAY * 16)

/* Searching for so few values is cheap, however close together they lie. */
#define FEW_VALUES	8

/* The values of a constant list that a table can hold */
typedef struct OwnValues
{
	List	   *values;			/* Consts, up to one more than may be arms */
	Const		least;
	Const		greatest;
} OwnValues;

/* Narrows a span by one condition of a partition's constraint. */
static void
narrow_span(UlidSpan *span, const UlidTime *time, Node *condition)
{
	OpExpr	   *op = (OpExpr *) condition;
	StrategyNumber strategy;
	Var		   *column;
	Const	   *limit;
	UlidBoundary ms;

	if (!IsA(condition, OpExpr))
		return;
	strategy = ulid_strategy_among(ulid_operators_of(time->id_type), op->opno);
	if (strategy == InvalidStrategy)
		return;

	column = (Var *) ulid_unlabel(linitial(op->args));
	limit = (Const *) ulid_unlabel(lsecond(op->args));
	if (!IsA(column, Var) || column->varattno != time->id->varattno)
		return;
	if (!IsA(limit, Const) || limit->constisnull)
		return;

	ms = ulid_get_ms(DatumGetUlidP(limit->constvalue));
	if (strategy >= BTEqualStrategyNumber)
		span->start = ms;
	if (strategy <= BTEqualStrategyNumber)
		span->end = ms + 1;
}

/* Returns the ids that a time's table can hold: all, unless it is a partition. */
static UlidSpan
span_of_table(PlannerInfo *root, const UlidTime *time)
{
	Oid			relid = planner_rt_fetch(time->id->varno, root)->relid;
	List	   *constraint = make_ands_implicit(get_partition_qual_relid(relid));
	UlidSpan	span = {0, ULID_BOUNDARY_END};
	ListCell   *cell;

	foreach(cell, constraint)
		narrow_span(&span, time, lfirst(cell));
	return span;
}

/* Can a zone come between a value of this type and the ids that match it? */
static bool
needs_slack(Oid time_type, Oid value_type)
{
	if (time_type == INT8OID)
		return false;
	return time_type == DATEOID || value_type != time_type;
}

/* Returns a millisecond in the units that values of a type are stored in. */
static int64
in_units(Oid type, UlidBoundary ms)
{
	TimestampTz time = ULID_FIRST_TIME + ms * ULID_USECS_PER_MS;

	if (type == DATEOID)
		return time / USECS_PER_DAY;
	if (type == TIMESTAMPTZOID || type == TIMESTAMPOID)
		return time;
	return ms;
}

/* Every type that a time can be compared with is stored as an integer. */
static int64
number_in(const Const *value)
{
	Assert(!value->constisnull);
	if (value->constlen == sizeof(int64))
		return DatumGetInt64(value->constvalue);
	if (value->constlen == sizeof(int32))
		return DatumGetInt32(value->constvalue);

	Assert(value->constlen == sizeof(int16));
	return DatumGetInt16(value->constvalue);
}

/*
 * Picks from a constant list the values that its time's table can hold.  Without
 * that, each of a thousand partitions would plan a search for every value.
 */
static OwnValues
own_values(PlannerInfo *root, const UlidComparison *list, int max_arms)
{
	ArrayType  *array = DatumGetArrayTypeP(((Const *) list->value)->constvalue);
	ArrayIterator iterator = array_create_iterator(array, 0, NULL);
	Const	   *item = makeNullConst(ARR_ELEMTYPE(array), -1, InvalidOid);
	UlidSpan	span = span_of_table(root, list->time);
	OwnValues	own = {0};
	int64		start;
	int64		end;

	if (needs_slack(list->time->type, item->consttype))
	{
		span.start -= ZONE_SLACK;
		span.end += ZONE_SLACK;
	}
	start = in_units(item->consttype, span.start);
	end = in_units(item->consttype, span.end);

	while (array_iterate(iterator, &item->constvalue, &item->constisnull))
	{
		int64		number;

		CHECK_FOR_INTERRUPTS();
		if (item->constisnull)
			continue;
		number = number_in(item);
		if (number < start || number >= end)
			continue;

		if (own.values == NIL || number < number_in(&own.least))
			own.least = *item;
		if (own.values == NIL || number > number_in(&own.greatest))
			own.greatest = *item;
		if (list_length(own.values) <= max_arms)
			own.values = lappend(own.values, ULID_COPY(item));
	}
	return own;
}

/* Makes "time = a OR time = b ..." for one value or more. */
static Expr *
any_of(const UlidTime *time, List *values)
{
	List	   *arms = NIL;
	ListCell   *cell;

	foreach(cell, values)
		arms = lappend(arms, ulid_compare_time(time, BTEqualStrategyNumber, lfirst(cell)));

	if (list_length(arms) == 1)
		return linitial(arms);
	return make_orclause(arms);
}

/* Makes "time >= least AND time <= greatest", or NULL if that could miss a row. */
static Expr *
range_of(const UlidTime *time, Const *least, Const *greatest)
{
	Expr	   *lower;
	Expr	   *upper;

	/*
	 * Local times are not in the order of the instants that they name.  Where
	 * the clocks skip from 02:00 to 03:00, 02:30 is read as later than 03:15.
	 */
	if (time->type == TIMESTAMPTZOID && least->consttype == TIMESTAMPOID)
		return NULL;

	lower = ulid_compare_time(time, BTGreaterEqualStrategyNumber, (Expr *) least);
	upper = ulid_compare_time(time, BTLessEqualStrategyNumber, (Expr *) greatest);
	return make_andclause(list_make2(lower, upper));
}

static bool
is_constant_list(const UlidComparison *list)
{
	return IsA(list->value, Const) && !((Const *) list->value)->constisnull;
}

static Expr *
spell_out_constant(PlannerInfo *root, const UlidComparison *list, int max_arms)
{
	OwnValues	own = own_values(root, list, max_arms);

	/* A search for NULL finds nothing, and reads no page. */
	if (own.values == NIL)
	{
		Oid			type = get_element_type(exprType((Node *) list->value));

		return any_of(list->time, list_make1(makeNullConst(type, -1, InvalidOid)));
	}

	if (list_length(own.values) <= max_arms)
		return any_of(list->time, own.values);
	return range_of(list->time, ULID_COPY(&own.least), ULID_COPY(&own.greatest));
}

/*
 * Returns a condition without an array that is true wherever the list is, with
 * at most "max_arms" arms in its OR.  Returns NULL if there is none, as for an
 * array whose length is not known until the query runs.
 */
Expr *
ulid_spell_out(PlannerInfo *root, const UlidComparison *list, int max_arms)
{
	Assert(list->is_list);
	if (!ulid_can_bound(list))
		return NULL;

	if (is_constant_list(list))
		return spell_out_constant(root, list, max_arms);

	if (IsA(list->value, ArrayExpr))
	{
		ArrayExpr  *array = (ArrayExpr *) list->value;
		int			length = list_length(array->elements);

		if (!array->multidims && length > 0 && length <= max_arms)
			return any_of(list->time, array->elements);
	}
	return NULL;
}

/*
 * Returns the comparisons that keep a time within a list's extremes, or NIL if
 * they are of no use.  An ordered scan can start and stop there.  And where many
 * values lie close together, one scan of them all is cheaper than a search for each.
 */
List *
ulid_range_of_list(PlannerInfo *root, const UlidComparison *list)
{
	ArrayType  *array;

	Assert(list->is_list);
	if (!ulid_can_bound(list) || !is_constant_list(list))
		return NIL;

	array = DatumGetArrayTypeP(((Const *) list->value)->constvalue);
	if (root->query_pathkeys == NIL &&
		ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) <= FEW_VALUES)
		return NIL;

	/* With no arms allowed, a list can only be spelt out as a range. */
	return make_ands_implicit(spell_out_constant(root, list, 0));
}
