/*
 * indexes.c
 *	  Have the server make a table's index paths again, for described indexes.
 *
 * The server finds the conditions, joins and orders that the descriptions serve,
 * under its own rules of security.  The new paths compete by cost with those that
 * it made before.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "planner/planner.h"

/* What a table's conditions have on its times */
typedef struct ConditionSurvey
{
	PlannerInfo *root;
	RelOptInfo *rel;
	List	   *times;

	/*
	 * The table's restrictions and join conditions, as they are to be
	 * searched
	 */
	List	   *restrictions;
	List	   *joins;

	List	   *ranges;			/* RestrictInfos that follow from lists and
								 * ORs */
	bool		may_make_list;	/* from 18, the server may, of an OR */
	bool		has_others;		/* than restrictions that compare a time */
} ConditionSurvey;

/*
 * Returns a condition with its lists spelt out and its values guarded.  The
 * server makes bitmaps from a RestrictInfo's orclause but filters by its clause,
 * so only the orclause is replaced, and only in a copy.
 */
static RestrictInfo *
with_searchable_arms(const ConditionSurvey *survey, RestrictInfo *info)
{
	Expr	   *arms = ulid_searchable(survey->root, survey->rel, survey->times, info->clause);
	RestrictInfo *of_arms;

	if (arms == info->clause)
		return info;
	if (!is_orclause(arms))
		arms = make_orclause(list_make1(arms));

	/* The server judges afresh whether each arm could leak. */
	of_arms = ulid_make_restrictinfo(survey->root, arms, info->security_level);
	info = ULID_COPY(info);
	info->orclause = of_arms->orclause;
	return info;
}

static bool
is_list_of_times(const ConditionSurvey *survey, const RestrictInfo *info)
{
	UlidComparison cmp;

	return IsA(info->clause, ScalarArrayOpExpr) &&
		ulid_read_comparison(survey->times, (Node *) info->clause, &cmp);
}

/*
 * Returns a copy of a list's condition that says "list IS TRUE".  No index on an
 * id can search for the list, and in that form the server does not try to.  It
 * still sees which columns the condition needs, and costs it as a filter.
 */
static RestrictInfo *
as_filter(const RestrictInfo *list)
{
	RestrictInfo *copy = ULID_COPY(list);
	BooleanTest *test = makeNode(BooleanTest);

	test->arg = list->clause;
	test->booltesttype = IS_TRUE;
	test->location = -1;
	copy->clause = (Expr *) test;
	return copy;
}

/* Takes note of a condition, and returns it as it is to be searched for. */
static RestrictInfo *
survey_condition(ConditionSurvey *survey, RestrictInfo *info)
{
	UlidComparison cmp;

	if (is_list_of_times(survey, info))
		info = as_filter(with_searchable_arms(survey, info));
	else if (!ulid_read_comparison(survey->times, (Node *) info->clause, &cmp))
	{
		survey->has_others = true;
		if (restriction_is_or_clause(info))
			info = with_searchable_arms(survey, info);
	}

	if (PG_VERSION_NUM >= 180000 && restriction_is_or_clause(info))
		survey->may_make_list = true;
	return info;
}

static void
add_ranges(ConditionSurvey *survey, const RestrictInfo *info)
{
	ListCell   *cell;

	foreach(cell, ulid_ranges_of(survey->root, survey->times, info->clause))
	{
		RestrictInfo *range = ulid_make_restrictinfo(survey->root, lfirst(cell),
													 info->security_level);

		survey->ranges = lappend(survey->ranges, range);
	}
}

static void
survey_conditions(ConditionSurvey *survey)
{
	RelOptInfo *rel = survey->rel;
	ListCell   *cell;

	foreach(cell, rel->baserestrictinfo)
	{
		RestrictInfo *info = lfirst(cell);

		survey->restrictions = lappend(survey->restrictions, survey_condition(survey, info));
		add_ranges(survey, info);
	}

	foreach(cell, rel->joininfo)
		survey->joins = lappend(survey->joins, survey_condition(survey, lfirst(cell)));
	if (rel->joininfo != NIL || rel->has_eclass_joins)
		survey->has_others = true;
}

/* Returns the most columns that one of the table's real indexes has. */
static int
widest_index(const RelOptInfo *rel)
{
	int			widest = 0;
	ListCell   *cell;

	foreach(cell, rel->indexlist)
	{
		const IndexOptInfo *index = lfirst(cell);

		if (index->indexoid != ULID_HOLDER_OID)
			widest = Max(widest, index->ncolumns);
	}
	return widest;
}

/* Returns one of the table's columns from a list of expressions, or NULL. */
static Node *
find_column(List *expressions, const RelOptInfo *rel, AttrNumber attnum)
{
	ListCell   *cell;

	foreach(cell, expressions)
	{
		Var		   *var = lfirst(cell);

		if (IsA(var, Var) && var->varno == (int) rel->relid && var->varattno == attnum)
			return (Node *) var;
	}
	return NULL;
}

/*
 * Returns the table's times, and the generated times that the query only
 * returns.  The holder has none of those, but they can make a scan index-only.
 */
