/*
 * forms.c
 *	  What one condition on a time says about its id.
 *
 *		time >= t				id >= ulid_boundary(t, false)
 *		time = t				that AND id < ulid_boundary(t, true)
 *		time IS NULL			id IS NULL
 *		time IN (t, u)			the OR of two equalities, and the range around them
 *		(time, x) < (t, y)		what time <= t says
 *		time::date = d			from the earliest start of that day to its latest end
 *
 * The first three say all that the condition does.  A result is only good as a
 * condition: it may be false where the original is NULL.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "planner/conditions/conditions.h"
#include "time/milliseconds.h"

/*
 * id::timestamp against a timestamptz is missing on purpose.  The server reads
 * the id's UTC time in the session's zone, where it does not always rise.
 */
static const struct
{
	Oid			time_type;
	Oid			value_type;
	UlidFunction function;
}			boundaries[] = {

	{TIMESTAMPTZOID, TIMESTAMPTZOID, {"ulid_boundary", ulid_boundary_of_timestamptz, true}},
	{TIMESTAMPTZOID, TIMESTAMPOID, {"ulid_boundary", ulid_boundary_of_timestamp, false}},
	{TIMESTAMPTZOID, DATEOID, {"ulid_boundary", ulid_boundary_of_date, false}},
	{TIMESTAMPOID, TIMESTAMPOID, {"ulid_boundary_utc", ulid_boundary_of_timestamptz, true}},
	{TIMESTAMPOID, DATEOID, {"ulid_boundary_utc", ulid_boundary_of_utc_date, true}},
	{INT8OID, INT8OID, {"ulid_boundary", ulid_boundary_of_epoch_ms, true}}
};

static const UlidFunction day_in_session = {"ulid_day_boundary", ulid_boundary_of_day, false};
static const UlidFunction day_in_zone = {"ulid_day_boundary", ulid_boundary_of_day_in, true};

/* The side of a comparison that has the id in it */
typedef struct Subject
{
	UlidTime	time;
	bool		is_day;			/* the date of that time */
	Expr	   *zone;			/* of the day, or NULL for the session's */
} Subject;

static const UlidFunction *
boundary_function(Oid time_type, Oid value_type)
{
	for (size_t i = 0; i < lengthof(boundaries); i++)
	{
		if (boundaries[i].time_type == time_type && boundaries[i].value_type == value_type)
			return &boundaries[i].function;
	}
	return NULL;
}

/* Safe to repeat, and something that an index of this relation could search for */
bool
ulid_is_searchable(const UlidPlace *place, Node *value)
{
	return IsA(value, Const) ||
		!(bms_is_member((int) place->rel->relid, pull_varnos(place->root, value)) ||
		  contain_volatile_functions(value) || contain_subplans(value));
}

static bool
is_call_of(const Node *node, Oid funcid)
{
	return IsA(node, FuncExpr) && ((const FuncExpr *) node)->funcid == funcid;
}

static bool
read_subject(const UlidPlace *place, Node *node, Subject *subject)
{
	if (IsA(node, Const))
		return false;
	subject->is_day = is_call_of(node, F_DATE_TIMESTAMPTZ) || is_call_of(node, F_DATE_TIMESTAMP);
	subject->zone = NULL;
	if (subject->is_day)
		node = linitial(((FuncExpr *) node)->args);
	if (subject->is_day && is_call_of(node, F_TIMEZONE_TEXT_TIMESTAMPTZ))
	{
		subject->zone = linitial(((FuncExpr *) node)->args);
		node = lsecond(((FuncExpr *) node)->args);
	}

	if (!ulid_time_of(place->root, place->rel, node, &subject->time))
		return false;
	if (subject->is_day && subject->time.type == TIMESTAMPOID)
		subject->zone = (Expr *) makeConst(TEXTOID, -1, get_typcollation(TEXTOID), -1, CStringGetTextDatum("UTC"), false, false);
	return subject->zone == NULL || ulid_is_searchable(place, (Node *) subject->zone);
}

static StrategyNumber
strategy_on(const Subject *subject, Oid opno)
{
	return ulid_strategy_of(opno, subject->is_day ? DATEOID : subject->time.type);
}

static Expr *
widen_integer(Expr *value)
{
	Oid			type = exprType((Node *) value);
	FuncExpr   *call;

	if (type != INT2OID && type != INT4OID)
		return value;
	call = makeFuncExpr(type == INT2OID ? F_INT8_INT2 : F_INT8_INT4, INT8OID, list_make1(value),
						InvalidOid, InvalidOid, COERCE_EXPLICIT_CAST);
	return (Expr *) (IsA(value, Const) ? eval_const_expressions(NULL, (Node *) call) : (Node *) call);
}

/*
 * The day after or before.  That would fail at the ends of the dates, so one
 * that lies beyond every id is first brought closer.
 */
