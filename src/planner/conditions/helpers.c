/*
 * helpers.c
 *	  Find the helpers among a relation's conditions, and take them out again.
 *
 * Nothing marks a helper, since no mark would survive the copy that a partition
 * gets.  It is known by deriving it once more.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "planner/conditions/conditions.h"

/* The members of an AND list that were derived from its i'th; NIL unless all are there */
List *
ulid_helpers_of(const UlidPlace *place, List *clauses, int i)
{
	Node	   *clause = ulid_bare_clause(list_nth(clauses, i));
	bool		replaces;
	List	   *derived = i == 0 ? NIL : is_orclause(clause) ? ulid_hull(place, (BoolExpr *) clause) :
	ulid_derive(place, clause, &replaces);
	List	   *helpers = NIL;

	/* They come just before it, except that the server moves an equality. */
	while (derived != NIL && --i >= 0)
	{
		if (equal(ulid_bare_clause(list_nth(clauses, i)), llast(derived)))
		{
			helpers = lcons(list_nth(clauses, i), helpers);
			derived = list_delete_last(derived);
		}
		else if (!is_opclause(clause))
			break;
	}
	return derived == NIL ? helpers : NIL;
}

/* A bound that has a twin is a helper too, also inside an OR. */
static Expr *
without_twinned(const UlidPlace *place, Expr *clause)
{
	List	   *args = NIL;
	ListCell   *cell;

	if (!is_andclause(clause) && !is_orclause(clause))
		return clause;
	foreach(cell, ((BoolExpr *) clause)->args)
	{
		if (is_orclause(clause) || !ulid_is_twinned(place, ((BoolExpr *) clause)->args, foreach_current_index(cell)))
			args = lappend(args, without_twinned(place, lfirst(cell)));
	}
	return is_orclause(clause) ? make_orclause(args) : make_ands_explicit(args);
}

/* So for most queries.  A twin is the server's too, but never stands alone. */
static bool
are_servers_operators(List *conditions)
{
	ListCell   *cell;

	foreach(cell, conditions)
	{
		OpExpr	   *clause = (OpExpr *) lfirst_node(RestrictInfo, cell)->clause;

		if (!IsA(clause, OpExpr) || clause->opno >= FirstNormalObjectId)
			return false;
	}
	return true;
}

/*
 * Once the paths are made.  Those that search by a helper keep it, and no scan
 * need test it on each row.
 */
void
ulid_drop_helpers(PlannerInfo *root, RelOptInfo *rel)
{
	UlidPlace	place = {.root = root,.rel = rel};
	List	   *conditions = rel->baserestrictinfo;
	List	   *helpers = NIL;
	ListCell   *cell;

	if (are_servers_operators(conditions))
		return;
	foreach(cell, conditions)
	{
		helpers = list_concat(helpers, ulid_helpers_of(&place, conditions, foreach_current_index(cell)));
		if (ulid_is_twinned(&place, conditions, foreach_current_index(cell)))
			helpers = lappend(helpers, lfirst(cell));
	}
	foreach(cell, conditions)
		lfirst_node(RestrictInfo, cell)->clause = without_twinned(&place, lfirst_node(RestrictInfo, cell)->clause);

	if (helpers == NIL)
		return;
	rel->baserestrictinfo = list_difference_ptr(conditions, helpers);
	foreach(cell, rel->indexlist)
		lfirst_node(IndexOptInfo, cell)->indrestrictinfo = list_difference_ptr(lfirst_node(IndexOptInfo, cell)->indrestrictinfo, helpers);
}
