/*
 * bounds.c
 *	  What one comparison of a time says about its id.
 *
 *		time >= t		id >= ulid_boundary(t, false)
 *		time > t		id >= ulid_boundary(t, true)
 *		time < t		id < ulid_boundary(t, false)
 *		time <= t		id < ulid_boundary(t, true)
 *		time = t		the first and the last
 *
 * So a lower bound is always >=, and an upper bound is always <.  They are
 * exact, except for a day, whose bounds can take in a little more.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "planner/planner.h"

/* How a boundary is made from a value that a time is compared with */
typedef struct Form
{
	Oid			time_type;
	Oid			value_type;
	UlidFunction function;		/* for a plan to call */
	bool		immutable;		/* the session's zone plays no part */
	PGFunction	address;		/* of the same function, except for a day */
} Form;

/*
 * id::timestamp against a timestamptz is missing on purpose.  The server reads
 * the id's UTC time in the session's zone, where it does not always rise.
 */
static const Form forms[] = {
	{TIMESTAMPTZOID, TIMESTAMPTZOID, ULID_OF_TIMESTAMPTZ, true, ulid_boundary_of_timestamptz},
	{TIMESTAMPTZOID, TIMESTAMPOID, ULID_OF_TIMESTAMP, false, ulid_boundary_of_timestamp},
	{TIMESTAMPTZOID, DATEOID, ULID_OF_DATE, false, ulid_boundary_of_date},
	{TIMESTAMPOID, TIMESTAMPOID, ULID_OF_UTC_TIMESTAMP, true, ulid_boundary_of_timestamptz},
	{TIMESTAMPOID, DATEOID, ULID_OF_UTC_DATE, true, ulid_boundary_of_utc_date},
	{INT8OID, INT8OID, ULID_OF_EPOCH_MS, true, ulid_boundary_of_epoch_ms},
	{INT8OID, INT4OID, ULID_OF_EPOCH_MS, true, ulid_boundary_of_epoch_ms},
	{INT8OID, INT2OID, ULID_OF_EPOCH_MS, true, ulid_boundary_of_epoch_ms},
	{DATEOID, DATEOID, ULID_DAY_LIMIT, true, NULL},
	{DATEOID, TIMESTAMPOID, ULID_DAY_LIMIT, true, NULL},
	{DATEOID, TIMESTAMPTZOID, ULID_DAY_LIMIT, false, NULL}
};

/* Returns the form for a comparison's two types, or NULL if there is none. */
static const Form *
form_of(const UlidComparison *cmp)
{
	Oid			value_type = exprType((Node *) cmp->value);

	if (cmp->is_list)
		value_type = get_element_type(value_type);

	for (size_t i = 0; i < lengthof(forms); i++)
	{
		const Form *form = &forms[i];

		if (form->time_type == cmp->time->type && form->value_type == value_type)
			return form;
	}
	return NULL;
}

/* Can the comparison's value, or each value of its list, bound an id? */
bool
ulid_can_bound(const UlidComparison *cmp)
{
	return form_of(cmp) != NULL;
}

/* Does the comparison limit its time from above, or else from below? */
bool
ulid_has_bound(const UlidComparison *cmp, bool upper)
{
	if (upper)
		return cmp->strategy <= BTEqualStrategyNumber;
	return cmp->strategy >= BTEqualStrategyNumber;
}

/* Does this bound lie after the ids that equal the value, or before them? */
static bool
lies_after(const UlidComparison *cmp, bool upper)
{
	if (upper)
		return cmp->strategy != BTLessStrategyNumber;
	return cmp->strategy == BTGreaterStrategyNumber;
}

static StrategyNumber
strategy_of_bound(bool upper)
{
	if (upper)
		return BTLessStrategyNumber;
	return BTGreaterEqualStrategyNumber;
}

static bool
is_value(const Expr *expr)
{
	return IsA(expr, Const) && !((const Const *) expr)->constisnull;
}

/* Only a zone's full name, which has a slash, means the same in every session. */
static bool
is_fixed_zone(const Expr *zone)
{
	char	   *name;

	if (!is_value(zone))
		return false;
	name = TextDatumGetCString(((const Const *) zone)->constvalue);
	return strchr(name, '/') != NULL;
}

