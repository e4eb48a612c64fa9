/*
 * expressions.c
 *	  Whether a check, an index or a statistics object keeps its meaning.
 *
 * The server prints such an expression and parses it again for the new type.
 * That may fail, as lower(id) does.  Worse, it may pass and mean something else,
 * as length(id::text) = 36 does.  So an id may only be used in the ways that
 * are the same for every type: tested for NULL, compared with another, chosen
 * by COALESCE and the like, or cast to ulid or uuid.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "convert/convert.h"

typedef struct Search
{
	const UlidConversion *conversion;
	const UlidReached *table;
	AttrNumber	misread;
} Search;

static bool find_misread(Node *node, void *search);

static bool
is_whole_row(Node *node)
{
	return IsA(node, Var) && ((Var *) node)->varattno == InvalidAttrNumber;
}

/* A varchar or a domain is relabelled for its operators. */
static Node *
unlabelled(Node *node)
{
	while (IsA(node, RelabelType))
		node = (Node *) ((RelabelType *) node)->arg;
	return node;
}

/* Will it be a ulid afterwards, with the value that it has now? */
static bool
is_id(Search *search, Node *node)
{
	List	   *choices = IsA(node, CoalesceExpr) ? ((CoalesceExpr *) node)->args :
	IsA(node, MinMaxExpr) ? ((MinMaxExpr *) node)->args : NIL;
	ListCell   *cell;

	if (IsA(node, Var))
		return ulid_is_converted(search->conversion, search->table->relid, ((Var *) node)->varattno);
	foreach(cell, choices)
	{
		if (!is_id(search, unlabelled(lfirst(cell))))
			return false;
	}
	return choices != NIL;
}

/* A string that is cast to ulid beside an id, or else equals the id's new text */
static bool
is_id_constant(const Search *search, Node *node, bool compared_as_text)
{
	Const	   *constant = (Const *) node;
	UlidTarget	target = search->conversion->target;
	Datum		value;

	if (!IsA(node, Const) || constant->constisnull ||
		(constant->consttype != TEXTOID && constant->consttype != VARCHAROID && constant->consttype != BPCHAROID))
		return false;
	value = constant->constvalue;
	target.respell &= !compared_as_text;
	target.timeless = true;
	return ulid_judge(&target, constant->consttype, &value) == ULID_KEPT;
}

static bool
compares_ids(Search *search, Oid opno, Node *left, Node *right)
{
	if (opno >= FirstNormalObjectId || get_op_index_interpretation(opno) == NIL)
		return false;
	if (!is_id(search, unlabelled(left)))
		return is_id(search, unlabelled(right)) && is_id_constant(search, unlabelled(left), IsA(right, RelabelType));
	return is_id(search, unlabelled(right)) || is_id_constant(search, unlabelled(right), IsA(left, RelabelType));
}

/* What a cast to ulid or uuid starts from, or NULL for any other node */
static Node *
cast_to_id(Search *search, Node *node)
{
	Node	   *arg = IsA(node, RelabelType) ? (Node *) ((RelabelType *) node)->arg :
	IsA(node, CoerceViaIO) ? (Node *) ((CoerceViaIO *) node)->arg :
	IsA(node, FuncExpr) && ((FuncExpr *) node)->funcformat != COERCE_EXPLICIT_CALL &&
	((FuncExpr *) node)->args != NIL ? linitial(((FuncExpr *) node)->args) : NULL;

	return arg != NULL && (exprType(node) == search->conversion->target.ulid ||
						   exprType(node) == search->conversion->target.lower || exprType(node) == UUIDOID) ? arg : NULL;
}

/* As find_misread(), in a place where any type will do */
static bool
find_misread_within(Search *search, List *nodes)
{
	ListCell   *cell;

	foreach(cell, nodes)
	{
		if (!is_id(search, lfirst(cell)) && !is_whole_row(lfirst(cell)) && find_misread(lfirst(cell), search))
			return true;
	}
	return false;
}

static bool
find_misread(Node *node, void *context)
{
	Search	   *search = context;
	Node	   *arg;

	if (node == NULL)
		return false;
	if (IsA(node, Var))
	{
		/* The server's functions on a whole row print it, as JSON for one. */
		if (is_whole_row(node))
			search->misread = (AttrNumber) bms_next_member(search->table->converted, -1);
		else if (is_id(search, node))
			search->misread = ((Var *) node)->varattno;
		return search->misread != InvalidAttrNumber;
	}
	if (IsA(node, NullTest))
		return find_misread_within(search, list_make1(((NullTest *) node)->arg));
	if ((arg = cast_to_id(search, node)) != NULL && is_id(search, unlabelled(arg)))
		return false;
	if (IsA(node, OpExpr) || IsA(node, DistinctExpr))
	{
		OpExpr	   *op = (OpExpr *) node;

		if (list_length(op->args) == 2 && compares_ids(search, op->opno, linitial(op->args), lsecond(op->args)))
			return false;
	}
	if (IsA(node, FuncExpr))
	{
		FuncExpr   *call = (FuncExpr *) node;
		ListCell   *cell;

		if (call->funcid == F_NUM_NULLS || call->funcid == F_NUM_NONNULLS ||
			call->funcid == F_CARDINALITY || call->funcid == F_ARRAY_LENGTH)
			return find_misread_within(search, call->args);

		/* A user's function on the row takes the row as it will be. */
		foreach(cell, call->args)
		{
			if (!(call->funcid >= FirstNormalObjectId && is_whole_row(lfirst(cell))) && find_misread(lfirst(cell), search))
				return true;
		}
		return false;
	}
	return expression_tree_walker(node, find_misread, search);
}

/* A converted column whose old type it needs, or 0.  It may be a list of keys. */
AttrNumber
ulid_misread_column(const UlidConversion *conversion, Oid relid, Node *expression)
{
	Search		search = {conversion, hash_search(conversion->reached, &relid, HASH_FIND, NULL), InvalidAttrNumber};

	if (expression != NULL)
		find_misread_within(&search, IsA(expression, List) ? (List *) expression : list_make1(expression));
	return search.misread;
}
