/*
 * estimate.c
 *	  Row estimates for ranges of ids.
 *
 * The server pairs a lower bound with an upper one only if both use its own
 * estimators.  The results of others it multiplies, as if they were independent.
 * So each bound reports a share, such that the product is the range's estimate.
 *
 * Take ids spread evenly over 100 days, and
 *
 *		id >= day 10 AND id < day 61 AND id >= day 60
 *
 * Alone, these keep 0.90, 0.61 and 0.40 of the rows, whose product is 0.22.  The
 * range is really 0.40 + 0.61 - 1 = 0.01.  The tightest lower bound reports its
 * own 0.40; the tightest upper bound reports 0.01 / 0.40, its share of what the
 * lower one keeps; and the other reports 1.  Their order plays no part.
 *
 * An estimator is told only its own arguments.  The first call for a relation
 * therefore goes through all of that relation's conditions, and notes each
 * share under the address of the bound's arguments.  Later calls look it up.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "utils/selfuncs.h"

#include "planner/bound.h"

PG_FUNCTION_INFO_V1(ulid_ineq_sel);

typedef struct Note
{
	const void *key;			/* a bound's arguments, or a finished relation */
	int			relid;			/* of the bound's column */
	Selectivity alone;
	Selectivity share;
	char		status;
} Note;

#define SH_PREFIX		notes
#define SH_ELEMENT_TYPE Note
#define SH_KEY_TYPE		const void *
#define SH_KEY			key
#define SH_HASH_KEY(table, key) murmurhash32((uint32) (uintptr_t) (key))
#define SH_EQUAL(table, a, b)	((a) == (b))
#define SH_SCOPE		static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

/* The tightest bounds on one column; index 0 is the lower, and 1 the upper. */
typedef struct Range
{
	Node	   *column;
	List	   *args[2];
	Selectivity alone[2];
	bool		is_new[2];
} Range;

typedef struct Survey
{
	PlannerInfo *root;
	notes_hash *notes;
} Survey;

/* They live and die with the memory that their keys point into. */
static notes_hash *latest_notes;

static void
forget_notes(void *notes)
{
	if (latest_notes == notes)
		latest_notes = NULL;
}

static notes_hash *
get_notes(MemoryContext context)
{
	if (latest_notes == NULL || latest_notes->ctx != context)
	{
		MemoryContextCallback *callback = MemoryContextAlloc(context, sizeof(MemoryContextCallback));
		notes_hash *notes = notes_create(context, 8, NULL);

		callback->func = forget_notes;
		callback->arg = notes;
		MemoryContextRegisterResetCallback(context, callback);
		latest_notes = notes;
	}
	return latest_notes;
}

/* By the rules that hold for a timestamptz column */
static Selectivity
estimate_range(PlannerInfo *root, const Range *range)
{
	Selectivity overlap;

	if (range->alone[0] == DEFAULT_INEQ_SEL || range->alone[1] == DEFAULT_INEQ_SEL)
		return DEFAULT_RANGE_INEQ_SEL;

	/* Each bound has left out the NULLs. */
	overlap = range->alone[0] + range->alone[1] - 1.0 +
		nulltestsel(root, IS_NULL, range->column, 0, JOIN_INNER, NULL);
	if (overlap < -0.01)
		return DEFAULT_RANGE_INEQ_SEL;	/* the statistics must be off */
	return Min(Max(overlap, 1e-10), 1.0);
}

static Range *
find_range(List **ranges, Node *column)
{
	ListCell   *cell;
	Range	   *range;

	foreach(cell, *ranges)
	{
		range = lfirst(cell);
		if (equal(range->column, column))
			return range;
	}
	range = palloc0(sizeof(Range));
	range->column = column;
	*ranges = lappend(*ranges, range);
	return range;
}

static Node *
bare_clause(Node *clause)
{
	return IsA(clause, RestrictInfo) ? (Node *) ((RestrictInfo *) clause)->clause : clause;
}

/* The one relation that a column belongs to, or NULL */
static RelOptInfo *
relation_of(PlannerInfo *root, Node *column)
{
	Bitmapset  *relids = pull_varnos(root, column);
	RelOptInfo *rel = NULL;
	int			relid = -1;

	while ((relid = bms_next_member(relids, relid)) >= 0)
	{
		/* An outer join has a number too, but no relation. */
		if (relid >= root->simple_rel_array_size || root->simple_rel_array[relid] == NULL)
			continue;
		if (rel != NULL)
			return NULL;
		rel = root->simple_rel_array[relid];
	}
	return rel;
}

