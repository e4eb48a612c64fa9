/*
 * statements.c
 *	  The SQL that does a conversion.
 *
 * All the changes stand in one DO block.  A transaction alone would not make them
 * all or nothing, since a client may undo a failed statement and go on.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "convert/convert.h"

typedef struct Script
{
	List	   *names;			/* of the tables that statements are aimed at */
	List	   *before;
	List	   *changes;
	List	   *after;
} Script;

static bool
is_not_null_domain(Oid type)
{
	Form_pg_type form = ULID_FORM(pg_type, TYPEOID, type);

	return form->typtype == TYPTYPE_DOMAIN && (form->typnotnull || is_not_null_domain(form->typbasetype));
}

static void
convert_table(const UlidConversion *conversion, const UlidReached *table, Script *script)
{
	char	   *name = ulid_quoted_name(table->relid);
	const UlidTarget *target = &conversion->target;
	StringInfoData changes;

	initStringInfo(&changes);
	foreach_converted(attnum, table)
	{
		Form_pg_attribute form = ulid_column(table->relid, attnum);
		const char *column = quote_identifier(NameStr(form->attname));
		char	   *type = format_type_be_qualified(ulid_new_type(target, form->atttypid));
		char	   *new_default = ulid_new_default(target, form);

		if (form->atthasdef)
			script->before = lappend(script->before, psprintf("ALTER TABLE ONLY %s ALTER %s DROP DEFAULT;", name, column));
		if (new_default != NULL)
			script->after = lappend(script->after, psprintf("ALTER TABLE ONLY %s ALTER %s SET DEFAULT %s;", name, column, new_default));

		/* A statement on a parent takes in its children. */
		if (form->attinhcount > 0)
			continue;
		appendStringInfo(&changes, "%sALTER %s TYPE %s USING %s::%s", changes.len > 0 ? ", " : "", column, type, column, type);
		if (!form->attnotnull && is_not_null_domain(form->atttypid))
			script->after = lappend(script->after, psprintf("ALTER TABLE %s ALTER %s SET NOT NULL;", name, column));
	}
	if (changes.len > 0)
	{
		script->names = lappend(script->names, name);
		script->changes = lappend(script->changes, psprintf("ALTER TABLE %s %s;", name, changes.data));
	}
}

/* The table that was named first goes first, as an application would take them */
static char *
lock_statement(const UlidConversion *conversion, List *names)
{
	char	   *first = ulid_quoted_name(conversion->relid);
	StringInfoData lock;
	ListCell   *cell;

	initStringInfo(&lock);
	appendStringInfo(&lock, "LOCK TABLE %s", first);
	foreach(cell, names)
	{
		if (strcmp(lfirst(cell), first) != 0)
			appendStringInfo(&lock, ", %s", (char *) lfirst(cell));
	}
	appendStringInfoChar(&lock, ';');
	return lock.data;
}

static char *
as_one_statement(List *lines)
{
	char	   *quote = "$ulid$";
	StringInfoData body;
	ListCell   *cell;

	initStringInfo(&body);
	foreach(cell, lines)
		appendStringInfo(&body, "    %s\n", (char *) lfirst(cell));

	/* Names and comments may hold anything. */
	for (int n = 2; strstr(body.data, quote) != NULL; n++)
		quote = psprintf("$ulid%d$", n);
	return psprintf("DO %s BEGIN\n%sEND %s;", quote, body.data, quote);
}

List *
ulid_write_statements(const UlidConversion *conversion)
{
	Script		script = {0};
	List	   *lines;
	ListCell   *cell;

	foreach(cell, conversion->tables)
		convert_table(conversion, lfirst(cell), &script);
	script.names = ulid_sorted_lines(script.names);

	lines = list_make2(lock_statement(conversion, script.names),
					   psprintf("PERFORM %s.%s;  -- checks the rows", quote_identifier(get_namespace_name(ulid_schema())), conversion->call));
	lines = list_concat(lines, ulid_drop_dependents(conversion));
	lines = list_concat(lines, ulid_sorted_lines(script.before));
	lines = list_concat(lines, ulid_sorted_lines(script.changes));
	lines = list_concat(lines, ulid_sorted_lines(script.after));
	lines = list_concat(lines, ulid_restore_dependents(conversion));

	lines = list_make3("BEGIN;", as_one_statement(lines), "COMMIT;");
	foreach(cell, script.names)
		lines = lappend(lines, psprintf("ANALYZE %s;", (char *) lfirst(cell)));
	return lines;
}
