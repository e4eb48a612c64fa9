/*
 * survey.c
 *	  Estimate a bound in the light of its relation's other conditions.
 *
 * An estimator is told only its own arguments.  The first call for a relation
 * therefore goes through all of that relation's conditions, and leaves a note
 * under the address of each bound's arguments.  Later calls look it up.
 *
 * A condition and its helpers must count once.  The helpers report what they
 * keep, since a search by them is costed from that.  The condition gets what is
 * left, in the cache of its RestrictInfo, as the server's orclauses.c does it.
 * That is in time, because the helpers come first.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "planner/estimates/estimates.h"

PG_FUNCTION_INFO_V1(ulid_ineq_sel);

/* What a hull keeps, as if no other bound stood beside it */
static Selectivity
estimate_hull(PlannerInfo *root, List *helpers)
{
	Selectivity result = -1.0;
	ListCell   *cell;

	foreach(cell, helpers)
	{
		UlidBound	bound;

		if (ulid_read_bound(lfirst(cell), &bound))
		{
			Selectivity alone = ulid_estimate_bound(root, &bound, 0);

			result = result < 0.0 ? alone : ulid_estimate_range(root, bound.column, result, alone);
		}
	}
	return result;
}

static void
count_once(const UlidPlace *place, RestrictInfo *condition, List *helpers)
{
	bool		is_join = bms_membership(condition->clause_relids) == BMS_MULTIPLE;
	Selectivity rest = 1.0;

	/* No scan will test a long list's OR on each row. */
	if (!is_join && is_orclause(ulid_bare_clause(llast(helpers))))
		memset(&llast_node(RestrictInfo, helpers)->eval_cost, 0, sizeof(QualCost));

	/* joins.c says why an equality keeps its own estimate there. */
	if (is_join && (condition->mergeopfamilies != NIL || OidIsValid(condition->hashjoinoperator)))
		return;
	if (!is_join && is_orclause(condition->clause))
	{
		Selectivity hull = estimate_hull(place->root, helpers);
		Selectivity arms = clause_selectivity(place->root, (Node *) condition->orclause, 0, JOIN_INNER, NULL);

		rest = arms < hull ? arms / hull : 1.0;
	}
	condition->norm_selec = condition->outer_selec = rest;
}

static void survey_list(const UlidPlace *place, List *clauses);

static bool
survey_clause(Node *node, void *place)
{
	if (node == NULL)
		return false;
	if (IsA(node, RestrictInfo))
		node = (Node *) (((RestrictInfo *) node)->orclause ? ((RestrictInfo *) node)->orclause : ((RestrictInfo *) node)->clause);

	if (IsA(node, List))
		survey_list(place, (List *) node);
	else if (is_andclause(node))
		survey_list(place, ((BoolExpr *) node)->args);
	else if (IsA(node, BoolExpr) || IsA(node, BooleanTest))
		return expression_tree_walker(node, survey_clause, place);
	return false;
}

static void
survey_list(const UlidPlace *place, List *clauses)
{
	ListCell   *cell;

	ulid_share_out(place->root, clauses);
	foreach(cell, clauses)
	{
		List	   *helpers;

		survey_clause(lfirst(cell), unconstify(UlidPlace *, place));
		if (IsA(lfirst(cell), RestrictInfo) && (helpers = ulid_helpers_of(place, clauses, foreach_current_index(cell))) != NIL)
			count_once(place, lfirst(cell), helpers);
	}
}

/*
 * A partial index is costed by its predicate together with the conditions that
 * it can search for.  The predicate's bounds then stand in for any of the
 * query's that they equal, and must report the same shares.
 */
static void
survey_predicate(const UlidPlace *place, IndexOptInfo *index)
{
	List	   *clauses = list_copy(index->indpred);
	ListCell   *cell;

	foreach(cell, index->rel->baserestrictinfo)
	{
		UlidBound	bound;

		if (!ulid_read_bound(lfirst(cell), &bound))
			continue;
		for (int i = 0; i < index->nkeycolumns; i++)
		{
			if (match_index_to_operand(bound.column, i, index))
				clauses = lappend(clauses, ulid_bare_clause(lfirst(cell)));
		}
	}
	survey_list(place, clauses);
}

static void
survey_relation(PlannerInfo *root, RelOptInfo *rel)
{
	UlidPlace	place = {.root = root,.rel = rel};
	ListCell   *cell;

	if (rel == NULL || ulid_find_note(root, rel) != NULL)
		return;
	ulid_add_note(root, rel);

	survey_list(&place, rel->baserestrictinfo);
	survey_list(&place, rel->joininfo);
	if (rel->reloptkind == RELOPT_BASEREL)
		survey_clause(root->parse->havingQual, &place);
	foreach(cell, rel->indexlist)
	{
		if (lfirst_node(IndexOptInfo, cell)->indpred != NIL)
			survey_predicate(&place, lfirst(cell));
	}
}

/* NULL for a bound that stands by itself */
const UlidNote *
ulid_note_for(PlannerInfo *root, List *args, const UlidBound *bound)
{
	if (ulid_find_note(root, args) == NULL)
		survey_relation(root, ulid_relation_of(root, bound->column));
	return ulid_find_note(root, args);
}

/* For a condition that stands in for a bound, and that the server will pair */
Selectivity
ulid_estimate_alone(PlannerInfo *root, OpExpr *clause)
{
	const UlidNote *note = ulid_find_note(root, clause->args);

	return note ? note->alone : DEFAULT_INEQ_SEL;
}

Datum
ulid_ineq_sel(PG_FUNCTION_ARGS)
{
	PlannerInfo *root = (PlannerInfo *) PG_GETARG_POINTER(0);
	List	   *args = (List *) PG_GETARG_POINTER(2);
	int			varRelid = PG_GETARG_INT32(3);
	const UlidNote *note;
	UlidBound	bound;

	/* Anyone can attach an estimator to any operator, so check this one. */
	if (!ulid_read_operands(get_opcode(PG_GETARG_OID(1)), args, &bound))
		PG_RETURN_FLOAT8(DEFAULT_INEQ_SEL);

	/* With a varRelid, any other relation's column counts as a constant. */
	note = ulid_note_for(root, args, &bound);
	if (note != NULL && (varRelid == 0 || varRelid == note->relid))
		PG_RETURN_FLOAT8(note->share);
	PG_RETURN_FLOAT8(note != NULL && note->in_join ? 1.0 : ulid_estimate_bound(root, &bound, varRelid));
}