/* Would the comparison's boundaries be the same in every run of a plan? */
static bool
is_constant(const UlidComparison *cmp, const Form *form)
{
	if (!form->immutable || !is_value(cmp->value))
		return false;
	return cmp->time->zone == NULL || is_fixed_zone(cmp->time->zone);
}

/*
 * Works out the upper or the lower boundary of a comparison for one value.  The
 * session's zone stands in for a day's zone that is not a constant.
 */
static UlidBoundary
compute_boundary(const UlidComparison *cmp, const Form *form, Datum value,
				 bool upper)
{
	bool		after = lies_after(cmp, upper);
	Datum		boundary;

	if (form->function == ULID_DAY_LIMIT)
	{
		Datum		zone = 0;

		if (is_value(cmp->time->zone))
			zone = ((Const *) cmp->time->zone)->constvalue;
		return ulid_limit_of_days(form->value_type, value, after, upper, zone);
	}

	if (form->value_type == INT4OID)
		value = Int64GetDatum(DatumGetInt32(value));
	else if (form->value_type == INT2OID)
		value = Int64GetDatum(DatumGetInt16(value));

	boundary = DirectFunctionCall2(form->address, value, BoolGetDatum(after));
	return DatumGetInt64(boundary);
}

static Expr *
cast_to_bigint(Expr *value, Oid cast)
{
	return (Expr *) makeFuncExpr(cast, INT8OID, list_make1(value), InvalidOid,
								 InvalidOid, COERCE_EXPLICIT_CAST);
}

/* Makes the call that does what compute_boundary() does, as the query runs. */
static Expr *
make_boundary(const UlidComparison *cmp, const Form *form, bool upper)
{
	Expr	   *value = cmp->value;
	List	   *args;

	if (form->value_type == INT4OID)
		value = cast_to_bigint(value, F_INT8_INT4);
	else if (form->value_type == INT2OID)
		value = cast_to_bigint(value, F_INT8_INT2);

	args = list_make2(value, makeBoolConst(lies_after(cmp, upper), false));
	if (form->function == ULID_DAY_LIMIT)
	{
		args = lappend(args, makeBoolConst(upper, false));
		args = lappend(args, cmp->time->zone);
	}
	return ulid_make_call(form->function, ulid_objects.boundary, args);
}

/* Makes "time STRATEGY value" with the server's operator for the two types. */
Expr *
ulid_compare_time(const UlidTime *time, StrategyNumber strategy, Expr *value)
{
	Oid			opno = get_opfamily_member(ulid_order_of(time->type), time->type,
										   exprType((Node *) value), (int16) strategy);

	Assert(OidIsValid(opno));
	return ulid_make_operator(opno, time->expr, value);
}

/*
 * Makes "id STRATEGY boundary" for a boundary that is known, with a plain id in
 * its place.  From that the server can prove a partial index's predicate or
 * refute a CHECK, as it could not from a value of another type.
 */
Expr *
ulid_compare_id(Expr *id, StrategyNumber strategy, UlidBoundary boundary)
{
	Oid			type = exprType((Node *) id);
	Ulid	   *limit = palloc(sizeof(Ulid));
	Const	   *constant;

	strategy = ulid_boundary_as_id(strategy, boundary, limit);
	constant = makeConst(type, -1, InvalidOid, ULID_LEN, UlidPGetDatum(limit),
						 false, false);
	return ulid_make_operator(ulid_operators_of(type)[strategy], id, constant);
}

/*
 * Makes "id < boundary" or "id >= boundary" for a boundary that is worked out as
 * the query runs.
 *
 * A uuid has no operators with a boundary, so it is compared with a uuid.  No
 * uuid lies above the last millisecond, so there the upper bound is <= the last
 * uuid that comes before the boundary.
 */
static Expr *
compare_with_boundary(Expr *id, bool upper, Expr *boundary)
{
	StrategyNumber strategy = strategy_of_bound(upper);
	Expr	   *limit;

	if (exprType((Node *) id) != UUIDOID)
		return ulid_make_operator(ulid_objects.with_boundary[strategy], id, boundary);

	if (upper)
		strategy = BTLessEqualStrategyNumber;
	limit = ulid_make_call(ULID_AS_UUID, UUIDOID,
						   list_make2(boundary, makeBoolConst(upper, false)));
	return ulid_make_operator(ulid_objects.with_uuid[strategy], id, limit);
}

