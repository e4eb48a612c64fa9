/*
 * indexes.c
 *	  Describe each index on an id to the server as one on its times too.
 *
 * An index on (a, id, x) is also one on (a, time, id, x), and on (a, id, x, time).
 * Given such copies, the server makes its index paths again.  It finds the
 * conditions, joins and orders that they serve, under its own rules of security.
 */
#include "postgres.h"

#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "planner/planner.h"

/* What the relation's conditions have on its times */
typedef struct Survey
{
	List	   *times;
	bool		has_list;
	List	   *harmless;		/* RestrictInfos that count as leakproof for
								 * now */
} Survey;

/* The elements at these positions, of which some repeat */
void *
ulid_with_repeat(const void *array, size_t size, const int *positions, int length)
{
	char	   *result = palloc(length * size);

	for (int i = 0; i < length; i++)
		memcpy(result + i * size, (const char *) array + positions[i] * size, size);
	return result;
}

/* The key column that can be searched for a range of this id, or -1 */
static int
column_of(const IndexOptInfo *index, const Var *id)
{
	for (int i = 0; i < index->nkeycolumns; i++)
	{
		Var		   *key = (Var *) ulid_unlabel(list_nth_node(TargetEntry, index->indextlist, i)->expr);
		bool		is_uuid = index->opcintype[i] == UUIDOID;

		if (IsA(key, Var) && key->varattno == id->varattno &&
			(index->relam == BTREE_AM_OID ? index->opfamily[i] == ulid_order_of(is_uuid ? UUIDOID : ulid_objects.ulid) :
			 op_in_opfamily((is_uuid ? ulid_objects.with_uuid : ulid_objects.with_boundary)[BTLessStrategyNumber], index->opfamily[i])))
			return i;
	}
	return -1;
}

static void
add_column(UlidDescribed *described, int real_column, UlidTime *time)
{
	IndexOptInfo *index = &described->index;
	Expr	   *key = time ? time->expr : list_nth_node(TargetEntry, described->real->indextlist, real_column)->expr;

	if (time != NULL ? !IsA(key, Var) : described->real->indexkeys[real_column] == 0)
		index->indexprs = lappend(index->indexprs, key);
	described->real_column[index->ncolumns] = real_column;
	described->time[index->ncolumns++] = time;
	index->indextlist = lappend(index->indextlist, makeTargetEntry(key, (AttrNumber) index->ncolumns, NULL, false));
}

#define REPEAT(field, count) (index->field = ulid_with_repeat(real->field, sizeof(*real->field), described->real_column, index->count))

/* The leading time, if any, goes before its id.  The others follow the keys. */
static UlidDescribed *
describe(IndexOptInfo *real, List *times, UlidTime *leading)
{
	UlidDescribed *described = palloc(sizeof(UlidDescribed));
	IndexOptInfo *index = &described->index;
	ListCell   *cell;

	*index = *real;
	described->real = real;
	described->for_lists = index->unique = false;
	index->amcostestimate = ULID_ESTIMATOR(ulid_translate_and_cost);
	index->ncolumns = 0;
	index->indexprs = index->indextlist = NIL;
	for (int i = 0; i < real->nkeycolumns; i++)
	{
		if (leading != NULL && column_of(real, leading->id) == i)
			add_column(described, i, leading);
		add_column(described, i, NULL);
	}
	foreach(cell, times)
	{
		if (lfirst(cell) != leading)
			add_column(described, column_of(real, ((UlidTime *) lfirst(cell))->id), lfirst(cell));
	}
	index->nkeycolumns = index->ncolumns;
	for (int i = real->nkeycolumns; i < real->ncolumns; i++)
		add_column(described, i, NULL);

	REPEAT(indexkeys, ncolumns);
	REPEAT(canreturn, ncolumns);
	REPEAT(indexcollations, nkeycolumns);
	REPEAT(opcintype, nkeycolumns);
	REPEAT(opfamily, nkeycolumns);
	if (real->sortopfamily != NULL)
	{
		REPEAT(sortopfamily, nkeycolumns);
		REPEAT(reverse_sort, nkeycolumns);
		REPEAT(nulls_first, nkeycolumns);
	}
	for (int i = 0; i < index->nkeycolumns; i++)
	{
		const UlidTime *time = described->time[i];

		if (time == NULL)
			continue;
		index->canreturn[i] &= real->relam == BTREE_AM_OID && index->indexkeys[i] != 0;
		index->indexkeys[i] = IsA(time->expr, Var) ? time->stored : 0;
		index->opcintype[i] = time->type;
		index->opfamily[i] = ulid_order_of(time->type);
		if (real->sortopfamily != NULL)
			index->sortopfamily[i] = index->opfamily[i];
	}
	return described;
}

