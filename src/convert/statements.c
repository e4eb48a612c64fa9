/*
 * statements.c
 *	  The script that does a conversion.
 *
 * The script is one DO block, with no BEGIN or COMMIT around it.  So it belongs
 * to its caller's transaction, where a view can be dropped before it and made
 * again after it.  And it is all or nothing, even for a client that undoes a
 * failed statement and goes on.
 *
 * The script spells out the definitions that it drops and restores.  If it is
 * saved and run after the schema has changed, it would bring old ones back.  So
 * it carries a fingerprint of what it does.  Once it has its locks, it repeats
 * the call that wrote it, and goes on only if the new script has the same one.
 */
#include "postgres.h"

#include "access/toast_compression.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"

#include "convert/convert.h"

#define FINGERPRINT_BYTES 12

/* The statements for the columns themselves, each list in no order */
typedef struct ColumnChanges
{
	List	   *tables;			/* the names of the tables that are altered */
	List	   *children;		/* the names of their children by INHERITS */
	List	   *before;			/* these drop the old defaults */
	List	   *types;			/* these change the types, one for a table */
	List	   *after;			/* these set defaults and storage */
	List	   *not_null;		/* these set NOT NULL */
	List	   *old_types;		/* these only go into the fingerprint */
} ColumnChanges;

static bool
is_not_null_domain(Oid type)
{
	Form_pg_type form = ULID_FORM(pg_type, TYPEOID, type);

	if (form->typtype != TYPTYPE_DOMAIN)
		return false;
	return form->typnotnull || is_not_null_domain(form->typbasetype);
}

/*
 * The server would try to cast the old default by itself, and fail where that
 * cast is not an assignment.  Each table of a family can have its own default,
 * hence ONLY.
 */
static void
change_default(ColumnChanges *changes, const UlidTarget *target,
			   Form_pg_attribute column)
{
	char	   *table = ulid_quoted_name(column->attrelid);
	const char *name = quote_identifier(NameStr(column->attname));
	char	   *new_default = ulid_new_default(target, column);

	if (column->atthasdef)
		ulid_add_line(&changes->before,
					  "ALTER TABLE ONLY %s ALTER %s DROP DEFAULT;",
					  table, name);
	if (new_default != NULL)
		ulid_add_line(&changes->after,
					  "ALTER TABLE ONLY %s ALTER %s SET DEFAULT %s;",
					  table, name, new_default);
}

/*
 * A column that leaves a NOT NULL domain must not start to allow NULL.  Setting
 * NOT NULL on a parent takes in its children.  But if the parent has that
 * already, a child by INHERITS may still lack it, and needs its own statement.
 */
static void
keep_not_null(ColumnChanges *changes, Form_pg_attribute column)
{
	UlidColumnKey original;

	if (column->attnotnull || !is_not_null_domain(column->atttypid))
		return;

	original = ulid_original_column(column->attrelid, column->attnum);
	if (column->attinhcount > 0 &&
		!ulid_column(original.relid, (AttrNumber) original.attnum)->attnotnull)
		return;

	ulid_add_line(&changes->not_null, "ALTER TABLE %s ALTER %s SET NOT NULL;",
				  ulid_quoted_name(column->attrelid),
				  quote_identifier(NameStr(column->attname)));
}

static const char *
storage_keyword(char storage)
{
	switch (storage)
	{
		case TYPSTORAGE_PLAIN:
			return "PLAIN";
		case TYPSTORAGE_EXTERNAL:
			return "EXTERNAL";
		case TYPSTORAGE_MAIN:
			return "MAIN";
		default:
			return "EXTENDED";
	}
}

/* A change of type resets these settings, which mean nothing for a single id. */
static void
keep_array_storage(ColumnChanges *changes, Form_pg_attribute column)
{
	char	   *table = ulid_quoted_name(column->attrelid);
	const char *name = quote_identifier(NameStr(column->attname));

	if (!ulid_is_array_type(column->atttypid))
		return;

	if (column->attstorage != TYPSTORAGE_EXTENDED)
		ulid_add_line(&changes->after, "ALTER TABLE ONLY %s ALTER %s SET STORAGE %s;",
					  table, name, storage_keyword(column->attstorage));
	if (CompressionMethodIsValid(column->attcompression))
		ulid_add_line(&changes->after, "ALTER TABLE ONLY %s ALTER %s SET COMPRESSION %s;",
					  table, name, GetCompressionMethodName(column->attcompression));
}

