/*
 * expressions.c
 *	  Make and read the few kinds of expression that all the planner code uses.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"

#include "planner/planner.h"

/* A timestamp with this many digits after the point holds any id's time. */
#define MILLISECOND_DIGITS 3

/* Makes a call of one of the extension's functions, which returns "type". */
Expr *
ulid_make_call(UlidFunction function, Oid type, List *args)
{
	return (Expr *) makeFuncExpr(ulid_objects.functions[function], type, args,
								 InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
}

/*
 * Makes a comparison.  The server fills in an operator's function when it needs
 * it, but TimescaleDB calls that without a check, so it is filled in here.
 */
Expr *
ulid_make_operator(Oid opno, void *left, void *right)
{
	Expr	   *result = make_opclause(opno, BOOLOID, false, left, right,
									   InvalidOid, InvalidOid);

	set_opfuncid((OpExpr *) result);
	return result;
}

bool
ulid_is_call_of(const Node *node, Oid funcid)
{
	return IsA(node, FuncExpr) && ((const FuncExpr *) node)->funcid == funcid;
}

/* Returns what is under any casts that leave the bytes as they are. */
Node *
ulid_unlabel(void *node)
{
	while (IsA(node, RelabelType))
		node = ((RelabelType *) node)->arg;
	return node;
}

/* Returns the expression as another type that has the same bytes. */
Expr *
ulid_relabel(void *node, Oid type)
{
	return (Expr *) applyRelabelType(ulid_unlabel(node), type, -1, InvalidOid,
									 COERCE_EXPLICIT_CAST, -1, false);
}

/* Is this a cast to a precision that rounds no id's time? */
static bool
is_harmless_precision(const Node *node)
{
	const Const *digits;

	if (!ulid_is_call_of(node, F_TIMESTAMP_TIMESTAMP_INT4) &&
		!ulid_is_call_of(node, F_TIMESTAMPTZ_TIMESTAMPTZ_INT4))
		return false;

	digits = lsecond(((const FuncExpr *) node)->args);
	if (!IsA(digits, Const) || digits->constisnull)
		return false;
	return DatumGetInt32(digits->constvalue) >= MILLISECOND_DIGITS;
}

/*
 * Returns what is under any casts that leave an id's time as it is, such as
 * that to timestamptz(3).
 *
 * A cast to a domain that has a constraint is not one of them.  Its check can
 * fail or call any function, so it has to run where the server puts it.  The
 * server turns a cast to any other domain into a label.
 */
Node *
ulid_strip_precision(Node *node)
{
	node = ulid_unlabel(node);
	while (is_harmless_precision(node))
		node = ulid_unlabel(linitial(((FuncExpr *) node)->args));
	return node;
}

static bool
is_cast_to_time(Oid funcid)
{
	const Oid  *functions = ulid_objects.functions;

	return funcid == functions[ULID_TO_TIMESTAMPTZ] ||
		funcid == functions[ULID_TO_TIMESTAMP] ||
		funcid == functions[ULID_TO_EPOCH_MS] ||
		funcid == functions[ULID_LOWER_TO_TIMESTAMPTZ] ||
		funcid == functions[ULID_LOWER_TO_TIMESTAMP];
}

/*
 * If the node is id::timestamptz, id::timestamp or ulid_epoch_ms(id) for some
 * column, returns that column and sets *type to the type of the time.
 * Otherwise returns NULL.
 */
Var *
ulid_read_cast(Node *node, Oid *type)
{
	FuncExpr   *call = (FuncExpr *) node;
	Node	   *id;

	if (!IsA(node, FuncExpr) || !is_cast_to_time(call->funcid))
		return NULL;

	id = ulid_unlabel(linitial(call->args));
	if (!IsA(id, Var))
		return NULL;

	*type = call->funcresulttype;
	return (Var *) id;
}
