/*
 * rebuild.c
 *	  The statements for what ALTER COLUMN ... TYPE would not keep as it is.
 *
 * copies.c chooses the indexes and constraints that are dropped before the
 * types change and created afterwards.  The server rebuilds the others itself,
 * but forgets their statistics targets, and who owns a statistics object.  So
 * those settings are put back too.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "catalog/pg_index.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_statistic_ext.h"
#include "commands/comment.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "convert/convert.h"

/*
 * Nothing is locked while the script is written, so any object may be gone.  Names
 * come from ULID_FORM(), which then raises an error where the server's own
 * look-ups would return NULL.
 */
static char *
constraint_name(Oid oid)
{
	return NameStr(ULID_FORM(pg_constraint, CONSTROID, oid)->conname);
}

static void
drop_constraint(List **lines, Oid table, Oid constraint)
{
	char	   *name = constraint_name(constraint);

	ulid_add_line(lines, "ALTER TABLE %s DROP CONSTRAINT %s;",
				  ulid_quoted_name(table), quote_identifier(name));
}

static void
drop_index(List **lines, const UlidCopy *index)
{
	Oid			constraint = get_index_constraint(index->oid);

	if (OidIsValid(constraint))
		drop_constraint(lines, index->table, constraint);
	else
		ulid_add_line(lines, "DROP INDEX %s;", ulid_quoted_name(index->oid));
}

/*
 * Returns the statements that come before the types change.  Only originals
 * are dropped, and the server drops their copies with them.
 */
List *
ulid_drop_dependents(const UlidConversion *conversion)
{
	List	   *keys = ulid_foreign_keys_to_rebuild(conversion);
	List	   *indexes = ulid_indexes_to_rebuild(conversion);
	List	   *checks = ulid_checks_to_rebuild(conversion);
	List	   *lines = NIL;
	ListCell   *cell;

	foreach(cell, keys)
	{
		UlidCopy   *key = lfirst(cell);

		if (key->oid == key->original)
			drop_constraint(&lines, key->table, key->oid);
	}

	foreach(cell, indexes)
	{
		UlidCopy   *index = lfirst(cell);

		if (index->oid == index->original)
			drop_index(&lines, index);
	}

	/* A child cannot drop a check that it still inherits: parents go first. */
	for (int i = list_length(checks) - 1; i >= 0; i--)
	{
		UlidCopy   *check = list_nth(checks, i);

		if (ULID_FORM(pg_constraint, CONSTROID, check->oid)->conislocal)
			drop_constraint(&lines, check->table, check->oid);
	}
	return lines;
}

/*
 * Returns the command that adds a constraint.  Before 18, a primary key would
 * make its columns NOT NULL in the children by INHERITS too, where they need
 * not have been.  So that command gets an ONLY, which the server never prints.
 */
static char *
constraint_command(Oid table, Oid constraint)
{
	const char *start = "ALTER TABLE ";
	char	   *command = pg_get_constraintdef_command(constraint);
	Form_pg_constraint form = ULID_FORM(pg_constraint, CONSTROID, constraint);

	if (form->contype != CONSTRAINT_PRIMARY ||
		get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE)
		return command;

	Assert(strncmp(command, start, strlen(start)) == 0);
	return psprintf("%sONLY %s", start, command + strlen(start));
}

static void
add_constraint(List **lines, Oid table, Oid constraint)
{
	char	   *name = constraint_name(constraint);
	char	   *comment = GetComment(constraint, ConstraintRelationId, 0);

	ulid_add_line(lines, "%s;", constraint_command(table, constraint));
	if (comment != NULL)
		ulid_add_line(lines, "COMMENT ON CONSTRAINT %s ON %s IS %s;",
					  quote_identifier(name), ulid_quoted_name(table),
					  quote_literal_cstr(comment));
}

static void
add_constraints(List **lines, List *copies)
{
	ListCell   *cell;

	foreach(cell, copies)
	{
		UlidCopy   *constraint = lfirst(cell);

		add_constraint(lines, constraint->table, constraint->oid);
	}
}

/* Creates an index again, with the marks that its definition leaves out. */
static void
create_index(List **lines, const UlidCopy *index)
{
	Oid			constraint = get_index_constraint(index->oid);
	char	   *comment = GetComment(index->oid, RelationRelationId, 0);
	char	   *table = ulid_quoted_name(index->table);
	Form_pg_class form = ULID_FORM(pg_class, RELOID, index->oid);
	const char *name = quote_identifier(NameStr(form->relname));

	if (OidIsValid(constraint))
		add_constraint(lines, index->table, constraint);
	else
		ulid_add_line(lines, "%s;", pg_get_indexdef_string(index->oid));

	if (comment != NULL)
		ulid_add_line(lines, "COMMENT ON INDEX %s IS %s;",
					  ulid_quoted_name(index->oid),
					  quote_literal_cstr(comment));
	if (get_index_isclustered(index->oid))
		ulid_add_line(lines, "ALTER TABLE %s CLUSTER ON %s;", table, name);
	if (get_index_isreplident(index->oid))
		ulid_add_line(lines,
					  "ALTER TABLE ONLY %s REPLICA IDENTITY USING INDEX %s;",
					  table, name);
}

/*
 * The definition of an index in the database's own tablespace names none, so
 * the session's default_tablespace would move the index elsewhere.
 */
