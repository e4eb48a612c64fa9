/*
 * search.c
 *	  Turn a search of a described index into one of the real index.
 *
 * The server calls an index's cost estimator for each path as it makes it.  Ours
 * first rewrites the path, so no path that the server keeps has a column that
 * does not exist.  A condition that cannot be put to the real index is dropped
 * from the path's index clauses, and the server then puts it into the filter.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "planner/planner.h"

/* Returns the id behind a column for a time, typed for the index's operators. */
static Expr *
key_of(const UlidDescribed *described, int column)
{
	const IndexOptInfo *real = described->real;
	int			real_column = described->real_column[column];
	TargetEntry *key = list_nth(real->indextlist, real_column);

	Assert(described->time[column] != NULL);
	if (real->opcintype[real_column] == UUIDOID)
		return ulid_relabel(key->expr, UUIDOID);
	return ulid_relabel(key->expr, ulid_objects.ulid);
}

/* Returns the operator of a family that has the same operand types as "opno". */
static Oid
with_strategy(Oid opno, Oid family, StrategyNumber strategy)
{
	Oid			left;
	Oid			right;

	op_input_types(opno, &left, &right);
	return get_opfamily_member(family, left, right, (int16) strategy);
}

/*
 * Returns a comparison of rows that has the first "keep" pairs of "rows", and
 * then the operands of a bound on an id, whose index column has this family.
 * The strategy is <= or >=, since the pairs that were cut off decided the ties.
 */
static RowCompareExpr *
end_rows_with_bound(const RowCompareExpr *rows, int keep, const OpExpr *bound,
					Oid family, StrategyNumber strategy)
{
	RowCompareExpr *result = makeNode(RowCompareExpr);

	result->cmptype = strategy;
	result->largs = lappend(list_copy_head(rows->largs, keep), linitial(bound->args));
	result->rargs = lappend(list_copy_head(rows->rargs, keep), lsecond(bound->args));
	result->opfamilies = lappend_oid(list_copy_head(rows->opfamilies, keep), family);
	result->inputcollids = list_copy_head(rows->inputcollids, keep + 1);

	for (int i = 0; i < keep; i++)
	{
		Oid			opno = with_strategy(list_nth_oid(rows->opnos, i),
										 list_nth_oid(rows->opfamilies, i), strategy);

		result->opnos = lappend_oid(result->opnos, opno);
	}
	result->opnos = lappend_oid(result->opnos, with_strategy(bound->opno, family, strategy));
	return result;
}

/* Returns the position of the first of these columns that is a time, or -1. */
static int
first_time_among(const UlidDescribed *described, List *columns)
{
	for (int i = 0; i < list_length(columns); i++)
	{
		if (described->time[list_nth_int(columns, i)] != NULL)
			return i;
	}
	return -1;
}

/* Returns the real columns for the first "count" of these described ones. */
static List *
real_columns(const UlidDescribed *described, List *columns, int count)
{
	List	   *result = NIL;

	for (int i = 0; i < count; i++)
		result = lappend_int(result, described->real_column[list_nth_int(columns, i)]);
	return result;
}

/*
 * Does the work of translate() for a comparison of rows.  That is cut off at its
 * first time, since the ids of one millisecond are in no order of what follows:
 * (a, time, x) < (p, t, y) becomes (a, id) <= (p, the end of t).
 */
static List *
translate_rows(const UlidDescribed *described, IndexClause *clause,
			   RowCompareExpr *rows)
{
	List	   *columns = clause->indexcols;
	int			position = first_time_among(described, columns);
	UlidComparison cmp = {0};
	int			column;
	List	   *bounds;
	Oid			family;

	Assert(list_length(columns) == list_length(rows->largs));
	if (position < 0)
	{
		clause->indexcols = real_columns(described, columns, list_length(columns));
		return list_make1(rows);
	}

	column = list_nth_int(columns, position);
	cmp.time = described->time[column];
	cmp.value = list_nth(rows->rargs, position);
	if ((int) rows->cmptype < BTEqualStrategyNumber)
		cmp.strategy = BTLessEqualStrategyNumber;
	else
		cmp.strategy = BTGreaterEqualStrategyNumber;
	bounds = ulid_make_bounds(&cmp, key_of(described, column), true);

	clause->lossy = true;
	clause->indexcols = NIL;
	if (bounds == NIL || position == 0)
		return bounds;

	clause->indexcols = real_columns(described, columns, position + 1);
	family = described->real->opfamily[described->real_column[column]];
	return list_make1(end_rows_with_bound(rows, position, linitial(bounds), family,
										  cmp.strategy));
}

static List *
translate_null_test(const UlidDescribed *described, const IndexClause *clause,
					const NullTest *test)
{
	NullTest   *on_id;

	/* A day in a zone that is NULL is NULL, whatever its id is. */
	if (described->time[clause->indexcol]->type == DATEOID)
		return NIL;

	on_id = ULID_COPY(test);
	on_id->arg = key_of(described, clause->indexcol);
	return list_make1(on_id);
}

/* The server has put the time on the left of the operator. */
static List *
translate_operator(const UlidDescribed *described, IndexClause *clause,
				   const OpExpr *op)
{
	UlidComparison cmp = {0};

	cmp.time = described->time[clause->indexcol];
	cmp.strategy = ulid_time_strategy(op->opno, cmp.time->type);
	cmp.value = lsecond(op->args);

	/* A day's bounds can take in more, so the scan must test the original. */
	if (cmp.time->type == DATEOID)
		clause->lossy = true;
	return ulid_make_bounds(&cmp, key_of(described, clause->indexcol), true);
}

