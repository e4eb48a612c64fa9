/*
 * uuid.c
 *	  Conditions on a uuid column that is cast to ulid.
 *
 * Its indexes and partitions know only uuid's operators, and the server
 * estimates a range of uuids badly.  So each bound by ulid's operators stays, for
 * the estimate, and is followed by a twin that says the same by uuid's:
 *
 *		id::ulid < ulid_boundary(t, false)
 *		AND id <= ulid_boundary_uuid(ulid_boundary(t, false), true)
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#include "planner/conditions/conditions.h"

static bool
is_uuid_column(const UlidPlace *place, Node *node)
{
	Var		   *column = IsA(node, Var) ? NULL : ulid_column_under(node, place->rel->relid);

	return column != NULL && getBaseType(column->vartype) == UUIDOID;
}

/*
 * Its children get a constant's twin one by one, because TimescaleDB fails if a
 * hypertable meets a uuid that is not of version 7.  It turns "inh" off for its
 * tables, and marks them with a name instead.
 */
static bool
is_inheritance_parent(const UlidPlace *place)
{
	RangeTblEntry *table = planner_rt_fetch(place->rel->relid, place->root);

	return table->relkind == RELKIND_RELATION && (table->inh || table->ctename != NULL);
}

/* NULL unless the clause is a bound on a uuid column of this relation */
Expr *
ulid_uuid_twin(const UlidPlace *place, Node *clause)
{
	static const UlidFunction as_uuid = {"ulid_boundary_uuid", ulid_boundary_uuid, true};
	OpExpr	   *op = (OpExpr *) clause;
	UlidBound	bound;
	Expr	   *column;
	bool		upper;

	/* The operator's support function assures that the library is loaded. */
	if (!ulid_read_bound(clause, &bound) || !is_uuid_column(place, bound.column) ||
		!ulid_is_searchable(place, bound.limit) || !OidIsValid(get_func_support(op->opfuncid)))
		return NULL;
	column = ulid_relabel((Node *) ulid_column_under(bound.column, place->rel->relid), UUIDOID);
	upper = ulid_bound_is_upper(&bound);

	if (IsA(bound.limit, Const) && is_inheritance_parent(place))
		return NULL;

	/* In a join of two ids, the server would count both. */
	if (!bound.limit_is_boundary)
		return contain_var_clause(bound.limit) ? NULL :
			ulid_make_comparison(column, bound.strategy, ulid_relabel(bound.limit, UUIDOID));

	if (bound.strategy != (upper ? BTLessStrategyNumber : BTGreaterEqualStrategyNumber))
		return NULL;
	return ulid_make_comparison(column, upper ? BTLessEqualStrategyNumber : BTGreaterEqualStrategyNumber,
								ulid_make_own_call(get_func_namespace(op->opfuncid), &as_uuid,
												   list_make2(copyObject(bound.limit), makeBoolConst(upper, false))));
}

List *
ulid_with_twins(const UlidPlace *place, List *clauses)
{
	List	   *result = NIL;
	ListCell   *cell;

	foreach(cell, clauses)
	{
		Expr	   *twin = ulid_uuid_twin(place, lfirst(cell));

		result = lappend(result, lfirst(cell));
		if (twin != NULL)
			result = lappend(result, twin);
	}
	return result;
}

/* Is the i'th of an AND list followed by its twin? */
bool
ulid_is_twinned(const UlidPlace *place, List *clauses, int i)
{
	return i >= 0 && i + 1 < list_length(clauses) &&
		equal(ulid_uuid_twin(place, ulid_bare_clause(list_nth(clauses, i))), ulid_bare_clause(list_nth(clauses, i + 1)));
}

static bool
is_equality(Node *clause)
{
	return is_opclause(clause) && ((OpExpr *) clause)->opno >= FirstNormalObjectId &&
		ulid_function_address(get_opcode(((OpExpr *) clause)->opno)) == ulid_eq;
}

static Expr *
equality_of_uuids(OpExpr *op, int column)
{
	return ulid_make_comparison(ulid_relabel(list_nth(op->args, column), UUIDOID), BTEqualStrategyNumber,
								ulid_relabel(list_nth(op->args, 1 - column), UUIDOID));
}

/* An equality needs no estimate of ours, and so is simply offered to an index... */
List *
ulid_uuid_equality_for_index(Node *node)
{
	SupportRequestIndexCondition *request = (SupportRequestIndexCondition *) node;
	OpExpr	   *clause;

	if (!is_equality(request->node))
		return NIL;
	clause = (OpExpr *) equality_of_uuids((OpExpr *) request->node, request->indexarg);
	if (!op_in_opfamily(clause->opno, request->opfamily))
		return NIL;
	request->lossy = false;
	return list_make1(clause);
}

/* ...and replaced where the column is a partition key.  NULL elsewhere. */
Expr *
ulid_uuid_equality_for_pruning(const UlidPlace *place, Node *clause)
{
	OpExpr	   *op = (OpExpr *) clause;
	PartitionScheme scheme = place->rel->part_scheme;

	if (scheme == NULL || !is_equality(clause) || !OidIsValid(get_func_support(get_opcode(op->opno))))
		return NULL;
	for (int side = 0; side < 2; side++)
	{
		Node	   *operand = list_nth(op->args, side);

		if (!is_uuid_column(place, operand) || contain_var_clause(list_nth(op->args, 1 - side)))
			continue;
		for (int i = 0; i < scheme->partnatts; i++)
		{
			if (scheme->partopcintype[i] == UUIDOID &&
				list_member(place->rel->partexprs[i], ulid_column_under(operand, place->rel->relid)))
				return equality_of_uuids(op, side);
		}
	}
	return NULL;
}
