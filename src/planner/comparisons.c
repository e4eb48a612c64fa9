/*
 * comparisons.c
 *	  Recognise a condition that compares a time with a value.
 */
#include "postgres.h"

#include "access/nbtree.h"

#include "planner/planner.h"

/* Returns the one of these times that an operand is, or NULL. */
UlidTime *
ulid_time_among(List *times, Node *operand)
{
	ListCell   *cell;

	operand = ulid_unlabel(operand);
	foreach(cell, times)
	{
		UlidTime   *time = lfirst(cell);

		if (equal(time->expr, operand))
			return time;
	}
	return NULL;
}

/* Reads "operand OPERATOR value", if the operand is one of the times. */
static bool
read_time_first(List *times, Oid opno, Node *operand, Node *value,
				UlidComparison *cmp)
{
	cmp->time = ulid_time_among(times, operand);
	if (cmp->time == NULL)
		return false;

	cmp->value = (Expr *) value;
	cmp->strategy = ulid_time_strategy(opno, cmp->time->type);
	return cmp->strategy != InvalidStrategy;
}

static bool
read_either_way(List *times, Oid opno, Node *left, Node *right,
				UlidComparison *cmp)
{
	if (read_time_first(times, opno, left, right, cmp))
		return true;
	if (!read_time_first(times, opno, right, left, cmp))
		return false;

	cmp->strategy = BTCommuteStrategyNumber(cmp->strategy);
	return true;
}

static bool
read_operator(List *times, OpExpr *op, UlidComparison *cmp)
{
	if (list_length(op->args) != 2)
		return false;
	return read_either_way(times, op->opno, linitial(op->args), lsecond(op->args), cmp);
}

/* Of the conditions on an array, only "time = ANY (array)" is read. */
static bool
read_list(List *times, ScalarArrayOpExpr *in, UlidComparison *cmp)
{
	if (!in->useOr)
		return false;
	if (!read_time_first(times, in->opno, linitial(in->args), lsecond(in->args), cmp))
		return false;
	return cmp->strategy == BTEqualStrategyNumber;
}

/* All that (time, x) < (t, y) says of the time alone is time <= t. */
static bool
read_rows(List *times, RowCompareExpr *rows, UlidComparison *cmp)
{
	if (!read_either_way(times, linitial_oid(rows->opnos), linitial(rows->largs),
						 linitial(rows->rargs), cmp))
		return false;

	if (cmp->strategy < BTEqualStrategyNumber)
		cmp->strategy = BTLessEqualStrategyNumber;
	else
		cmp->strategy = BTGreaterEqualStrategyNumber;
	return true;
}

/*
 * If a clause compares one of these times by a btree operator, fills in *cmp
 * and returns true.  The comparison is true wherever the clause is.
 */
bool
ulid_read_comparison(List *times, Node *clause, UlidComparison *cmp)
{
	cmp->is_list = IsA(clause, ScalarArrayOpExpr);

	switch (nodeTag(clause))
	{
		case T_OpExpr:
			return read_operator(times, (OpExpr *) clause, cmp);
		case T_ScalarArrayOpExpr:
			return read_list(times, (ScalarArrayOpExpr *) clause, cmp);
		case T_RowCompareExpr:
			return read_rows(times, (RowCompareExpr *) clause, cmp);
		default:
			return false;
	}
}
