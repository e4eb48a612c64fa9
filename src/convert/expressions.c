/*
 * expressions.c
 *	  Whether a check, an index or a statistics object keeps its meaning.
 *
 * The server prints such an expression and parses it again for the new type.
 * That may fail, as lower(id) does.  Worse, it may pass and mean something
 * else, as length(id::text) = 36 does.  So an id may only be used in the ways
 * that are the same for every type: tested for NULL, compared with another id,
 * chosen by COALESCE and the like, or cast to ulid or uuid.  Any other use is
 * said to misread the column.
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
	const UlidTarget *target;
	const UlidReached *table;
	bool		in_index;		/* is the expression part of an index? */
	AttrNumber	misread;		/* the result, or 0 */
} Search;

static bool find_misread(Node *node, void *context);

/*
 * A varchar or a domain has no operators of its own, so the parser puts a
 * RelabelType over it to use those of text.  This returns what is under that.
 */
static Node *
strip_relabeling(Node *node)
{
	while (IsA(node, RelabelType))
		node = (Node *) castNode(RelabelType, node)->arg;
	return node;
}

/*
 * Returns a converted column if the expression will be a ulid afterwards, with
 * the value that it has now, or else 0.  A converted column will, and so will
 * COALESCE, GREATEST or LEAST of such.
 *
 * None of the choices may be relabeled, as one is when a varchar meets a text.
 * The server prints that as a cast to a string, which would not match a ulid.
 */
AttrNumber
ulid_id_column(const UlidReached *table, Node *expression)
{
	AttrNumber	attnum = InvalidAttrNumber;
	List	   *choices = NIL;
	ListCell   *cell;

	if (IsA(expression, Var))
	{
		attnum = castNode(Var, expression)->varattno;
		if (attnum > 0 && bms_is_member(attnum, table->converted))
			return attnum;
		return InvalidAttrNumber;
	}

	if (IsA(expression, CoalesceExpr))
		choices = castNode(CoalesceExpr, expression)->args;
	else if (IsA(expression, MinMaxExpr))
		choices = castNode(MinMaxExpr, expression)->args;

	foreach(cell, choices)
	{
		attnum = ulid_id_column(table, lfirst(cell));
		if (attnum == InvalidAttrNumber)
			break;
	}
	return attnum;
}

static bool
is_id(const Search *search, Node *node)
{
	return ulid_id_column(search->table, node) != InvalidAttrNumber;
}

/*
 * Is this operand an id, or else an id that is relabeled where that is
 * harmless?
 *
 * The server prints a relabeled varchar as id::text, and so the cast stays in
 * the converted definition.  A check still means the same.  But the server
 * matches an index to queries by its definition, and those have no such cast
 * afterwards: ON CONFLICT (n) WHERE id <> '...' would no longer find its index.
 */
static bool
is_id_operand(const Search *search, Node *node)
{
	if (search->in_index)
		return is_id(search, node);
	return is_id(search, strip_relabeling(node));
}

/*
 * Is "other" a string constant that will compare with "id" as it does now?
 *
 * Beside a ulid, the constant is cast to ulid, so it must be an id.  But the
 * server prints a relabeled varchar as id::text.  That comparison stays one of
 * strings, and then the constant must be the very text that the id will have.
 */
static bool
is_comparable_constant(const Search *search, Node *id, Node *other)
{
	UlidTarget	rules = *search->target;
	Const	   *constant;

	other = strip_relabeling(other);
	if (!IsA(other, Const))
		return false;

	constant = castNode(Const, other);
	if (constant->constisnull || !ulid_is_string_type(constant->consttype))
		return false;

	if (IsA(id, RelabelType))
		rules.respell = false;
	return ulid_keeps_constant(&rules, constant);
}

/*
 * Will two ids still have an operator?  A relabeled one keeps its cast, and a
 * ulid can be compared with a string but not with a uuid or a bytea.
 */
static bool
will_compare(Node *left, Node *right)
{
	if (IsA(left, RelabelType) == IsA(right, RelabelType))
		return true;
	return ulid_is_string_type(exprType(left));
}

/* Is this one of the server's comparisons, of an id with an id? */
static bool
compares_ids(const Search *search, const OpExpr *op)
{
	Node	   *left;
	Node	   *right;
	bool		left_is_id;
	bool		right_is_id;

	if (list_length(op->args) != 2 || op->opno >= FirstNormalObjectId)
		return false;

	/* Only =, <>, <, <=, > and >= have a meaning for a btree. */
	if (get_op_index_interpretation(op->opno) == NIL)
		return false;

	left = linitial(op->args);
	right = lsecond(op->args);
	left_is_id = is_id_operand(search, left);
	right_is_id = is_id_operand(search, right);

	if (left_is_id && right_is_id)
		return will_compare(left, right);
	if (left_is_id)
		return is_comparable_constant(search, left, right);
	if (right_is_id)
		return is_comparable_constant(search, right, left);
	return false;
}

