/*
 * rebuild.c
 *	  The statements for what ALTER COLUMN ... TYPE would not keep as it is.
 *
 * It cannot change both ends of a foreign key at once.  It makes a child's indexes
 * and constraints afresh from the parent's, without their own names, options and
 * marks.  So these are dropped first, and made again afterwards.  It also
 * forgets statistics targets, and who owns a statistics object.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "catalog/pg_index.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_statistic_ext.h"
#include "commands/comment.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "convert/convert.h"

/* An index or a constraint, which may be a child's copy of another */
typedef struct Copy
{
	Oid			oid;
	Oid			table;
	int			depth;			/* of that table in its family */
	Oid			root;			/* the original */
	int			root_depth;
} Copy;

#define add_line(lines, ...) (*(lines) = lappend(*(lines), psprintf(__VA_ARGS__)))

static int
depth_of(Oid table)
{
	int			depth = 0;
	ListCell   *cell;

	foreach(cell, ulid_parents(table))
	{
		int			below_this_one = depth_of(lfirst_oid(cell)) + 1;

		depth = Max(depth, below_this_one);
	}
	return depth;
}

static bool
has_family(Oid table)
{
	return has_subclass(table) || has_superclass(table);
}

static Copy *
make_copy(Oid oid, Oid table, Oid root, Oid root_table)
{
	Copy	   *copy = palloc(sizeof(Copy));

	*copy = (Copy)
	{
		oid, table, depth_of(table), root, depth_of(root_table)
	};
	return copy;
}

/*
 * A parent adopts the first free match that each partition has.  So copies come
 * before their original, and what a partition has for itself after them all.
 */
static int
compare_copies(const ListCell *a, const ListCell *b)
{
	const Copy *x = lfirst(a);
	const Copy *y = lfirst(b);

	if (x->root_depth != y->root_depth)
		return x->root_depth - y->root_depth;
	if (x->root != y->root)
		return x->root < y->root ? -1 : 1;
	return x->depth != y->depth ? y->depth - x->depth : (x->oid > y->oid) - (x->oid < y->oid);
}

static List *
family_indexes(const UlidConversion *conversion)
{
	List	   *copies = NIL;
	ListCell   *cell;

	foreach(cell, conversion->indexes)
	{
		Oid			index = lfirst_oid(cell);
		Oid			table = IndexGetRelation(index, false);
		Oid			root = get_rel_relispartition(index) ? llast_oid(get_partition_ancestors(index)) : index;

		if (has_family(table))
			copies = lappend(copies, make_copy(index, table, root, IndexGetRelation(root, false)));
	}
	list_sort(copies, compare_copies);
	return copies;
}

static bool
differs(Form_pg_constraint copy, Oid parent)
{
	return !OidIsValid(parent) || strcmp(NameStr(copy->conname), get_constraint_name(parent)) != 0 ||
		copy->convalidated != ULID_FORM(pg_constraint, CONSTROID, parent)->convalidated ||
		GetComment(copy->oid, ConstraintRelationId, 0) != NULL;
}

/* CHECK and NOT NULL, children first.  They are matched by name or by column. */
static List *
family_checks(const UlidConversion *conversion)
{
	List	   *copies = NIL;
	ListCell   *cell;

	foreach(cell, conversion->checks)
	{
		Form_pg_constraint check = ULID_FORM(pg_constraint, CONSTROID, lfirst_oid(cell));
		Oid			table = check->conrelid;

		if (check->conislocal ? has_family(table) : get_rel_relispartition(table) &&
			differs(check, get_relation_constraint_oid(get_partition_parent(table, true), NameStr(check->conname), true)))
		{
			Copy	   *copy = palloc(sizeof(Copy));

			*copy = (Copy)
			{
				.oid = check->oid,.table = table,.depth = depth_of(table)
			};
			copies = lappend(copies, copy);
		}
	}
	list_sort(copies, compare_copies);
	return copies;
}

/* The originals, and those copies that differ from what the server would make */
static List *
foreign_keys(const UlidConversion *conversion)
{
	List	   *copies = NIL;
	ListCell   *cell;

	foreach(cell, conversion->foreign_keys)
	{
		Form_pg_constraint key = ULID_FORM(pg_constraint, CONSTROID, lfirst_oid(cell));
		Form_pg_constraint root = ulid_original_key(key);

		/* The copies for partitions that are referred to are the server's. */
		if (key->confrelid == root->confrelid && differs(key, key->conparentid))
			copies = lappend(copies, make_copy(key->oid, key->conrelid, root->oid, root->conrelid));
	}
	list_sort(copies, compare_copies);
	return copies;
}

static void
drop_constraint(List **lines, Oid table, Oid constraint)
{
	add_line(lines, "ALTER TABLE %s DROP CONSTRAINT %s;", ulid_quoted_name(table),
			 quote_identifier(get_constraint_name(constraint)));
}

static void
add_constraint(List **lines, Oid table, Oid constraint)
{
	const char *comment = GetComment(constraint, ConstraintRelationId, 0);

	add_line(lines, "%s;", pg_get_constraintdef_command(constraint));
	if (comment != NULL)
		add_line(lines, "COMMENT ON CONSTRAINT %s ON %s IS %s;", quote_identifier(get_constraint_name(constraint)),
				 ulid_quoted_name(table), quote_literal_cstr(comment));
}

