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
	bool		has_list;		/* of times, or an OR that may become one */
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

/* Takes note of a condition, and returns it as it is to be searched for. */
static RestrictInfo *
survey_condition(ConditionSurvey *survey, RestrictInfo *info)
{
	UlidComparison cmp;

	if (ulid_read_comparison(survey->times, (Node *) info->clause, &cmp))
	{
		if (!cmp.is_list)
			return info;
		survey->has_list = true;
		return with_searchable_arms(survey, info);
	}

	survey->has_others = true;
	if (!restriction_is_or_clause(info))
		return info;

	/* From 18, the server makes a list of an OR of equalities. */
	if (PG_VERSION_NUM >= 180000)
		survey->has_list = true;
	return with_searchable_arms(survey, info);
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

/*
 * Returns the table's times, and the generated times that the query only
 * returns.  The holder has none of those, but they can make a scan index-only.
 */
static List *
times_for_indexes(PlannerInfo *root, RelOptInfo *rel)
{
	List	   *times = ulid_times_of(rel);
	List	   *returned = rel->reltarget->exprs;
	int			nstored = ulid_table(ulid_table_oid(root, rel)).nstored;
	ListCell   *cell;

	/* A query that returns more columns than this has no index-only scan. */
	if (nstored == 0 || list_length(returned) > widest_index(rel) + nstored)
		return times;

	times = list_copy(times);
	foreach(cell, returned)
	{
		Node	   *column = lfirst(cell);
		UlidTime   *time;

		if (!IsA(column, Var) || ulid_time_among(times, column) != NULL)
			continue;
		time = ulid_read_time(root, rel, column);
		if (time != NULL)
			times = lappend(times, time);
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
		List	   *descriptions = NIL;
		bool		newly_proved = false;

		if (index->indpred != NIL && !index->predOK)
		{
			newly_proved = prove_predicate(survey->root, index, survey->times);
			index->predOK = newly_proved;
		}
		if (index->indpred == NIL || index->predOK)
			descriptions = ulid_describe_index(survey->root, index, survey->times,
											   survey->ranges, survey->has_list);

		if (newly_proved || descriptions != NIL)
			any_new = true;

		if (descriptions != NIL)
			indexes = list_concat(indexes, descriptions);
		else if (newly_proved || index->indexoid == ULID_HOLDER_OID)
			indexes = lappend(indexes, index);
		else if (survey->has_others)
		{
			IndexOptInfo *copy = ULID_COPY(index);

			ulid_keep_to_bitmaps(copy, survey->has_list);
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
