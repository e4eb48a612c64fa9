/*
 * time_cast.c
 *	  Recognise the cast of a table's id to its time.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#include "planner/time_cast.h"
#include "time/milliseconds.h"

/* A different bit for each of the three casts, and 0 for anything else */
int
ulid_cast_kind(Node *node)
{
	FuncExpr   *call = (FuncExpr *) node;
	PGFunction	function;
	int			kind;

	if (!IsA(node, FuncExpr) || list_length(call->args) != 1)
		return 0;
	kind = call->funcresulttype == TIMESTAMPTZOID ? 1 :
		call->funcresulttype == TIMESTAMPOID ? 2 :
		call->funcresulttype == INT8OID ? 4 : 0;

	/*
	 * Under a catalog at 1.0 the casts have no support function.  Nothing
	 * loads the library then, and plans must not depend on whether it is.
	 */
	if (kind == 0 || !OidIsValid(get_func_support(call->funcid)))
		return 0;
	function = ulid_function_address(call->funcid);
	return function == ulid_to_timestamptz || function == ulid_epoch_ms ? kind : 0;
}

/*
 * A view's columns are wrapped in placeholders if the query has grouping sets.
 * Look through one whose value is simply that of its contents.
 */
static Node *
unwrap(Node *node, Index relid)
{
	while (IsA(node, PlaceHolderVar))
	{
		PlaceHolderVar *placeholder = (PlaceHolderVar *) node;

		if (!bms_is_member((int) relid, placeholder->phrels) ||
			!bms_is_empty(ulid_nulling_joins(placeholder)))
			break;
		node = (Node *) placeholder->phexpr;
	}
	return node;
}

/* The column of this relation that an id is, perhaps through a domain; or NULL */
Var *
ulid_column_under(Node *node, Index relid)
{
	if (IsA(node, RelabelType))
		node = (Node *) ((RelabelType *) node)->arg;
	node = unwrap(node, relid);
	return IsA(node, Var) && ((Var *) node)->varno == (int) relid ? (Var *) node : NULL;
}

/*
 * The node, if it is the cast of one of this relation's columns, and the
 * relation has nothing that serves the cast as it stands.
 */
FuncExpr *
ulid_rewritable_cast(PlannerInfo *root, Node *node, Index relid)
{
	FuncExpr   *cast = (FuncExpr *) unwrap(node, relid);
	int			kind = ulid_cast_kind((Node *) cast);

	if (kind == 0 || ulid_column_under(linitial(cast->args), relid) == NULL ||
		(kind & ulid_casts_built_on(planner_rt_fetch(relid, root)->relid)) != 0)
		return NULL;
	return cast;
}