static List *
times_for_indexes(PlannerInfo *root, RelOptInfo *rel)
{
	List	   *times = ulid_times_of(rel);
	List	   *returned = rel->reltarget->exprs;
	UlidTable	table = ulid_table(ulid_table_oid(root, rel));

	for (int i = 0; i < table.nstored; i++)
	{
		Node	   *column = find_column(returned, rel, table.stored[i].attnum);
		UlidTime   *time;

		if (column == NULL || ulid_time_among(times, column) != NULL)
			continue;

		/* A query that returns more columns than this has no index-only scan. */
		if (list_length(returned) > widest_index(rel) + table.nstored)
			break;

		time = ulid_read_time(root, rel, column);
		if (time != NULL)
			times = lappend(list_copy(times), time);
	}
	return times;
}

/*
 * Tries to prove the predicate of a partial index from the bounds on the id.  An
 * index WHERE id >= ulid_min(t) then serves a query on a later created_at.
 */
static bool
prove_predicate(PlannerInfo *root, const IndexOptInfo *index, List *times)
{
	List	   *known = extract_actual_clauses(index->rel->baserestrictinfo, false);
	List	   *bounds = ulid_implied_bounds(root, index->rel, times, known, true);

	return predicate_implied_by(index->indpred, list_concat(known, bounds), false);
}

/* Returns the restrictions that the descriptions of an index are to have. */
static List *
restrictions_for(const ConditionSurvey *survey, const IndexOptInfo *index)
{
	List	   *restrictions = NIL;
	ListCell   *cell;

	foreach(cell, index->indrestrictinfo)
	{
		RestrictInfo *info = lfirst(cell);

		if (is_list_of_times(survey, info))
			info = as_filter(info);
		restrictions = lappend(restrictions, info);
	}
	return list_concat(restrictions, survey->ranges);
}

/* Returns the descriptions of an index, or NIL if it serves no time. */
static List *
descriptions_of(const ConditionSurvey *survey, IndexOptInfo *index)
{
	List	   *times = ulid_times_served(index, survey->times);

	if (times == NIL || (index->indpred != NIL && !index->predOK))
		return NIL;
	return ulid_describe_index(survey->root, index, times,
							   restrictions_for(survey, index), survey->may_make_list);
}

/*
 * Returns the indexes for the server to make paths from, or NIL if it could make
 * none that it has not made already.
 *
 * An index that has no id takes part only for its bitmaps, which the server can
 * combine with those for a time.  The holder is there for its statistics.
 */
static List *
choose_indexes(const ConditionSurvey *survey)
{
	List	   *indexes = NIL;
	bool		any_new = false;
	ListCell   *cell;

	foreach(cell, survey->rel->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);
		List	   *descriptions;
		bool		newly_proved = false;

		if (index->indpred != NIL && !index->predOK)
		{
			newly_proved = prove_predicate(survey->root, index, survey->times);
			index->predOK = newly_proved;
		}
		descriptions = descriptions_of(survey, index);

		if (newly_proved || descriptions != NIL)
			any_new = true;

		if (descriptions != NIL)
			indexes = list_concat(indexes, descriptions);
		else if (newly_proved || index->indexoid == ULID_HOLDER_OID)
			indexes = lappend(indexes, index);
		else if (survey->has_others)
		{
			IndexOptInfo *copy = ULID_COPY(index);

			ulid_keep_to_bitmaps(copy, survey->may_make_list);
			indexes = lappend(indexes, copy);
		}
	}

	if (!any_new)
		return NIL;
	return indexes;
}

/*
 * Calls create_index_paths() with other indexes and conditions than the table's
 * own.  An error ends the planning, so then nothing needs to be put back.
 */
static void
create_paths_with(const ConditionSurvey *survey, List *indexes)
{
	RelOptInfo *rel = survey->rel;
	List	   *own_indexes = rel->indexlist;
	List	   *own_restrictions = rel->baserestrictinfo;
	List	   *own_joins = rel->joininfo;

	rel->indexlist = indexes;
	rel->baserestrictinfo = survey->restrictions;
	rel->joininfo = survey->joins;

	create_index_paths(survey->root, rel);

	rel->indexlist = own_indexes;
	rel->baserestrictinfo = own_restrictions;
	rel->joininfo = own_joins;
}

static void
finish_paths(List *paths, List *times)
{
	ListCell   *cell;

	foreach(cell, paths)
	{
		Path	   *path = lfirst(cell);

		if (IsA(path, IndexPath))
			lfirst(cell) = ulid_finish_path((IndexPath *) path, times);
	}
}

/* Adds the paths on which a table's indexes on ids serve the times of those. */
void
ulid_add_index_paths(PlannerInfo *root, RelOptInfo *rel)
{
	ConditionSurvey survey = {.root = root,.rel = rel};
	List	   *indexes;

	survey.times = times_for_indexes(root, rel);
	if (survey.times == NIL)
		return;

	survey_conditions(&survey);
	indexes = choose_indexes(&survey);
	if (indexes == NIL)
		return;

	create_paths_with(&survey, indexes);
	finish_paths(rel->pathlist, survey.times);
	finish_paths(rel->partial_pathlist, survey.times);
}