List *
ulid_drop_dependents(const UlidConversion *conversion)
{
	List	   *checks = family_checks(conversion);
	List	   *lines = NIL;
	ListCell   *cell;

	foreach(cell, foreign_keys(conversion))
	{
		Copy	   *key = lfirst(cell);

		if (key->oid == key->root)
			drop_constraint(&lines, key->table, key->oid);
	}
	foreach(cell, family_indexes(conversion))
	{
		Copy	   *index = lfirst(cell);
		Oid			constraint = get_index_constraint(index->oid);

		if (index->oid == index->root && OidIsValid(constraint))
			drop_constraint(&lines, index->table, constraint);
		else if (index->oid == index->root)
			add_line(&lines, "DROP INDEX %s;", ulid_quoted_name(index->oid));
	}
	for (int i = list_length(checks) - 1; i >= 0; i--)
	{
		Copy	   *check = list_nth(checks, i);

		if (ULID_FORM(pg_constraint, CONSTROID, check->oid)->conislocal)
			drop_constraint(&lines, check->table, check->oid);
	}
	return lines;
}

static void
create_index(List **lines, const Copy *index)
{
	Oid			constraint = get_index_constraint(index->oid);
	const char *comment = GetComment(index->oid, RelationRelationId, 0);
	const char *name = quote_identifier(get_rel_name(index->oid));

	if (OidIsValid(constraint))
		add_constraint(lines, index->table, constraint);
	else
		add_line(lines, "%s;", pg_get_indexdef_string(index->oid));

	if (comment != NULL)
		add_line(lines, "COMMENT ON INDEX %s IS %s;", ulid_quoted_name(index->oid), quote_literal_cstr(comment));
	if (get_index_isclustered(index->oid))
		add_line(lines, "ALTER TABLE %s CLUSTER ON %s;", ulid_quoted_name(index->table), name);
	if (get_index_isreplident(index->oid))
		add_line(lines, "ALTER TABLE ONLY %s REPLICA IDENTITY USING INDEX %s;", ulid_quoted_name(index->table), name);
}

static void
restore_index_settings(List **lines, Oid index)
{
	int			ncolumns = ULID_FORM(pg_index, INDEXRELID, index)->indnkeyatts;
	ListCell   *cell;

	for (int attnum = 1; attnum <= ncolumns; attnum++)
	{
		int			target = ulid_statistics_target(ATTNUM, ulid_column_row(index, (AttrNumber) attnum), Anum_pg_attribute_attstattarget);

		if (target >= 0)
			add_line(lines, "ALTER INDEX %s ALTER %d SET STATISTICS %d;", ulid_quoted_name(index), attnum, target);
	}
	foreach(cell, getAutoExtensionsOfObject(RelationRelationId, index))
		add_line(lines, "ALTER INDEX %s DEPENDS ON EXTENSION %s;", ulid_quoted_name(index),
				 quote_identifier(get_extension_name(lfirst_oid(cell))));
}

static void
restore_statistics_settings(List **lines, Oid oid)
{
	HeapTuple	row = ulid_catalog_row(STATEXTOID, oid);
	Form_pg_statistic_ext object = (Form_pg_statistic_ext) GETSTRUCT(row);
	char	   *name = quote_qualified_identifier(get_namespace_name(object->stxnamespace), NameStr(object->stxname));
	int			target = ulid_statistics_target(STATEXTOID, row, Anum_pg_statistic_ext_stxstattarget);

	if (target >= 0)
		add_line(lines, "ALTER STATISTICS %s SET STATISTICS %d;", name, target);
	add_line(lines, "ALTER STATISTICS %s OWNER TO %s;", name, quote_identifier(GetUserNameFromId(object->stxowner, false)));
}

/* A new key is checked by a query, from which forced row security hides rows. */
static void
force_row_security(List **lines, const UlidConversion *conversion, bool force)
{
	List	   *owners = NIL;
	List	   *statements = NIL;
	ListCell   *cell;

	foreach(cell, conversion->tables)
		owners = list_append_unique_oid(owners, ULID_FORM(pg_class, RELOID, ((UlidReached *) lfirst(cell))->relid)->relowner);
	foreach(cell, conversion->foreign_keys)
	{
		Form_pg_constraint key = ULID_FORM(pg_constraint, CONSTROID, lfirst_oid(cell));

		for (int end = 0; end < 2; end++)
		{
			Form_pg_class table = ULID_FORM(pg_class, RELOID, end == 0 ? key->conrelid : key->confrelid);

			if (table->relforcerowsecurity && list_member_oid(owners, table->relowner))
				add_line(&statements, "ALTER TABLE %s %sFORCE ROW LEVEL SECURITY;", ulid_quoted_name(table->oid), force ? "" : "NO ");
		}
	}
	*lines = list_concat(*lines, ulid_sorted_lines(statements));
}

List *
ulid_restore_dependents(const UlidConversion *conversion)
{
	List	   *indexes = family_indexes(conversion);
	List	   *lines = NIL;
	ListCell   *cell;

	foreach(cell, family_checks(conversion))
		add_constraint(&lines, ((Copy *) lfirst(cell))->table, ((Copy *) lfirst(cell))->oid);

	/* A definition names no tablespace if that is the database's own. */
	if (indexes != NIL)
		add_line(&lines, "SET LOCAL default_tablespace = '';");
	foreach(cell, indexes)
		create_index(&lines, lfirst(cell));
	foreach(cell, conversion->indexes)
		restore_index_settings(&lines, lfirst_oid(cell));
	foreach(cell, conversion->statistics)
		restore_statistics_settings(&lines, lfirst_oid(cell));

	force_row_security(&lines, conversion, false);
	foreach(cell, foreign_keys(conversion))
		add_constraint(&lines, ((Copy *) lfirst(cell))->table, ((Copy *) lfirst(cell))->oid);
	force_row_security(&lines, conversion, true);
	return lines;
}
