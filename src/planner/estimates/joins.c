/*
 * joins.c
 *	  The estimate of a join on a bound.
 *
 * An equality of times stays in a join, and the server estimates it afresh
 * wherever it uses it: as 1 over the larger number of distinct values.  Its two
 * bounds must then add nothing.  But for want of statistics the server takes a
 * cast to have 200 values, so the lower bound reports the correction for that.
 */
#include "postgres.h"

#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "planner/estimates/estimates.h"

PG_FUNCTION_INFO_V1(ulid_boundary_joinsel);

static double
distinct_values(PlannerInfo *root, Node *expression, bool *is_guess)
{
	VariableStatData data;
	double		result;

	examine_variable(root, expression, 0, &data);
	result = get_variable_numdistinct(&data, is_guess);
	ReleaseVariableStats(data);
	return result;
}

/* Raise the server's number, and the better one, to those of one side. */
static void
count_side(PlannerInfo *root, Node *expression, Var *id, double *assumed, double *better)
{
	bool		is_guess;
	double		count = distinct_values(root, expression, &is_guess);

	*assumed = Max(*assumed, count);
	if (is_guess && id != NULL)
		count = distinct_values(root, (Node *) id, &is_guess);
	*better = Max(*better, count);
}

static Selectivity
correction(PlannerInfo *root, const UlidBound *bound)
{
	RelOptInfo *rel = ulid_relation_of(root, bound->column);
	Var		   *id = ulid_column_under(bound->column, rel->relid);
	Node	   *value = linitial(((FuncExpr *) bound->limit)->args);
	RelOptInfo *other = ulid_relation_of(root, value);
	UlidTime	theirs;
	bool		both = other != NULL && ulid_time_of(root, other, value, &theirs);
	double		assumed = 0.0;
	double		better = 1.0;
	ListCell   *cell;

	/* With an id's time on each side, one of them makes it. */
	if (id == NULL || (both && other->relid < rel->relid))
		return 1.0;
	foreach(cell, ulid_times_in_classes(root, rel))
	{
		UlidTime   *ours = lfirst(cell);

		if (ours->id->varattno == id->varattno)
			count_side(root, ours->expr, id, &assumed, &better);
	}

	/* The user wrote the two bounds. */
	if (assumed == 0.0)
		return ulid_estimate_millisecond(root, rel, bound->column);

	count_side(root, value, both ? theirs.id : NULL, &assumed, &better);
	return Min(assumed / better, 1.0);
}

Datum
ulid_boundary_joinsel(PG_FUNCTION_ARGS)
{
	PlannerInfo *root = (PlannerInfo *) PG_GETARG_POINTER(0);
	List	   *args = (List *) PG_GETARG_POINTER(2);
	SpecialJoinInfo *join = (SpecialJoinInfo *) PG_GETARG_POINTER(4);
	const UlidNote *note;
	UlidBound	bound;

	if (!ulid_read_operands(get_opcode(PG_GETARG_OID(1)), args, &bound) ||
		(note = ulid_note_for(root, args, &bound)) == NULL || !note->in_join)
		PG_RETURN_FLOAT8(DEFAULT_INEQ_SEL);
	PG_RETURN_FLOAT8(note->corrects_join && join->jointype != JOIN_ANTI ? correction(root, &bound) : 1.0);
}
