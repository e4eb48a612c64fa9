/*
 * clauses.c
 *	  Find the extension's functions and operators, and build and read conditions.
 *
 * A builder returns NULL if an object is missing, as under an older catalog or
 * midway through pg_upgrade, and passes on a NULL operand.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "planner/planner.h"

typedef struct Comparator
{
	Oid			left;
	Oid			right;
	Oid			opno;
	Oid			funcid;
} Comparator;

/* The last found for each strategy, between two types and within one */
static Comparator operators[BTMaxStrategyNumber + 1][2];

static bool
is_value(const Expr *expr)
{
	return IsA(expr, Const) && !((const Const *) expr)->constisnull;
}

/* Never through search_path, where a function of the same name could hide ours */
Expr *
ulid_make_call(Oid schema, const char *name, List *args)
{
	oidvector  *types = buildoidvector(NULL, list_length(args));
	Oid			funcid;

	for (int i = 0; i < list_length(args); i++)
		types->values[i] = exprType(list_nth(args, i));
	funcid = GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
							 PointerGetDatum(types), ObjectIdGetDatum(schema));
	if (!OidIsValid(funcid))
		return NULL;
	return (Expr *) makeFuncExpr(funcid, get_func_rettype(funcid), args,
								 InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
}

/*
 * Under an older catalog, anyone could have created a function of this name.  It
 * would then run with the rights of whoever runs the query.
 */
Expr *
ulid_make_own_call(Oid schema, const UlidFunction *function, List *args)
{
	FuncExpr   *call = (FuncExpr *) ulid_make_call(schema, function->name, args);

	return call != NULL && ulid_function_address(call->funcid) == function->address ? (Expr *) call : NULL;
}

/* In the default order of the type, or else InvalidStrategy */
StrategyNumber
ulid_strategy_of(Oid opno, Oid type)
{
	return (StrategyNumber) get_op_opfamily_strategy(opno, lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf);
}

static void
forget_operators(Datum arg, SysCacheIdentifier cache, uint32 hash)
{
	memset(operators, 0, sizeof(operators));
}

/* Its opno is InvalidOid if there is none. */
static Comparator
find_comparator(Oid left, StrategyNumber strategy, Oid right)
{
	static bool registered;
	Comparator *last = &operators[strategy][left == right];
	Comparator	found = {left, right, InvalidOid, InvalidOid};

	if (last->left == left && last->right == right)
		return *last;
	if (!registered)
		CacheRegisterSyscacheCallback(AMOPSTRATEGY, forget_operators, 0);
	registered = true;

	found.opno = get_opfamily_member(lookup_type_cache(left, TYPECACHE_BTREE_OPFAMILY)->btree_opf,
									 left, right, (int16) strategy);
	found.funcid = get_opcode(found.opno);
	return *last = found;
}

Oid
ulid_find_operator(Oid left, StrategyNumber strategy, Oid right)
{
	return find_comparator(left, strategy, right).opno;
}

Expr *
ulid_make_comparison(Expr *left, StrategyNumber strategy, Expr *right)
{
	Comparator	found;
	Expr	   *clause;

	if (left == NULL || right == NULL)
		return NULL;
	found = find_comparator(exprType((Node *) left), strategy, exprType((Node *) right));
	if (!OidIsValid(found.opno))
		return NULL;
	clause = make_opclause(found.opno, BOOLOID, false, left, right, InvalidOid, InvalidOid);
	((OpExpr *) clause)->opfuncid = found.funcid;
	return clause;
}

/* A boundary as a constant of the ulid type, for which *strategy may change */
Expr *
ulid_make_id_limit(Oid type, StrategyNumber *strategy, UlidBoundary boundary)
{
	Ulid	   *limit = palloc(sizeof(Ulid));

	*strategy = ulid_boundary_as_id(*strategy, boundary, limit);
	return (Expr *) makeConst(type, -1, InvalidOid, ULID_LEN, UlidPGetDatum(limit), false, false);
}

/*
 * One of the four inequalities with a time, as "id >= b" or "id < b".  The
 * function makes b from (time, after), or from (time, after, zone).
 */
