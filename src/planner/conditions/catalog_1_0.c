/*
 * catalog_1_0.c
 *	  Keep time queries on their indexes until the extension is updated.
 *
 * A catalog at 1.0 has no boundary type, so there "id >= t" becomes
 *
 *		id >= ulid_after_min(t, true) AND id <= ulid_after_max(t, true)
 *
 * The second half is a guard for a t past the last id, where no lower bound
 * alone can exclude every id.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "boundary/comparisons.h"
#include "planner/conditions/conditions.h"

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

static Expr *
make_half(const UlidComparison *cmp, StrategyNumber strategy, const char *function)
{
	bool		inclusive = cmp->strategy == BTLessEqualStrategyNumber ||
	cmp->strategy == BTGreaterEqualStrategyNumber;
	List	   *args = list_make2(copyObject(cmp->time), makeBoolConst(inclusive, false));

	return ulid_make_comparison(copyObject(cmp->id), strategy,
								ulid_make_call(cmp->schema, function, args));
}

Expr *
ulid_make_two_limits(PlannerInfo *root, const UlidComparison *cmp)
{
	Node	   *operands = (Node *) list_make2(cmp->id, cmp->time);
	bool		before = cmp->strategy < BTEqualStrategyNumber;
	Expr	   *lower;
	Expr	   *upper;

	/* Each operand is evaluated twice. */
	if (contain_volatile_functions(operands) || has_planned_subquery(operands, NULL) ||
		expression_returns_set(operands))
		return NULL;

	/*
	 * Before 18, uses of a grouping set's key are found by their shape.  An
	 * AND loses that inside another AND or as HAVING, and then fails to be
	 * NULL in the rows of totals.
	 */
	if (PG_VERSION_NUM < 180000 && root != NULL && root->parse != NULL &&
		root->parse->groupingSets != NIL)
		return NULL;

	lower = make_half(cmp, BTGreaterEqualStrategyNumber, before ? "ulid_before_min" : "ulid_after_min");
	upper = make_half(cmp, BTLessEqualStrategyNumber, before ? "ulid_before_max" : "ulid_after_max");
	return lower && upper ? make_andclause(list_make2(lower, upper)) : NULL;
}

/* Is this bound a guard?  That keeps every row, and its negation none. */
bool
ulid_estimate_guard(const UlidBound *bound, Selectivity *result)
{
	Node	   *limit = bound->limit;
	PGFunction	function;

	if (!IsA(limit, FuncExpr))
		return false;
	function = ulid_function_address(((FuncExpr *) limit)->funcid);
	if (function != ulid_after_max && function != ulid_before_min)
		return false;
	*result = (function == ulid_after_max) == ulid_bound_is_upper(bound) ? 1.0 : 0.0;
	return true;
}
