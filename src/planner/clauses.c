/*
 * clauses.c
 *	  Find the extension's functions and operators, and build conditions of them.
 *
 * A builder returns NULL if an object is missing, as under a catalog at 1.0 or
 * midway through pg_upgrade, and passes on a NULL operand.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "planner/planner.h"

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

Oid
ulid_find_operator(Oid left, StrategyNumber strategy, Oid right)
{
	return get_opfamily_member(lookup_type_cache(left, TYPECACHE_BTREE_OPFAMILY)->btree_opf,
							   left, right, (int16) strategy);
}

Expr *
ulid_make_comparison(Expr *left, StrategyNumber strategy, Expr *right)
{
	Oid			opno;
	Expr	   *clause;

	if (left == NULL || right == NULL)
		return NULL;
	opno = ulid_find_operator(exprType((Node *) left), strategy, exprType((Node *) right));
	if (!OidIsValid(opno))
		return NULL;
	clause = make_opclause(opno, BOOLOID, false, left, right, InvalidOid, InvalidOid);
	set_opfuncid((OpExpr *) clause);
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

/* One of the four inequalities with a time, as "id >= b" or "id < b" */
Expr *
ulid_make_time_limit(const UlidComparison *cmp, const UlidBoundaryFunction *function)
{
	StrategyNumber strategy = cmp->strategy < BTEqualStrategyNumber ?
	BTLessStrategyNumber : BTGreaterEqualStrategyNumber;
	bool		after = strategy != cmp->strategy;
	Const	   *constant = (Const *) cmp->time;
	FuncExpr   *call;

	/* Partial indexes and constraints can be proved from a plain id. */
	if (function->immutable && IsA(constant, Const) && !constant->constisnull)
	{
		Datum		boundary = DirectFunctionCall2(function->address, constant->constvalue, BoolGetDatum(after));
		Expr	   *limit = ulid_make_id_limit(exprType((Node *) cmp->id), &strategy, DatumGetInt64(boundary));

		return ulid_make_comparison(cmp->id, strategy, limit);
	}

	/*
	 * Under a catalog at 1.0, anyone could have created a function of this
	 * name.  It would then run with the rights of whoever compares.
	 */
	call = (FuncExpr *) ulid_make_call(cmp->schema, function->name,
									   list_make2(cmp->time, makeBoolConst(after, false)));
	if (call == NULL || ulid_function_address(call->funcid) != function->address)
		return NULL;
	call->location = cmp->role;
	return ulid_make_comparison(cmp->id, strategy, (Expr *) call);
}