static Expr *
make_bound(const UlidComparison *cmp, const Form *form, Expr *id, bool upper,
		   bool fold)
{
	if (fold && is_constant(cmp, form))
	{
		Datum		value = ((Const *) cmp->value)->constvalue;
		UlidBoundary boundary = compute_boundary(cmp, form, value, upper);

		return ulid_compare_id(id, strategy_of_bound(upper), boundary);
	}
	return compare_with_boundary(id, upper, make_boundary(cmp, form, upper));
}

/*
 * Returns the conditions on "id" that follow from a comparison of its time, the
 * lower bound first.  There are none for a list, or for a value of a type that
 * has no form.  With "fold", a boundary that can be worked out now is.
 */
List *
ulid_make_bounds(const UlidComparison *cmp, Expr *id, bool fold)
{
	const Form *form = form_of(cmp);
	List	   *bounds = NIL;

	Assert(cmp->strategy != InvalidStrategy);
	if (cmp->is_list || form == NULL)
		return NIL;

	if (ulid_has_bound(cmp, false))
		bounds = lappend(bounds, make_bound(cmp, form, id, false, fold));
	if (ulid_has_bound(cmp, true))
		bounds = lappend(bounds, make_bound(cmp, form, id, true, fold));
	return bounds;
}

/*
 * Sets *boundary to what a comparison's upper or lower boundary would be if the
 * query ran now.  Returns false if it has none, or if that cannot be told yet.
 */
bool
ulid_estimate_bound(PlannerInfo *root, const UlidComparison *cmp, bool upper,
					UlidBoundary *boundary)
{
	const Form *form = form_of(cmp);
	Expr	   *value = cmp->value;

	if (cmp->is_list || form == NULL || !ulid_has_bound(cmp, upper))
		return false;

	if (!IsA(value, Const))
		value = (Expr *) estimate_expression_value(root, (Node *) value);
	if (!is_value(value))
		return false;

	*boundary = compute_boundary(cmp, form, ((Const *) value)->constvalue, upper);
	return true;
}

/* Is this a uuid column that is cast to ulid? */
static bool
is_uuid_column(Node *operand)
{
	Node	   *column = ulid_unlabel(operand);

	return column != operand && IsA(column, Var) &&
		getBaseType(exprType(column)) == UUIDOID;
}

static Expr *
compare_as_uuids(Node *column, StrategyNumber strategy, Node *value)
{
	return ulid_make_operator(ulid_objects.with_uuid[strategy],
							  ulid_relabel(column, UUIDOID),
							  ulid_relabel(value, UUIDOID));
}

/*
 * Restates a comparison of uuid_column::ulid with an id or a boundary, using
 * uuid's own operator, which the column's indexes and partitions know.  The
 * column comes first in the result.  Returns NULL for any other clause.
 */
Expr *
ulid_as_uuid_condition(Node *clause)
{
	OpExpr	   *op = (OpExpr *) clause;
	StrategyNumber strategy;
	Node	   *left;
	Node	   *right;

	if (!IsA(clause, OpExpr) || list_length(op->args) != 2)
		return NULL;
	left = linitial(op->args);
	right = lsecond(op->args);

	strategy = ulid_strategy_among(ulid_objects.with_boundary, op->opno);
	if (strategy == BTLessStrategyNumber || strategy == BTGreaterEqualStrategyNumber)
	{
		if (!is_uuid_column(left))
			return NULL;
		return compare_with_boundary(ulid_relabel(left, UUIDOID),
									 strategy == BTLessStrategyNumber,
									 (Expr *) right);
	}

	strategy = ulid_strategy_among(ulid_objects.with_ulid, op->opno);
	if (strategy == InvalidStrategy)
		return NULL;
	if (is_uuid_column(left))
		return compare_as_uuids(left, strategy, right);
	if (is_uuid_column(right))
		return compare_as_uuids(right, BTCommuteStrategyNumber(strategy), left);
	return NULL;
}