/*
 * Adds the statements for one table.  All its types change in one ALTER TABLE,
 * so that the server rewrites it only once.
 */
static void
change_table(ColumnChanges *changes, const UlidTarget *target,
			 const UlidReached *reached)
{
	char	   *table = ulid_quoted_name(reached->relid);
	List	   *columns = ulid_converted_columns(reached);
	List	   *clauses = NIL;
	ListCell   *cell;

	foreach(cell, columns)
	{
		Form_pg_attribute column = lfirst(cell);
		const char *name = quote_identifier(NameStr(column->attname));
		Oid			new_type = ulid_new_type(target, column->atttypid);
		char	   *type_name = format_type_be_qualified(new_type);

		change_default(changes, target, column);
		keep_not_null(changes, column);
		keep_array_storage(changes, column);

		/* The statements on a parent take in its children. */
		if (column->attinhcount > 0)
			continue;

		ulid_add_line(&clauses, "ALTER %s TYPE %s USING %s::%s",
					  name, type_name, name, type_name);
		ulid_add_line(&changes->old_types, "%s.%s %s",
					  table, name,
					  format_type_with_typemod(column->atttypid, column->atttypmod));
	}

	if (clauses == NIL)
	{
		if (!get_rel_relispartition(reached->relid))
			changes->children = lappend(changes->children, table);
		return;
	}

	changes->tables = lappend(changes->tables, table);
	ulid_add_line(&changes->types, "ALTER TABLE %s %s;",
				  table, ulid_join_lines(ulid_sorted_lines(clauses), ", "));
}

/* Returns the statements that change the schema, in their order. */
static List *
order_changes(const UlidConversion *conversion, const ColumnChanges *changes)
{
	List	   *lines = ulid_drop_dependents(conversion);
	List	   *tables = list_concat_copy(changes->tables, changes->children);

	lines = list_concat(lines, ulid_sorted_lines(changes->before));
	lines = list_concat(lines, ulid_sorted_lines(changes->types));
	lines = list_concat(lines, ulid_sorted_lines(changes->after));
	lines = list_concat(lines, ulid_restore_dependents(conversion));

	/* Any earlier, these would clash with a child's own NOT NULL constraint. */
	lines = list_concat(lines, ulid_sorted_lines(changes->not_null));

	/*
	 * The server throws a column's statistics away with its old type. ANALYZE
	 * takes in a table's partitions, but before 18 no other children.
	 */
	tables = ulid_sorted_lines(tables);
	if (tables != NIL)
		ulid_add_line(&lines, "ANALYZE %s;", ulid_join_lines(tables, ", "));
	return lines;
}

/*
 * Returns a digest of the lines, in hexadecimal.  They are sorted first,
 * because their order depends on OIDs, and a script that was written on one
 * database has to run on another with the same schema.
 */
static char *
fingerprint_of(const List *lines)
{
	char	   *joined = ulid_join_lines(ulid_sorted_lines(lines), "\n");
	char	   *result = palloc0(2 * FINGERPRINT_BYTES + 1);
	Datum		digest;

	/* A text is laid out as a bytea is. */
	digest = DirectFunctionCall1(sha256_bytea, CStringGetTextDatum(joined));
	hex_encode(VARDATA_ANY(DatumGetByteaPP(digest)), FINGERPRINT_BYTES, result);
	return result;
}