static Expr *
next_day(Expr *day, bool later)
{
	DateADT		end = date2j(later ? 20000 : 1, 1, 1) - POSTGRES_EPOCH_JDATE;
	MinMaxExpr *clamped = makeNode(MinMaxExpr);
	Node	   *result;

	clamped->minmaxtype = DATEOID;
	clamped->op = later ? IS_LEAST : IS_GREATEST;
	clamped->args = list_make2(day, makeConst(DATEOID, -1, InvalidOid, sizeof(DateADT), DateADTGetDatum(end), false, true));
	clamped->location = -1;
	result = (Node *) makeFuncExpr(later ? F_DATE_PLI : F_DATE_MII, DATEOID,
								   list_make2(clamped, makeConst(INT4OID, -1, InvalidOid, sizeof(int32), Int32GetDatum(1), false, true)),
								   InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
	return (Expr *) (IsA(day, Const) ? eval_const_expressions(NULL, result) : result);
}

static Expr *
make_bound(const Subject *subject, StrategyNumber strategy, Expr *value)
{
	UlidComparison cmp = {
		.id = ulid_relabel((Node *) subject->time.id, subject->time.ulid),
		.time = widen_integer(copyObject(value)),
		.zone = copyObject(subject->zone),
		.strategy = strategy,
		.schema = subject->time.schema
	};
	Oid			type = exprType((Node *) cmp.time);
	const UlidFunction *function = !subject->is_day ? boundary_function(subject->time.type, type) :
	type != DATEOID ? NULL : cmp.zone ? &day_in_zone : &day_in_session;

	if (function == NULL)
		return NULL;

	/*
	 * The ranges of two days overlap where the offset changes.  So "before d"
	 * must run to the latest end of the day before, not to d's earliest
	 * start.
	 */
	if (subject->is_day && (strategy == BTLessStrategyNumber || strategy == BTGreaterStrategyNumber))
	{
		cmp.time = next_day(cmp.time, strategy == BTGreaterStrategyNumber);
		cmp.strategy = strategy == BTGreaterStrategyNumber ? BTGreaterEqualStrategyNumber : BTLessEqualStrategyNumber;
	}
	return ulid_make_time_limit(&cmp, function);
}

static List *
make_bounds(const UlidPlace *place, const Subject *subject, StrategyNumber strategy, Expr *value)
{
	List	   *bounds;

	if (strategy == InvalidStrategy || !ulid_is_searchable(place, (Node *) value))
		return NIL;

	/*
	 * A semijoin's inner side could no longer be made unique.  And the server
	 * takes any range of uuids in a join for a ninth of the table.
	 */
	if (strategy == BTEqualStrategyNumber && contain_var_clause((Node *) value) &&
		(place->in_semijoin || (!subject->is_day && getBaseType(subject->time.id->vartype) == UUIDOID)))
		return NIL;

	bounds = strategy != BTEqualStrategyNumber ? list_make1(make_bound(subject, strategy, value)) :
		list_make2(make_bound(subject, BTGreaterEqualStrategyNumber, value),
				   make_bound(subject, BTLessEqualStrategyNumber, value));
	return list_member_ptr(bounds, NULL) ? NIL : ulid_with_twins(place, bounds);
}

/* Reads "left OP right" with the subject on either side, and returns the other. */
static Expr *
read_sides(const UlidPlace *place, Oid opno, Node *left, Node *right, Subject *subject, StrategyNumber *strategy)
{
	bool		on_left = read_subject(place, left, subject);

	if (!on_left && !read_subject(place, right, subject))
		return NULL;
	*strategy = strategy_on(subject, opno);
	if (!on_left && *strategy != InvalidStrategy)
		*strategy = BTCommuteStrategyNumber(*strategy);
	return (Expr *) (on_left ? right : left);
}

static List *
from_comparison(const UlidPlace *place, OpExpr *op, bool *replaces)
{
	Subject		subject;
	StrategyNumber strategy;
	Expr	   *value = read_sides(place, op->opno, linitial(op->args), lsecond(op->args), &subject, &strategy);

	if (value == NULL)
		return NIL;

	/*
	 * A join needs the original for hashing and for the other side's index.
	 * An equality with a constant may reach that other side.
	 */
	*replaces = !subject.is_day && !contain_var_clause((Node *) value) &&
		(strategy != BTEqualStrategyNumber || place->in_or);
	return make_bounds(place, &subject, strategy, value);
}

static List *
from_rows(const UlidPlace *place, RowCompareExpr *rows)
{
	Subject		subject;
	StrategyNumber strategy;
	Expr	   *value = read_sides(place, linitial_oid(rows->opnos), linitial(rows->largs), linitial(rows->rargs),
								   &subject, &strategy);

	if (value == NULL || strategy == InvalidStrategy)
		return NIL;
	return make_bounds(place, &subject,
					   strategy < BTEqualStrategyNumber ? BTLessEqualStrategyNumber : BTGreaterEqualStrategyNumber, value);
}

/* Those of a list that is written out.  An array from a parameter has none yet. */
static List *
elements_of(Node *array)
{
	List	   *elements = NIL;
	ArrayType  *values;
	ArrayMetaState type;
	ArrayIterator iterator;
	Datum		value;
	bool		isnull;

	if (IsA(array, ArrayExpr) && !((ArrayExpr *) array)->multidims)
		return ((ArrayExpr *) array)->elements;
	if (!IsA(array, Const) || ((Const *) array)->constisnull)
		return NIL;

	values = DatumGetArrayTypeP(((Const *) array)->constvalue);
	type.element_type = ARR_ELEMTYPE(values);
	get_typlenbyvalalign(type.element_type, &type.typlen, &type.typbyval, &type.typalign);
	iterator = array_create_iterator(values, 0, &type);
	while (array_iterate(iterator, &value, &isnull))
	{
		if (!isnull)
			elements = lappend(elements, makeConst(type.element_type, -1, InvalidOid, type.typlen, value, false, type.typbyval));
	}
	return elements;
}

static List *
from_list(const UlidPlace *place, ScalarArrayOpExpr *in)
{
	Subject		subject;
	List	   *arms = NIL;
	BoolExpr   *or;
	ListCell   *cell;

	if (!in->useOr || !read_subject(place, linitial(in->args), &subject) ||
		strategy_on(&subject, in->opno) != BTEqualStrategyNumber || contain_var_clause(lsecond(in->args)))
		return NIL;
	foreach(cell, elements_of(lsecond(in->args)))
	{
		List	   *bounds = make_bounds(place, &subject, BTEqualStrategyNumber, lfirst(cell));

		if (bounds == NIL)
			return NIL;
		arms = lappend(arms, make_andclause(bounds));
	}
	if (list_length(arms) < 2)
		return arms == NIL ? NIL : linitial_node(BoolExpr, arms)->args;

	/* Times that lie close together are best read as one range. */
	or = (BoolExpr *) make_orclause(arms);
	return lappend(ulid_hull(place, or), or);
}

static List *
from_null_test(const UlidPlace *place, NullTest *test, bool *replaces)
{
	UlidTime	time;

	/*
	 * Some minor releases, such as 15.18, wrongly prune the default partition
	 * by IS NOT NULL in an OR.  So the partitions get it one by one.
	 */
	if (place->rel->part_scheme != NULL || !ulid_time_of(place->root, place->rel, (Node *) test->arg, &time))
		return NIL;
	test = copyObject(test);
	test->arg = (Expr *) copyObject(time.id);
	*replaces = true;
	return list_make1(test);
}

/*
 * The conditions on an id that the clause implies, or NIL.  *replaces tells
 * whether the clause is needless beside them.
 */
List *
ulid_derive(const UlidPlace *place, Node *clause, bool *replaces)
{
	*replaces = false;
	if (is_opclause(clause) && list_length(((OpExpr *) clause)->args) == 2)
		return from_comparison(place, (OpExpr *) clause, replaces);
	if (IsA(clause, RowCompareExpr))
		return from_rows(place, (RowCompareExpr *) clause);
	if (IsA(clause, ScalarArrayOpExpr))
		return from_list(place, (ScalarArrayOpExpr *) clause);
	if (IsA(clause, NullTest))
		return from_null_test(place, (NullTest *) clause, replaces);
	return NIL;
}

/* The way back: the comparison of a time that says just what a bound does, or NULL */
Expr *
ulid_bound_as_time(const UlidBound *bound, const UlidTime *time)
{
	bool		upper = ulid_bound_is_upper(bound);
	Const	   *constant = (Const *) bound->limit;
	bool		after;
	FuncExpr   *call = ulid_boundary_call(bound, &after);
	Expr	   *value;

	if (call != NULL)
	{
		const UlidFunction *function = boundary_function(time->type, exprType(linitial(call->args)));

		if (function == NULL || function->address != ulid_function_address(call->funcid))
			return NULL;
		value = linitial(call->args);
	}
	else if (!bound->limit_is_boundary && IsA(constant, Const) && !constant->constisnull)
	{
		const Ulid *id = DatumGetUlidP(constant->constvalue);
		Ulid		edge;

		after = bound->strategy == BTLessEqualStrategyNumber || bound->strategy == BTGreaterStrategyNumber;
		(after ? ulid_set_last_of : ulid_set_first_of) (&edge, ulid_get_ms(id));
		if (ulid_compare(id, &edge) != 0)
			return NULL;
		value = (Expr *) makeConst(time->type, -1, InvalidOid, sizeof(int64),
								   Int64GetDatum(time->type == INT8OID ? ulid_get_ms(id) : ulid_get_time(id)),
								   false, FLOAT8PASSBYVAL);
	}
	else
		return NULL;

	return ulid_make_comparison(ulid_relabel(time->expr, time->type),
								upper ? (after ? BTLessEqualStrategyNumber : BTLessStrategyNumber) :
								(after ? BTGreaterStrategyNumber : BTGreaterEqualStrategyNumber), value);
}
