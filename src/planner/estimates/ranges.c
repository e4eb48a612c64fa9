/*
 * ranges.c
 *	  Share the estimate of a range out among its bounds.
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
 * A bound on a uuid reports 1, and its twin is given its estimate.  The server
 * pairs those itself.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/selfuncs.h"

#include "planner/estimates/estimates.h"

/* A bound in an AND list, with its note as it is to be */
typedef struct Member
{
	UlidBound	bound;
	UlidNote	note;
	bool		is_new;			/* an earlier note stands */
	Node	   *twin;
} Member;

/* The bounds on one column */
typedef struct Range
{
	Node	   *column;
	RelOptInfo *rel;
	List	   *members;
	Member	   *latest;			/* also if it is a join's, and so no member */
	Member	   *millisecond;	/* the lower bound of an equality, if any */
} Range;

/* The one relation that a column belongs to, or NULL */
RelOptInfo *
ulid_relation_of(PlannerInfo *root, Node *column)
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

static Range *
find_range(PlannerInfo *root, List **ranges, Node *column)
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
	range->rel = ulid_relation_of(root, column);
	*ranges = lappend(*ranges, range);
	return range;
}

/* Are these the two halves of an equality? */
static UlidPair
pair_of(const UlidBound *lower, const UlidBound *upper)
{
	bool		after[2];
	FuncExpr   *first;
	FuncExpr   *last;

	if (lower->strategy != BTGreaterEqualStrategyNumber || !ulid_bound_is_upper(upper))
		return ULID_NO_PAIR;
	if (!lower->limit_is_boundary && !upper->limit_is_boundary)
	{
		Const	   *from = (Const *) lower->limit;
		Const	   *to = (Const *) upper->limit;
		UlidRange	whole;

		if (!IsA(from, Const) || !IsA(to, Const) || from->constisnull || to->constisnull)
			return ULID_NO_PAIR;
		ulid_set_first_of(&whole.min, ulid_get_ms(DatumGetUlidP(to->constvalue)));
		ulid_set_last_of(&whole.max, ulid_get_ms(DatumGetUlidP(from->constvalue)));
		return ulid_compare(&whole.min, DatumGetUlidP(from->constvalue)) == 0 &&
			ulid_compare(&whole.max, DatumGetUlidP(to->constvalue)) == 0 ? ULID_ONE_MILLISECOND : ULID_NO_PAIR;
	}

	first = ulid_boundary_call(lower, &after[0]);
	last = ulid_boundary_call(upper, &after[1]);
	if (first == NULL || last == NULL || after[0] || !after[1] || first->funcid != last->funcid ||
		!equal(linitial(first->args), linitial(last->args)))
		return ULID_NO_PAIR;
	return list_length(first->args) > 2 || ulid_function_address(first->funcid) == ulid_boundary_of_day ?
		ULID_ONE_DAY : ULID_ONE_MILLISECOND;
}

static void
save(PlannerInfo *root, const Member *member)
{
	UlidNote   *note = ulid_add_note(root, member->note.key);
	char		status = note->status;

	*note = member->note;
	note->status = status;
}

/*
 * The server pairs nothing in a join.  A twin or an equality that is kept answers
 * for these, so their shares only serve to cost a search by them.
 */
static void
note_join(PlannerInfo *root, Range *range, Member *member, UlidPair pair)
{
	member->note.in_join = true;
	if (pair != ULID_NO_PAIR)
	{
		Member	   *lower = range->latest;

		lower->note.corrects_join = pair == ULID_ONE_MILLISECOND;
		if (lower->twin == NULL)
			lower->note.share = pair == ULID_ONE_DAY ? DEFAULT_RANGE_INEQ_SEL :
				ulid_estimate_millisecond(root, range->rel, range->column);
		save(root, lower);
	}
	if (pair != ULID_NO_PAIR || member->twin != NULL)
		save(root, member);
}