/* Lists the functions to read, for whoever reviews a saved script. */
static void
add_function_comments(List **lines, const UlidConversion *conversion)
{
	ListCell   *cell;

	if (conversion->functions == NIL)
		return;

	ulid_add_line(lines, "-- Read these functions first. They may rely on the old types.");
	foreach(cell, conversion->functions)
	{
		char	   *comment = psprintf("--     %s", (char *) lfirst(cell));

		/* A line break in a name would end the comment, and start SQL. */
		for (char *c = comment; *c != '\0'; c++)
		{
			if (*c == '\n' || *c == '\r')
				*c = ' ';
		}
		*lines = lappend(*lines, comment);
	}
}

/*
 * Locks each table whose columns or foreign keys change, so that nothing can
 * change between the check and the work.  Locking a parent locks its children.
 * The table that was named first goes first: it is usually the one with the
 * key, and an application also writes to that before those that refer to it.
 */
static void
add_lock(List **lines, const UlidConversion *conversion, const List *altered)
{
	List	   *keys = ulid_foreign_keys_to_rebuild(conversion);
	List	   *others = list_copy(altered);
	List	   *names;
	char	   *first;
	ListCell   *cell;

	if (altered == NIL)
		return;

	foreach(cell, keys)
	{
		UlidCopy   *key = lfirst(cell);

		if (key->oid == key->original)
			others = lappend(others, ulid_quoted_name(key->table));
	}
	others = ulid_sorted_lines(others);

	first = ulid_quoted_name(conversion->first_table);
	names = list_make1(first);
	foreach(cell, others)
	{
		if (strcmp(lfirst(cell), first) != 0)
			names = lappend(names, lfirst(cell));
	}
	ulid_add_line(lines, "LOCK TABLE %s;", ulid_join_lines(names, ", "));
}

/* Adds the repeated call, which checks both the rows and the schema. */
static void
add_check(List **lines, const UlidConversion *conversion,
		  const char *fingerprint)
{
	const char *schema = quote_identifier(get_namespace_name(ulid_schema()));
	bool		warns;

	/* The user has had the warnings once already. */
	warns = conversion->functions != NIL || conversion->unknown_defaults != NIL;
	if (warns)
		ulid_begin_setting(lines, "client_min_messages", "error");

	ulid_add_line(lines, "-- This checks every row, and that the schema is as it was.");
	ulid_add_line(lines, "PERFORM FROM %s.%s script", schema, conversion->call);
	ulid_add_line(lines, "    WHERE pg_catalog.strpos(script, '%s') > 0;",
				  fingerprint);
	ulid_add_line(lines, "IF NOT FOUND THEN");
	ulid_add_line(lines, "    RAISE object_not_in_prerequisite_state USING");
	ulid_add_line(lines, "        MESSAGE = 'the schema is not the one that this conversion was written for',");
	ulid_add_line(lines, "        HINT = 'Write the script again with ulid_migration_sql().';");
	ulid_add_line(lines, "END IF;");

	if (warns)
		ulid_end_setting(lines, "client_min_messages");
}

static char *
as_do_block(const List *lines)
{
	char	   *body = ulid_join_lines(lines, "\n    ");
	const char *quote = "$ulid$";

	/* The users' names and comments may hold anything, even our quote. */
	for (int n = 2; strstr(body, quote) != NULL; n++)
		quote = psprintf("$ulid%d$", n);

	return psprintf("DO %s DECLARE old_setting pg_catalog.text; BEGIN\n    %s\nEND %s;",
					quote, body, quote);
}

/*
 * Returns the script.  If all the columns have the new type already, it does
 * nothing, but there still is one, so that a migration can always EXECUTE it.
 */
char *
ulid_write_script(const UlidConversion *conversion)
{
	ColumnChanges changes = {0};
	List	   *statements;
	List	   *facts;
	List	   *lines = NIL;
	ListCell   *cell;

	foreach(cell, conversion->tables)
		change_table(&changes, &conversion->target, lfirst(cell));
	statements = order_changes(conversion, &changes);

	facts = list_concat_copy(statements, changes.old_types);
	facts = list_concat(facts, conversion->functions);

	add_function_comments(&lines, conversion);
	add_lock(&lines, conversion, changes.tables);
	add_check(&lines, conversion, fingerprint_of(facts));
	lines = list_concat(lines, statements);
	return as_do_block(lines);
}
