/*
 * defaults.c
 *	  The default that a converted column gets.
 *
 * A default that only draws random bits would give ids with nonsense times, so
 * it is replaced by a generator.  Any other default, such as the current
 * tenant's id, means something to the application, and is only cast.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_proc.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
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
	char	   *name = get_func_name(funcid);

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
			if (is_random_function(funcid))
				*found_random = true;
			else if (funcid >= FirstNormalObjectId ||
					 func_volatile(funcid) != PROVOLATILE_IMMUTABLE)
				return true;
			break;
		case T_List:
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

/*
 * Will a column's default still give the same text?  With DEFAULT '', for one,
 * the conversion would pass and later inserts would fail.
 */
bool
ulid_keeps_default(const UlidTarget *target, Form_pg_attribute column)
{
	Node	   *expression = strip_implicit_coercions(default_of(column));
	Const	   *constant;

	if (expression == NULL || !IsA(expression, Const))
		return true;

	constant = castNode(Const, expression);
	if (constant->constisnull)
		return true;
	if (!ulid_is_convertible(target, constant->consttype))
		return true;
	return ulid_keeps_constant(target, constant);
}

/* Returns the SQL of a column's default after the conversion, or NULL. */
char *
ulid_new_default(const UlidTarget *target, Form_pg_attribute column)
{
	Node	   *old_default = default_of(column);
	Oid			new_type = ulid_new_type(target, column->atttypid);
	bool		is_array = new_type != target->type;

	if (old_default == NULL)
		return NULL;

	/*
	 * Ids that are to hold no time may be secret tokens.  A generator would
	 * take random bits from them, and show when each was made.
	 */
	if (!target->timeless && !is_array && is_only_random(old_default))
	{
		char	   *schema = get_namespace_name(ulid_schema());

		return psprintf("%s.gen_ordered_ulid()", quote_identifier(schema));
	}

	return psprintf("(%s)::%s",
					deparse_expression(old_default, NIL, false, false),
					format_type_be_qualified(new_type));
}