Expr *
ulid_make_time_limit(const UlidComparison *cmp, const UlidFunction *function)
{
	StrategyNumber strategy = cmp->strategy < BTEqualStrategyNumber ?
	BTLessStrategyNumber : BTGreaterEqualStrategyNumber;
	bool		after = strategy != cmp->strategy;
	List	   *args;

	/* Partial indexes and constraints can be proved from a plain id. */
	if (function->immutable && is_value(cmp->time) && (cmp->zone == NULL || is_value(cmp->zone)))
	{
		Datum		boundary = DirectFunctionCall3(function->address, ((Const *) cmp->time)->constvalue, BoolGetDatum(after),
												   cmp->zone ? ((Const *) cmp->zone)->constvalue : 0);
		Expr	   *limit = ulid_make_id_limit(exprType((Node *) cmp->id), &strategy, DatumGetInt64(boundary));

		return ulid_make_comparison(cmp->id, strategy, limit);
	}

	args = list_make2(cmp->time, makeBoolConst(after, false));
	if (cmp->zone != NULL)
		args = lappend(args, cmp->zone);
	return ulid_make_comparison(cmp->id, strategy, ulid_make_own_call(cmp->schema, function, args));
}

/* As ulid or as uuid.  A foreign server must be told of a change between those. */
Expr *
ulid_relabel(Node *node, Oid type)
{
	Oid			own;

	while (IsA(node, RelabelType))
		node = (Node *) ((RelabelType *) node)->arg;
	own = exprType(node);
	return (Expr *) applyRelabelType(copyObject(node), type, -1, InvalidOid,
									 own != type && getBaseType(own) != type ? COERCE_EXPLICIT_CAST : COERCE_IMPLICIT_CAST,
									 -1, true);
}

/* The function is that of an operator. */
bool
ulid_read_operands(Oid funcid, List *args, UlidBound *bound)
{
	static const PGFunction with_id[] = {NULL, ulid_lt, ulid_le, NULL, ulid_ge, ulid_gt};
	static const PGFunction with_boundary[] = {NULL, ulid_lt_boundary, ulid_le_boundary, NULL, ulid_ge_boundary, ulid_gt_boundary};
	PGFunction	function = funcid >= FirstNormalObjectId ? ulid_function_address(funcid) : NULL;

	for (StrategyNumber strategy = 1; function != NULL && strategy <= BTMaxStrategyNumber; strategy++)
	{
		bool		on_left;

		if (function != with_id[strategy] && function != with_boundary[strategy])
			continue;
		bound->limit_is_boundary = function == with_boundary[strategy];
		on_left = bound->limit_is_boundary || contain_var_clause(linitial(args));
		bound->column = list_nth(args, on_left ? 0 : 1);
		bound->limit = list_nth(args, on_left ? 1 : 0);
		bound->strategy = on_left ? strategy : BTCommuteStrategyNumber(strategy);
		return true;
	}
	return false;
}

bool
ulid_read_bound(Node *clause, UlidBound *bound)
{
	OpExpr	   *op = (OpExpr *) ulid_bare_clause(clause);

	if (!is_opclause(op) || op->opno < FirstNormalObjectId)
		return false;
	set_opfuncid(op);
	return ulid_read_operands(op->opfuncid, op->args, bound);
}

/* The call in a bound that ulid_make_time_limit() could have made, or NULL */
FuncExpr *
ulid_boundary_call(const UlidBound *bound, bool *after)
{
	FuncExpr   *call = (FuncExpr *) bound->limit;
	PGFunction	function;

	if (!bound->limit_is_boundary || !IsA(call, FuncExpr) ||
		(bound->strategy != BTLessStrategyNumber && bound->strategy != BTGreaterEqualStrategyNumber))
		return NULL;
	function = ulid_function_address(call->funcid);
	if ((function != ulid_boundary_of_timestamptz && function != ulid_boundary_of_timestamp &&
		 function != ulid_boundary_of_date && function != ulid_boundary_of_utc_date &&
		 function != ulid_boundary_of_epoch_ms && function != ulid_boundary_of_day &&
		 function != ulid_boundary_of_day_in) || !is_value(lsecond(call->args)))
		return NULL;
	*after = DatumGetBool(lsecond_node(Const, call->args)->constvalue);
	return call;
}
