/*
 * rewrite.c
 *	  Rewrite a comparison with a time as comparisons between ids.
 *
 * Indexes, partition pruning and foreign servers then need to know nothing
 * about time.  Putting timestamptz into the btree family would not do: a time
 * would equal ids that differ from each other.
 *
 * "id >= t" becomes
 *
 *		id >= ulid_after_min(t, true) AND id <= ulid_after_max(t, true)
 *
 * The second half matters only when t is past the last id, where no lower
 * bound alone can exclude every id.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/pathnodes.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "bounds.h"

PG_FUNCTION_INFO_V1(ulid_time_support);

/* "id OP time", whichever way round it was written */
typedef struct Comparison
{
	Expr	   *id;
	Expr	   *time;
	StrategyNumber strategy;
	Oid			schema;			/* the extension's */
} Comparison;

static bool
read_comparison(Oid funcid, List *args, Comparison *cmp)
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
	PGFunction	function = ulid_function_address(funcid);

	for (size_t i = 0; i < lengthof(forms); i++)
	{
		bool		id_first = function == forms[i].id_first;

		if (id_first || function == forms[i].time_first)
		{
			cmp->id = list_nth(args, id_first ? 0 : 1);
			cmp->time = list_nth(args, id_first ? 1 : 0);
			cmp->strategy = forms[i].strategy;
			cmp->schema = get_func_namespace(funcid);
			return true;
		}
	}
	return false;
}

/*
 * The builders below return NULL if an object is missing, as it can be midway
 * through pg_upgrade, and pass on a NULL operand.
 */

/* Never through search_path, where a function of the same name could hide ours */
static Expr *
make_call(Oid schema, const char *name, List *args)
{
	oidvector  *types = buildoidvector(NULL, list_length(args));
	Oid			funcid;

	for (int i = 0; i < list_length(args); i++)
		types->values[i] = exprType(list_nth(args, i));
	funcid = GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
							 PointerGetDatum(types), ObjectIdGetDatum(schema));
	if (!OidIsValid(funcid))
		return NULL;
	return (Expr *) makeFuncExpr(funcid, get_func_rettype(funcid), copyObject(args),
								 InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
}

static Expr *
make_comparison(Expr *left, StrategyNumber strategy, Expr *right)
{
	Oid			type;
	Oid			opno;
	Expr	   *clause;

	if (left == NULL || right == NULL)
		return NULL;
	type = exprType((Node *) left);
	opno = get_opfamily_member(lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf,
							   type, type, (int16) strategy);
	if (!OidIsValid(opno))
		return NULL;
	clause = make_opclause(opno, BOOLOID, false, copyObject(left), right,
						   InvalidOid, InvalidOid);
	set_opfuncid((OpExpr *) clause);
	return clause;
}

static Expr *
make_between(Expr *id, Expr *min, Expr *max)
{
	Expr	   *lower = make_comparison(id, BTGreaterEqualStrategyNumber, min);
	Expr	   *upper = make_comparison(id, BTLessEqualStrategyNumber, max);

	return lower && upper ? make_andclause(list_make2(lower, upper)) : NULL;
}

static Expr *
make_id_const(const Comparison *cmp, const Ulid *id)
{
	return (Expr *) makeConst(exprType((Node *) cmp->id), -1, InvalidOid, ULID_LEN,
							  UlidPGetDatum(ulid_copy(id)), false, false);
}

static Expr *
compare_as_ids(const Comparison *cmp)
{
	bool		before = cmp->strategy < BTEqualStrategyNumber;
	bool		inclusive = cmp->strategy == (before ? BTLessEqualStrategyNumber : BTGreaterEqualStrategyNumber);
	List	   *args;

	if (IsA(cmp->time, Const) && !((Const *) cmp->time)->constisnull)
	{
		TimestampTz t = DatumGetTimestampTz(((Const *) cmp->time)->constvalue);
		UlidRange	range = before ? ulid_range_before(t, inclusive) : ulid_range_after(t, inclusive);
		Expr	   *min = make_id_const(cmp, &range.min);
		Expr	   *max = make_id_const(cmp, &range.max);

		/* Unless the range is empty, one end is the end of all ids. */
		if (ulid_compare(&range.min, &range.max) > 0)
			return make_between(cmp->id, min, max);
		return before ? make_comparison(cmp->id, BTLessEqualStrategyNumber, max) :
			make_comparison(cmp->id, BTGreaterEqualStrategyNumber, min);
	}

	args = list_make2(cmp->time, makeBoolConst(inclusive, false));
	return make_between(cmp->id,
						make_call(cmp->schema, before ? "ulid_before_min" : "ulid_after_min", args),
						make_call(cmp->schema, before ? "ulid_before_max" : "ulid_after_max", args));
}

static Expr *
compare_as_times(const Comparison *cmp)
{
	Expr	   *time = make_call(cmp->schema, "ulid_to_timestamptz", list_make1(cmp->id));

	/* The planner does not simplify the result again. */
	if (IsA(cmp->id, Const))
		time = (Expr *) eval_const_expressions(NULL, (Node *) time);
	return make_comparison(time, cmp->strategy, cmp->time);
}

/*
 * A partition's conditions are simplified a second time, after their
 * subqueries have been planned.  Whether those are volatile is then hidden.
 */
static bool
has_planned_subquery(Node *node, void *context)
{
	return node != NULL &&
		(IsA(node, SubPlan) || expression_tree_walker(node, has_planned_subquery, context));
}

/*
 * Before PostgreSQL 18, uses of a grouping set's expression are found by their
 * shape.  An AND would lose its shape inside another AND or as HAVING, and not
 * be NULL in the rows of totals.
 */
static bool
groups_by_comparison(PlannerInfo *root)
{
	ListCell   *cell;

	if (root == NULL || root->parse == NULL || root->parse->groupingSets == NIL)
		return false;
	foreach(cell, root->parse->groupClause)
	{
		Node	   *key = get_sortgroupclause_expr(lfirst(cell), root->parse->targetList);
		Comparison	cmp;

		if (is_notclause(key))
			key = (Node *) get_notclausearg(key);
		if (is_opclause(key) &&
			read_comparison(get_opcode(((OpExpr *) key)->opno), ((OpExpr *) key)->args, &cmp))
			return true;
	}
	return false;
}

Datum
ulid_time_support(PG_FUNCTION_ARGS)
{
	Node	   *request = (Node *) PG_GETARG_POINTER(0);
	FuncExpr   *call;
	Comparison	cmp;

	if (!IsA(request, SupportRequestSimplify))
		PG_RETURN_POINTER(NULL);
	call = ((SupportRequestSimplify *) request)->fcall;

	/* The rewrite evaluates each argument twice. */
	if (contain_volatile_functions((Node *) call->args) ||
		has_planned_subquery((Node *) call->args, NULL) ||
		expression_returns_set((Node *) call->args))
		PG_RETURN_POINTER(NULL);

	if (!read_comparison(call->funcid, call->args, &cmp) ||
		groups_by_comparison(((SupportRequestSimplify *) request)->root))
		PG_RETURN_POINTER(NULL);

	/* Leave alone the side that may have an index. */
	if (contain_vars_of_level((Node *) cmp.id, 0))
		PG_RETURN_POINTER(compare_as_ids(&cmp));
	if (contain_vars_of_level((Node *) cmp.time, 0))
		PG_RETURN_POINTER(compare_as_times(&cmp));
	PG_RETURN_POINTER(NULL);
}