static bool
is_sorted_on(PlannerInfo *root, RelOptInfo *rel, Expr *expr, Oid type)
{
	return build_expression_pathkey(root, expr, lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr, rel->relids, false) != NIL;
}

/* A copy for each order that the query has a use for; NIL if the index has none of the ids */
static List *
descriptions_of(PlannerInfo *root, IndexOptInfo *real, const Survey *survey)
{
	List	   *times = NIL;
	List	   *copies = NIL;
	bool		by_id = false;
	ListCell   *cell;

	foreach(cell, survey->times)
	{
		if (real->ncolumns + list_length(times) < INDEX_MAX_KEYS && column_of(real, ((UlidTime *) lfirst(cell))->id) >= 0)
			times = lappend(times, lfirst(cell));
	}
	if (times == NIL || (real->indpred != NIL && !real->predOK))
		return NIL;

	/*
	 * Days are not in the order of their ids where the clocks go back past
	 * midnight.
	 */
	foreach(cell, real->relam == BTREE_AM_OID && !bms_is_empty(real->rel->eclass_indexes) ? times : NIL)
	{
		UlidTime   *time = lfirst(cell);

		if (time->type != DATEOID && is_sorted_on(root, real->rel, time->expr, time->type))
			copies = lappend(copies, describe(real, times, time));
		by_id |= is_sorted_on(root, real->rel, (Expr *) time->id, time->id_type);
	}
	if (copies == NIL || by_id)
		copies = lappend(copies, describe(real, times, NULL));

	/*
	 * The same path serves in bitmaps too, where no node can step through a
	 * list.
	 */
	for (int i = list_length(copies) - 1; i >= 0 && survey->has_list && real->relam == BTREE_AM_OID; i--)
	{
		UlidDescribed *copy = ULID_COPY((UlidDescribed *) list_nth(copies, i));

		copy->for_lists = true;
		copy->index.amhasgetbitmap = copy->index.amcanparallel = false;
		copies = lappend(copies, copy);
	}
	return copies;
}

/*
 * Row security keeps a condition from an index if any function in it might leak.
 * The cast to date and the comparisons across types are not marked as safe, but
 * no id's time can make them fail.
 */
static void
survey_condition(Node *node, Survey *survey)
{
	RestrictInfo *info = (RestrictInfo *) node;
	UlidComparison cmp;
	ListCell   *cell;

	if (!IsA(node, RestrictInfo))
	{
		foreach(cell, IsA(node, List) ? (List *) node : castNode(BoolExpr, node)->args)
			survey_condition(lfirst(cell), survey);
	}
	else if (info->orclause != NULL)
	{
		/* From 18, the server makes a list of an OR of equalities. */
		survey->has_list |= PG_VERSION_NUM >= 180000;
		survey_condition((Node *) info->orclause, survey);
	}
	else if (IsA(info->clause, ScalarArrayOpExpr) || (info->security_level > 0 && !info->leakproof))
	{
		if (IsA(info->clause, RowCompareExpr) || !ulid_read_comparison(survey->times, (Node *) info->clause, &cmp))
			return;
		survey->has_list |= cmp.is_list;
		if (info->security_level > 0 && !info->leakproof && !contain_leaked_vars((Node *) cmp.value))
		{
			info->leakproof = true;
			survey->harmless = lappend(survey->harmless, info);
		}
	}
}

/* A generated column that is only returned can still make a scan index-only. */
static List *
add_returned_times(PlannerInfo *root, RelOptInfo *rel, List *times)
{
	Oid			relid = planner_rt_fetch(rel->relid, root)->relid;
	int			widest = 0;
	ListCell   *cell;

	foreach(cell, rel->indexlist)
		widest = Max(widest, lfirst_node(IndexOptInfo, cell)->nkeycolumns > 0 ? lfirst_node(IndexOptInfo, cell)->ncolumns : 0);
	if (ulid_table(relid)->nstored == 0 || list_length(rel->reltarget->exprs) > widest + ulid_table(relid)->nstored)
		return times;
	foreach(cell, rel->reltarget->exprs)
	{
		Var		   *column = lfirst(cell);
		bool		known = !IsA(column, Var) || column->varno != (int) rel->relid;
		UlidTime   *time;

		for (int i = 0; i < list_length(times); i++)
			known |= equal(((UlidTime *) list_nth(times, i))->expr, column);
		if (!known && (time = ulid_read_time(root, rel, (Node *) column)) != NULL)
			times = lappend(list_copy(times), time);
	}
	return times;
}

