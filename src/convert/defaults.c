/*
 * defaults.c
 *	  The default that a converted column gets.
 *
 * A default is only ever cast to the new type, so it has to give ids.  It
 * cannot be tried out, because that would run its owner's functions.
 *
 * A default that only draws random bits gives ids with nonsense times.  But a
 * generator in its place would make a secret token easier to guess, and nothing
 * tells us whether the column holds such tokens.  So the user has to choose.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "convert/convert.h"

/*
 * Is this one of the well-known functions that give random bits?  They are
 * found by name, since some come from extensions and have no fixed OID.  A
 * user's own function of the same name could do anything, and does not count.
 */
static bool
is_random_function(Oid funcid)
{
	static const char *const names[] = {
		"random", "gen_random_uuid", "gen_random_bytes", "uuidv4",
		"uuid_generate_v1", "uuid_generate_v1mc", "uuid_generate_v4"
	};
	char	   *name = NameStr(ULID_FORM(pg_proc, PROCOID, funcid)->proname);

	if (funcid >= FirstNormalObjectId &&
		!OidIsValid(getExtensionOfObject(ProcedureRelationId, funcid)))
		return false;

	for (size_t i = 0; i < lengthof(names); i++)
	{
		if (strcmp(name, names[i]) == 0)
			return true;
	}
	return false;
}

static bool
calls_random_function(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, FuncExpr) && is_random_function(castNode(FuncExpr, node)->funcid))
		return true;
	return expression_tree_walker(node, calls_random_function, context);
}

/*
 * This walker looks for anything but random bits, constants, casts and the
 * server's immutable functions.  So md5(random()::text) has no meaning, but
 * current_setting('app.tenant') has.  It sets *context, which is a bool, when
 * it passes a random function.
 */
static bool
has_meaning(Node *node, void *context)
{
	bool	   *found_random = context;
	Oid			funcid;

	if (node == NULL)
		return false;

	switch (nodeTag(node))
	{
		case T_FuncExpr:
			funcid = castNode(FuncExpr, node)->funcid;

			/*
			 * Whatever else goes into a hash of random bits, it comes out
			 * random.
			 */
			if (funcid == F_MD5_TEXT && calls_random_function(node, NULL))
			{
				*found_random = true;
				return false;
			}
			if (is_random_function(funcid))
				*found_random = true;
			else if (funcid >= FirstNormalObjectId ||
					 func_volatile(funcid) != PROVOLATILE_IMMUTABLE)
				return true;
			break;
		case T_List:
		case T_ArrayExpr:
		case T_Const:
		case T_RelabelType:
		case T_CoerceViaIO:
		case T_CoerceToDomain:
			break;
		default:
			return true;
	}
	return expression_tree_walker(node, has_meaning, context);
}

static bool
is_only_random(Node *expression)
{
	bool		found_random = false;

	if (has_meaning(expression, &found_random))
		return false;
	return found_random;
}

/*
 * Returns a column's default, or NULL.  A converted column leaves its domain
 * behind, so the domain's default has to become the column's own.
 */
static Node *
default_of(Form_pg_attribute column)
{
	if (column->atthasdef)
		return ulid_column_default(column->attrelid, column->attnum);
	return get_typdefault(column->atttypid);
}

/* Does a cast give something other than the bytes or the text of its id? */
static bool
cast_changes_id(const UlidTarget *target, Oid from, Oid to)
{
	if (to == BYTEAOID)
		return ulid_is_string_type(from);
	return from == UUIDOID && ulid_is_string_type(to) && !target->respell;
}

/* Judges an expression by the worst of the values that it can give. */
static UlidDefault
judge_expression(const UlidTarget *target, Node *node)
{
	Node	   *uncast = ulid_cast_argument(node);
	Oid			type = ulid_value_type(exprType(node));
	UlidDefault worst = ULID_DEFAULT_ID;
	List	   *parts;
	ListCell   *cell;

	check_stack_depth();

	if (IsA(node, Const) && castNode(Const, node)->constisnull)
		return ULID_DEFAULT_ID;
	if (!ulid_is_convertible(target, exprType(node)))
		return ULID_DEFAULT_NO_ID;
	if (IsA(node, Const))
	{
		if (ulid_keeps_constant(target, castNode(Const, node)))
			return ULID_DEFAULT_ID;
		return ULID_DEFAULT_NO_ID;
	}

	/* Every value of these types is an id, however it is worked out. */
	if (type == UUIDOID || type == target->ulid || type == target->lower)
		return ULID_DEFAULT_ID;

	if (uncast != NULL && cast_changes_id(target, ulid_value_type(exprType(uncast)), type))
		return ULID_DEFAULT_NO_ID;

	if (uncast != NULL)
		parts = list_make1(uncast);
	else if (IsA(node, ArrayExpr))
		parts = castNode(ArrayExpr, node)->elements;
	else if (IsA(node, CoalesceExpr))
		parts = castNode(CoalesceExpr, node)->args;
	else if (IsA(node, FuncExpr))
		return ULID_DEFAULT_UNKNOWN;
	else
		return ULID_DEFAULT_NO_ID;

	foreach(cell, parts)
	{
		UlidDefault verdict = judge_expression(target, lfirst(cell));

		worst = Max(worst, verdict);
	}
	return worst;
}

/*
 * Says what a column's default will give after the conversion.  With
 * DEFAULT '', for one, the conversion would pass and later inserts would fail.
 */
UlidDefault
ulid_judge_default(const UlidTarget *target, Form_pg_attribute column)
{
	Node	   *expression = default_of(column);

	if (expression == NULL)
		return ULID_DEFAULT_ID;
	if (!target->timeless && is_only_random(expression))
		return ULID_DEFAULT_RANDOM;
	return judge_expression(target, expression);
}

/* Returns the sorted names of the columns whose defaults we cannot judge. */
List *
ulid_unknown_defaults(const UlidConversion *conversion)
{
	List	   *names = NIL;
	ListCell   *table_cell;

	foreach(table_cell, conversion->tables)
	{
		List	   *columns = ulid_converted_columns(lfirst(table_cell));
		ListCell   *cell;

		foreach(cell, columns)
		{
			Form_pg_attribute column = lfirst(cell);
			UlidColumnKey key;

			if (ulid_judge_default(&conversion->target, column) !=
				ULID_DEFAULT_UNKNOWN)
				continue;

			key = ulid_original_column(column->attrelid, column->attnum);
			names = lappend(names, ulid_column_name(key.relid, (AttrNumber) key.attnum));
		}
	}
	return ulid_sorted_lines(names);
}

/* Returns the SQL of a column's default after the conversion, or NULL. */
char *
ulid_new_default(const UlidTarget *target, Form_pg_attribute column)
{
	Node	   *old_default = default_of(column);
	Oid			new_type = ulid_new_type(target, column->atttypid);

	if (old_default == NULL)
		return NULL;

	return psprintf("(%s)::%s",
					deparse_expression(old_default, NIL, false, false),
					format_type_be_qualified(new_type));
}