static void
add_member(PlannerInfo *root, Range *range, Member *member)
{
	UlidPair	pair = range->latest ? pair_of(&range->latest->bound, &member->bound) : ULID_NO_PAIR;
	UlidNote   *earlier = ulid_find_note(root, member->note.key);
	Selectivity known;

	if (contain_var_clause(member->bound.limit))
		note_join(root, range, member, pair);
	else if (!ulid_estimate_guard(&member->bound, &known))
	{
		member->is_new = earlier == NULL;
		member->note.alone = earlier ? earlier->alone : ulid_estimate_bound(root, &member->bound, 0);

		/*
		 * Only a limit of unknown value can be volatile, and that pairs with
		 * none.
		 */
		if (member->note.alone == DEFAULT_INEQ_SEL && contain_volatile_functions(member->bound.limit))
			return;
		range->members = lappend(range->members, member);
		if (pair == ULID_ONE_MILLISECOND)
			range->millisecond = range->latest;
	}
	range->latest = member;
}

/*
 * No histogram is fine enough for that.  Other bounds then add nothing.  But the
 * server may pair twins with bounds from outside their OR, so a millisecond of
 * uuids keeps its place in the range, if that is known.
 */
static void
estimate_as_equality(PlannerInfo *root, Range *range)
{
	Selectivity not_null = 1.0 - ulid_null_fraction(root, range->column);
	Selectivity one = ulid_estimate_millisecond(root, range->rel, range->column);
	Selectivity from = range->millisecond->note.alone;
	ListCell   *cell;

	if (range->millisecond->twin == NULL || from == DEFAULT_INEQ_SEL || from < one)
		from = one;
	foreach(cell, range->members)
	{
		Member	   *member = lfirst(cell);

		member->note.alone = ulid_bound_is_upper(&member->bound) ? not_null - (from - one) : not_null;
	}
	range->millisecond->note.alone = from;
}

static void
share_range(PlannerInfo *root, Range *range)
{
	Member	   *tightest[2] = {NULL, NULL}; /* the lower, and the upper */
	ListCell   *cell;

	if (range->millisecond != NULL)
		estimate_as_equality(root, range);
	foreach(cell, range->members)
	{
		Member	   *member = lfirst(cell);
		Member	  **side = &tightest[ulid_bound_is_upper(&member->bound)];

		if (member->twin != NULL && IsA(member->twin, RestrictInfo))
			((RestrictInfo *) member->twin)->norm_selec = ((RestrictInfo *) member->twin)->outer_selec = member->note.alone;
		else if (*side == NULL || member->note.alone < (*side)->note.alone)
			*side = member;
	}

	for (int side = 0; side < 2; side++)
	{
		if (tightest[side] != NULL)
			tightest[side]->note.share = tightest[side]->note.alone;
	}
	if (tightest[0] != NULL && tightest[1] != NULL)
	{
		Selectivity both = ulid_estimate_range(root, range->column, tightest[0]->note.alone, tightest[1]->note.alone);

		/* No share may exceed 1, though the stock guess can exceed a bound. */
		tightest[0]->note.share = Max(tightest[0]->note.share, both);
		tightest[1]->note.share = both / tightest[0]->note.share;
	}

	foreach(cell, range->members)
	{
		if (((Member *) lfirst(cell))->is_new)
			save(root, lfirst(cell));
	}
}

/* Note the shares of the bounds in one AND list. */
void
ulid_share_out(PlannerInfo *root, List *clauses)
{
	List	   *ranges = NIL;
	ListCell   *cell;

	foreach(cell, clauses)
	{
		int			i = foreach_current_index(cell);
		UlidPlace	place = {.root = root};
		UlidBound	bound;
		Range	   *range;
		Member	   *member;

		if (!ulid_read_bound(lfirst(cell), &bound) || (range = find_range(root, &ranges, bound.column))->rel == NULL)
			continue;
		member = palloc0(sizeof(Member));
		member->bound = bound;
		member->note.key = ((OpExpr *) ulid_bare_clause(lfirst(cell)))->args;
		member->note.relid = (int) range->rel->relid;
		member->note.alone = member->note.share = 1.0;
		place.rel = range->rel;
		if (ulid_is_twinned(&place, clauses, i))
			member->twin = list_nth(clauses, i + 1);
		add_member(root, range, member);
	}
	foreach(cell, ranges)
		share_range(root, lfirst(cell));
}