/* An index WHERE id >= ulid_min(t) serves a later created_at. */
static bool
prove_predicate(PlannerInfo *root, IndexOptInfo *index, List *times)
{
	List	   *known = index->rel->baserestrictinfo;
	ListCell   *cell;

	if (index->indpred == NIL || index->predOK)
		return false;
	foreach(cell, index->rel->baserestrictinfo)
		known = list_concat_copy(known, ulid_implied_bounds(root, index->rel, times, lfirst_node(RestrictInfo, cell)->clause, true));
	return index->predOK = predicate_implied_by(index->indpred, known, false);
}

static List *
weaker_conditions(PlannerInfo *root, const RelOptInfo *rel, List *times)
{
	List	   *result = NIL;
	bool		only_bitmaps = false;
	ListCell   *cell;
	ListCell   *weaker;

	foreach(cell, rel->indexlist)
		only_bitmaps |= lfirst_node(IndexOptInfo, cell)->relam != BTREE_AM_OID && column_of(lfirst(cell), ((UlidTime *) linitial(times))->id) >= 0;
	foreach(cell, rel->baserestrictinfo)
	{
		RestrictInfo *info = lfirst(cell);

		foreach(weaker, ulid_weaker_conditions(root, times, info->clause, only_bitmaps))
			result = lappend(result, ulid_make_restrictinfo(root, lfirst(weaker), info->security_level));
	}
	return result;
}

static List *
without_guarded(PlannerInfo *root, const RelOptInfo *rel, List *times, List *conditions)
{
	List	   *result = NIL;
	ListCell   *cell;

	foreach(cell, conditions)
	{
		if (!ulid_has_guarded_value(root, rel, times, lfirst_node(RestrictInfo, cell)->clause))
			result = lappend(result, lfirst(cell));
	}
	return result;
}

static void
finish_paths(PlannerInfo *root, List *paths, List *times)
{
	ListCell   *cell;

	foreach(cell, paths)
	{
		if (IsA(lfirst(cell), IndexPath))
			lfirst(cell) = ulid_finish_path(root, lfirst(cell), times);
	}
}

void
ulid_add_index_paths(PlannerInfo *root, RelOptInfo *rel)
{
	Survey		survey = {.times = add_returned_times(root, rel, ulid_times_of(rel))};
	List	   *own_indexes = rel->indexlist;
	List	   *own_conditions = rel->baserestrictinfo;
	List	   *own_joins = rel->joininfo;
	List	   *indexes = NIL;
	List	   *weaker;
	bool		is_new = false;
	ListCell   *cell;
	ListCell   *copy;

	if (survey.times == NIL)
		return;
	weaker = weaker_conditions(root, rel, survey.times);
	survey_condition((Node *) lcons(makeBoolExpr(AND_EXPR, weaker, -1), list_concat_copy(own_conditions, rel->joininfo)), &survey);

	/* The others take part for the sake of bitmaps that combine several. */
	foreach(cell, own_indexes)
	{
		bool		proved = prove_predicate(root, lfirst(cell), survey.times);
		List	   *copies = descriptions_of(root, lfirst(cell), &survey);

		foreach(copy, weaker != NIL ? copies : NIL)
			lfirst_node(IndexOptInfo, copy)->indrestrictinfo = list_concat_copy(lfirst_node(IndexOptInfo, cell)->indrestrictinfo, weaker);
		is_new |= proved || copies != NIL;
		indexes = copies != NIL ? list_concat(indexes, copies) : lappend(indexes, lfirst(cell));
	}

	if (is_new)
	{
		rel->indexlist = indexes;
		rel->baserestrictinfo = without_guarded(root, rel, survey.times, own_conditions);
		foreach(cell, without_guarded(root, rel, survey.times, weaker))
		{
			if (restriction_is_or_clause(lfirst(cell)))
				rel->baserestrictinfo = lappend(rel->baserestrictinfo, lfirst(cell));
		}
		rel->joininfo = without_guarded(root, rel, survey.times, own_joins);
		create_index_paths(root, rel);
		rel->indexlist = own_indexes;
		rel->baserestrictinfo = own_conditions;
		rel->joininfo = own_joins;
		finish_paths(root, rel->pathlist, survey.times);
		finish_paths(root, rel->partial_pathlist, survey.times);
	}
	foreach(cell, survey.harmless)
		lfirst_node(RestrictInfo, cell)->leakproof = false;
}