/* Returns what a cast starts from, or NULL if the node is no cast. */
Node *
ulid_cast_argument(Node *node)
{
	if (IsA(node, RelabelType))
		return (Node *) castNode(RelabelType, node)->arg;
	if (IsA(node, CoerceViaIO))
		return (Node *) castNode(CoerceViaIO, node)->arg;
	if (IsA(node, CoerceToDomain))
		return (Node *) castNode(CoerceToDomain, node)->arg;
	if (IsA(node, ArrayCoerceExpr))
		return (Node *) castNode(ArrayCoerceExpr, node)->arg;
	if (IsA(node, FuncExpr))
	{
		FuncExpr   *call = castNode(FuncExpr, node);

		if (call->funcformat == COERCE_EXPLICIT_CAST ||
			call->funcformat == COERCE_IMPLICIT_CAST)
			return linitial(call->args);
	}
	return NULL;
}

/* Is this a cast of an id to ulid or uuid?  It will give the same 16 bytes. */
static bool
casts_id_to_id(const Search *search, Node *node)
{
	const UlidTarget *target = search->target;
	Node	   *argument = ulid_cast_argument(node);
	Oid			type;

	if (argument == NULL)
		return false;

	/* In id::text::uuid, the text would be a ULID's, which uuid cannot read. */
	type = exprType(node);
	if (type == UUIDOID)
		return is_id(search, argument);

	if (type != target->ulid && type != target->lower)
		return false;
	return is_id(search, strip_relabeling(argument));
}

/* These functions never look at the values that they are given. */
static bool
only_counts(Oid funcid)
{
	return funcid == F_NUM_NULLS || funcid == F_NUM_NONNULLS ||
		funcid == F_CARDINALITY || funcid == F_ARRAY_LENGTH;
}

/*
 * Searches expressions that stand where a value of any type will do, such as
 * the keys of an index.  There an id by itself is not misread.
 */
static bool
find_misread_within(Search *search, List *nodes)
{
	ListCell   *cell;

	foreach(cell, nodes)
	{
		Node	   *node = lfirst(cell);

		if (!is_id(search, node) && find_misread(node, search))
			return true;
	}
	return false;
}

/*
 * This walker passes over the harmless uses of an id.  Any converted column
 * that it still reaches is misread, and it stops there.
 */
static bool
find_misread(Node *node, void *context)
{
	Search	   *search = context;

	if (node == NULL)
		return false;

	/*
	 * A function of the whole row may read an id's text, and we cannot see
	 * whether it does.  The server would neither rebuild such an index nor
	 * test such a check again, as neither depends on the column.
	 */
	if (ulid_is_whole_row(node))
	{
		int			first = bms_next_member(search->table->converted, -1);

		search->misread = (AttrNumber) first;
		return true;
	}
	if (IsA(node, Var) && is_id(search, node))
	{
		search->misread = castNode(Var, node)->varattno;
		return true;
	}

	if (casts_id_to_id(search, node))
		return false;

	/* IS DISTINCT FROM has the same fields as an operator. */
	if (IsA(node, OpExpr) || IsA(node, DistinctExpr))
	{
		if (compares_ids(search, (OpExpr *) node))
			return false;
	}

	if (IsA(node, NullTest))
	{
		Node	   *tested = (Node *) castNode(NullTest, node)->arg;

		if (ulid_is_whole_row(tested))
			return false;
		return find_misread_within(search, list_make1(tested));
	}
	if (IsA(node, FuncExpr))
	{
		FuncExpr   *call = castNode(FuncExpr, node);

		if (only_counts(call->funcid))
			return find_misread_within(search, call->args);
	}

	return expression_tree_walker(node, find_misread, search);
}

/*
 * Returns a converted column of the table whose old type or text the expression
 * needs, or 0 if there is none.  The expression may be NULL, or a list of keys.
 */
AttrNumber
ulid_misread_column(const UlidTarget *target, const UlidReached *table,
					Node *expression, bool in_index)
{
	Search		search;

	Assert(!bms_is_empty(table->converted));

	if (expression == NULL)
		return InvalidAttrNumber;

	search.target = target;
	search.table = table;
	search.in_index = in_index;
	search.misread = InvalidAttrNumber;

	if (IsA(expression, List))
		find_misread_within(&search, castNode(List, expression));
	else
		find_misread_within(&search, list_make1(expression));
	return search.misread;
}