/* Note the shares of the bounds in one AND list.  An earlier note stands. */
static void
share_out(Survey *survey, List *clauses)
{
	List	   *ranges = NIL;
	ListCell   *cell;

	foreach(cell, clauses)
	{
		OpExpr	   *op = (OpExpr *) bare_clause(lfirst(cell));
		UlidBound	bound;
		Range	   *range;
		Note	   *note;
		bool		found;
		bool		side;

		/* The bounds that the server would pair on a column of its own types */
		if (!is_opclause(op) || !ulid_read_bound(op->opno, op->args, &bound) || !bound.pairs)
			continue;

		note = notes_lookup(survey->notes, op->args);
		found = note != NULL;
		if (!found)
		{
			RelOptInfo *rel = relation_of(survey->root, bound.column);
			Selectivity alone;

			if (rel == NULL)
				continue;

			/*
			 * This may plan other queries, and so must come before the
			 * insertion.
			 */
			alone = ulid_estimate_bound(survey->root, &bound, 0);

			/* Only a limit of unknown value can be volatile. */
			if (alone == DEFAULT_INEQ_SEL && contain_volatile_functions(bound.limit))
				continue;

			note = notes_insert(survey->notes, op->args, &found);
			note->relid = (int) rel->relid;
			note->alone = alone;
			note->share = 1.0;
		}

		range = find_range(&ranges, bound.column);
		side = ulid_bound_is_upper(&bound);
		if (range->args[side] == NIL || note->alone < range->alone[side])
		{
			range->args[side] = op->args;
			range->alone[side] = note->alone;
			range->is_new[side] = !found;
		}
	}

	foreach(cell, ranges)
	{
		Range	   *range = lfirst(cell);
		Selectivity share[2] = {range->alone[0], range->alone[1]};

		if (range->args[0] != NIL && range->args[1] != NIL)
		{
			Selectivity both = estimate_range(survey->root, range);

			/*
			 * No share may exceed 1, though the stock guess can exceed a
			 * bound.
			 */
			share[0] = Max(share[0], both);
			share[1] = both / share[0];
		}
		for (int side = 0; side < 2; side++)
		{
			if (range->is_new[side])
				notes_lookup(survey->notes, range->args[side])->share = share[side];
		}
	}
}

static bool
survey_conditions(Node *node, void *survey)
{
	if (node == NULL)
		return false;
	node = bare_clause(node);

	if (IsA(node, List))
		share_out(survey, (List *) node);
	else if (is_andclause(node))
		share_out(survey, ((BoolExpr *) node)->args);
	else if (!IsA(node, BoolExpr) && !IsA(node, BooleanTest))
		return false;
	return expression_tree_walker(node, survey_conditions, survey);
}

/*
 * A partial index is costed by its predicate together with the conditions that
 * it can search for.  The predicate's bounds then stand in for any of the
 * query's that they equal, and must report the same shares.
 */
static void
survey_predicate(Survey *survey, IndexOptInfo *index)
{
	List	   *clauses = list_copy(index->indpred);
	ListCell   *cell;

	foreach(cell, index->rel->baserestrictinfo)
	{
		OpExpr	   *op = (OpExpr *) bare_clause(lfirst(cell));
		UlidBound	bound;

		if (!is_opclause(op) || !ulid_read_bound(op->opno, op->args, &bound))
			continue;
		for (int i = 0; i < index->nkeycolumns; i++)
		{
			if (match_index_to_operand(bound.column, i, index))
				clauses = lappend(clauses, op);
		}
	}
	survey_conditions((Node *) clauses, survey);
}

static void
survey_relation(Survey *survey, RelOptInfo *rel)
{
	ListCell   *cell;
	bool		found;

	if (rel == NULL || notes_lookup(survey->notes, rel) != NULL)
		return;
	notes_insert(survey->notes, rel, &found);

	survey_conditions((Node *) rel->baserestrictinfo, survey);
	survey_conditions((Node *) rel->joininfo, survey);
	if (rel->reloptkind == RELOPT_BASEREL)
		survey_conditions(survey->root->parse->havingQual, survey);
	foreach(cell, rel->indexlist)
	{
		if (lfirst_node(IndexOptInfo, cell)->indpred != NIL)
			survey_predicate(survey, lfirst(cell));
	}
}

/* With a varRelid, any other relation's column counts as a constant. */
static bool
note_applies(const Note *note, int varRelid)
{
	return note != NULL && (varRelid == 0 || varRelid == note->relid);
}

Datum
ulid_ineq_sel(PG_FUNCTION_ARGS)
{
	PlannerInfo *root = (PlannerInfo *) PG_GETARG_POINTER(0);
	List	   *args = (List *) PG_GETARG_POINTER(2);
	int			varRelid = PG_GETARG_INT32(3);
	Survey		survey = {root, get_notes(root->planner_cxt)};
	Note	   *note = notes_lookup(survey.notes, args);
	UlidBound	bound;

	if (note_applies(note, varRelid))
		PG_RETURN_FLOAT8(note->share);

	if (!ulid_read_bound(PG_GETARG_OID(1), args, &bound))
		PG_RETURN_FLOAT8(DEFAULT_INEQ_SEL);
	if (note == NULL && bound.pairs)
	{
		survey_relation(&survey, relation_of(root, bound.column));
		note = notes_lookup(survey.notes, args);
		if (note_applies(note, varRelid))
			PG_RETURN_FLOAT8(note->share);
	}
	PG_RETURN_FLOAT8(ulid_estimate_bound(root, &bound, varRelid));
}