/*
 * Returns the conditions that the real index can search for in place of a clause
 * on a time or on a row, or NIL if there are none.  The clause is marked as lossy
 * if they let more rows through than it does.
 */
static List *
translate(const UlidDescribed *described, IndexClause *clause)
{
	Expr	   *condition;

	/* Only some other function's planner support would make several. */
	if (list_length(clause->indexquals) != 1)
		return NIL;
	condition = linitial_node(RestrictInfo, clause->indexquals)->clause;

	switch (nodeTag(condition))
	{
		case T_OpExpr:
			return translate_operator(described, clause, (OpExpr *) condition);
		case T_NullTest:
			return translate_null_test(described, clause, (NullTest *) condition);
		case T_RowCompareExpr:
			return translate_rows(described, clause, (RowCompareExpr *) condition);
		default:
			/* A list is searched through the OR that lists.c makes of it. */
			return NIL;
	}
}

/*
 * Wraps conditions in RestrictInfos that have a selectivity of 1.  The server
 * uses a RestrictInfo's cached selectivity if it lists no other relation, and
 * pairs no bounds unless it lists exactly one.  These list none.
 */
static List *
without_estimates(List *conditions)
{
	List	   *result = NIL;
	ListCell   *cell;

	foreach(cell, conditions)
	{
		RestrictInfo *info = makeNode(RestrictInfo);

		info->clause = lfirst(cell);
		info->eval_cost.startup = -1;
		info->norm_selec = 1.0;
		info->outer_selec = 1.0;
		result = lappend(result, info);
	}
	return result;
}

/* Estimates the share of the relation's rows that pass these conditions. */
static Selectivity
estimate_originals(PlannerInfo *root, RelOptInfo *rel, List *originals)
{
	/* The server has the answer already if they are all of its conditions. */
	if (rel->tuples >= rel->rows && equal(originals, rel->baserestrictinfo))
		return rel->rows / rel->tuples;
	return clauselist_selectivity(root, originals, (int) rel->relid, JOIN_INNER, NULL);
}

/*
 * A bitmap scan drops from its filter any condition from the same equivalence
 * class as one that it searches for, even if the search is lossy.  So a lossy
 * clause must not say which class it came from.
 */
static void
hide_equivalence_class(IndexClause *clause)
{
	if (clause->lossy && clause->rinfo->parent_ec != NULL)
	{
		clause->rinfo = ULID_COPY(clause->rinfo);
		clause->rinfo->parent_ec = NULL;
	}
}

/*
 * Returns the path's clauses for one column of the real index.  They are copies,
 * since the server shares an IndexClause between paths.
 *
 * The bounds on an id are to have the estimate that the conditions on its time
 * have together.  The first bound carries that, and the others count as 1.
 */
static List *
translate_column(PlannerInfo *root, const IndexPath *path,
				 const UlidDescribed *described, int real_column)
{
	RestrictInfo *first_bound = NULL;
	List	   *originals = NIL;
	List	   *result = NIL;
	ListCell   *cell;

	foreach(cell, path->indexclauses)
	{
		IndexClause *clause = lfirst(cell);

		if (described->real_column[clause->indexcol] != real_column)
			continue;
		clause = ULID_COPY(clause);

		if (described->time[clause->indexcol] != NULL || clause->indexcols != NIL)
		{
			List	   *bounds = translate(described, clause);

			if (bounds == NIL)
				continue;
			originals = list_concat(originals, clause->indexquals);
			clause->indexquals = without_estimates(bounds);
			if (first_bound == NULL)
				first_bound = linitial(clause->indexquals);
		}

		hide_equivalence_class(clause);
		clause->indexcol = (AttrNumber) real_column;
		result = lappend(result, clause);
	}

	if (first_bound != NULL)
		first_bound->norm_selec = estimate_originals(root, path->path.parent, originals);
	return result;
}

/*
 * This is the cost estimator of every described index.  It makes the path one of
 * the real index, and has that index's own estimator cost it.
 */
void
ulid_translate_and_cost(PlannerInfo *root, IndexPath *path, double loops,
						Cost *startup, Cost *total, Selectivity *selectivity,
						double *correlation, double *pages)
{
	const UlidDescribed *described = (UlidDescribed *) path->indexinfo;
	amcostestimate_function real_estimator = ulid_get_estimator(described->real);
	RelOptInfo *rel = path->path.parent;
	List	   *described_indexes = rel->indexlist;
	List	   *clauses = NIL;

	Assert(described->index.indexoid == ULID_DESCRIBED_OID);

	/* Estimates need the real indexes, for their expressions' statistics. */
	rel->indexlist = described->real_indexes;

	/* The server expects the clauses in the order of the index's columns. */
	for (int column = 0; column < described->real->nkeycolumns; column++)
		clauses = list_concat(clauses, translate_column(root, path, described, column));
	path->indexclauses = clauses;
	path->indexinfo = described->real;
	if (path->path.pathtype == T_IndexOnlyScan)
		ulid_filter_by_id(path, described->times);

	real_estimator(root, path, loops, startup, total, selectivity, correlation, pages);
	rel->indexlist = described_indexes;
}