static void
create_indexes(List **lines, List *indexes)
{
	ListCell   *cell;

	if (indexes == NIL)
		return;

	ulid_begin_setting(lines, "default_tablespace", "");
	foreach(cell, indexes)
		create_index(lines, lfirst(cell));
	ulid_end_setting(lines, "default_tablespace");
}

/* An index loses these settings whether we or the server build it again. */
static void
restore_index_settings(List **lines, Oid oid)
{
	Form_pg_index index = ULID_FORM(pg_index, INDEXRELID, oid);
	char	   *name = ulid_quoted_name(oid);
	List	   *extensions = getAutoExtensionsOfObject(RelationRelationId, oid);
	ListCell   *cell;

	for (int attnum = 1; attnum <= index->indnkeyatts; attnum++)
	{
		HeapTuple	column = ulid_column_row(oid, (AttrNumber) attnum);
		int			target;

		target = ulid_statistics_target(ATTNUM, column,
										Anum_pg_attribute_attstattarget);
		if (target >= 0)
			ulid_add_line(lines, "ALTER INDEX %s ALTER %d SET STATISTICS %d;",
						  name, attnum, target);
	}

	foreach(cell, extensions)
	{
		char	   *extension = get_extension_name(lfirst_oid(cell));

		if (extension == NULL)
			elog(ERROR, "could not find extension %u", lfirst_oid(cell));
		ulid_add_line(lines, "ALTER INDEX %s DEPENDS ON EXTENSION %s;",
					  name, quote_identifier(extension));
	}
}

/*
 * The server makes a statistics object again with the default target, and may
 * give it to whoever runs the script.
 */
static void
restore_statistics_settings(List **lines, Oid oid)
{
	HeapTuple	row = ulid_catalog_row(STATEXTOID, oid);
	Form_pg_statistic_ext object = (Form_pg_statistic_ext) GETSTRUCT(row);
	Form_pg_namespace schema = ULID_FORM(pg_namespace, NAMESPACEOID, object->stxnamespace);
	char	   *owner = GetUserNameFromId(object->stxowner, false);
	char	   *name;
	int			target;

	name = quote_qualified_identifier(NameStr(schema->nspname), NameStr(object->stxname));
	target = ulid_statistics_target(STATEXTOID, row,
									Anum_pg_statistic_ext_stxstattarget);
	if (target >= 0)
		ulid_add_line(lines, "ALTER STATISTICS %s SET STATISTICS %d;",
					  name, target);
	ulid_add_line(lines, "ALTER STATISTICS %s OWNER TO %s;",
				  name, quote_identifier(owner));
}

/*
 * Returns the names of the tables, at either end of a foreign key, that force
 * row security on their owner.  Only a table of someone who also owns a
 * converted table counts, since the script could not alter any other.
 */
static List *
tables_that_force_row_security(const UlidConversion *conversion)
{
	List	   *owners = NIL;
	List	   *ends = NIL;
	List	   *names = NIL;
	ListCell   *cell;

	foreach(cell, conversion->tables)
	{
		UlidReached *table = lfirst(cell);
		Form_pg_class form = ULID_FORM(pg_class, RELOID, table->relid);

		owners = list_append_unique_oid(owners, form->relowner);
	}

	foreach(cell, conversion->foreign_keys)
	{
		Oid			oid = lfirst_oid(cell);
		Form_pg_constraint key = ULID_FORM(pg_constraint, CONSTROID, oid);

		ends = lappend_oid(ends, key->conrelid);
		ends = lappend_oid(ends, key->confrelid);
	}

	foreach(cell, ends)
	{
		Form_pg_class form = ULID_FORM(pg_class, RELOID, lfirst_oid(cell));

		if (form->relforcerowsecurity &&
			list_member_oid(owners, form->relowner))
			names = lappend(names, ulid_quoted_name(form->oid));
	}
	return ulid_sorted_lines(names);
}

/*
 * The server checks a new foreign key with a query, from which forced row
 * security hides rows.  A sound key would then be refused.  So the force is
 * lifted meanwhile, which no other session sees: the tables are locked.
 */
static void
add_foreign_keys(List **lines, const UlidConversion *conversion)
{
	List	   *forced = tables_that_force_row_security(conversion);
	ListCell   *cell;

	foreach(cell, forced)
		ulid_add_line(lines, "ALTER TABLE %s NO FORCE ROW LEVEL SECURITY;",
					  (char *) lfirst(cell));

	add_constraints(lines, ulid_foreign_keys_to_rebuild(conversion));

	foreach(cell, forced)
		ulid_add_line(lines, "ALTER TABLE %s FORCE ROW LEVEL SECURITY;",
					  (char *) lfirst(cell));
}

/* Returns the statements that come after the types have changed. */
List *
ulid_restore_dependents(const UlidConversion *conversion)
{
	List	   *lines = NIL;
	ListCell   *cell;

	add_constraints(&lines, ulid_checks_to_rebuild(conversion));
	create_indexes(&lines, ulid_indexes_to_rebuild(conversion));

	foreach(cell, conversion->indexes)
		restore_index_settings(&lines, lfirst_oid(cell));
	foreach(cell, conversion->statistics)
		restore_statistics_settings(&lines, lfirst_oid(cell));

	/* These come last, because each needs a unique index to refer to. */
	add_foreign_keys(&lines, conversion);
	return lines;
}
