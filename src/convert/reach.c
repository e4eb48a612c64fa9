/*
 * reach.c
 *	  Find the columns that change with a key, and what is built on them.
 *
 * A foreign key is followed from the key to the column that refers to it, but
 * not the other way: naming orders.customer_id must not rewrite the customers.
 * Inheritance is followed both ways, because the server lets a column change
 * its type only in a whole family of tables at once.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_statistic_ext.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "convert/convert.h"

static void visit_column(UlidConversion *conversion, Oid relid,
						 AttrNumber attnum);

/* Returns a copy of a column's row in pg_attribute. */
Form_pg_attribute
ulid_column(Oid relid, AttrNumber attnum)
{
	HeapTuple	row = ulid_column_row(relid, attnum);

	return (Form_pg_attribute) GETSTRUCT(row);
}

/* Returns a column's name in full, as ulid_migration_sql() takes it. */
char *
ulid_column_name(Oid relid, AttrNumber attnum)
{
	char	   *column = get_attname(relid, attnum, false);

	return psprintf("%s.%s", ulid_quoted_name(relid), quote_identifier(column));
}

/* Returns a Form_pg_attribute for each converted column of a table. */
List *
ulid_converted_columns(const UlidReached *table)
{
	List	   *columns = NIL;
	int			attnum = bms_next_member(table->converted, -1);

	while (attnum >= 0)
	{
		columns = lappend(columns,
						  ulid_column(table->relid, (AttrNumber) attnum));
		attnum = bms_next_member(table->converted, attnum);
	}
	return columns;
}

/*
 * Returns the OIDs of the topmost tables from which a table has a column.  That
 * is the table itself if the column is not inherited.  Only a table with
 * several parents can have more than one.
 */
List *
ulid_column_origins(Oid relid, const char *name)
{
	List	   *parents = ulid_parents(relid);
	List	   *origins = NIL;
	ListCell   *cell;

	check_stack_depth();

	foreach(cell, parents)
	{
		Oid			parent = lfirst_oid(cell);

		if (get_attnum(parent, name) != InvalidAttrNumber)
			origins = list_concat_unique_oid(origins,
											 ulid_column_origins(parent, name));
	}

	if (origins == NIL)
		return list_make1_oid(relid);
	return origins;
}

/* Returns the topmost column from which this one is inherited, or itself. */
UlidColumnKey
ulid_original_column(Oid relid, AttrNumber attnum)
{
	char	   *name = get_attname(relid, attnum, false);
	List	   *origins = ulid_column_origins(relid, name);
	UlidColumnKey original;

	original.relid = linitial_oid(origins);
	original.attnum = get_attnum(original.relid, name);
	return original;
}

/* Does the conversion change the type of this column? */
bool
ulid_is_converted(const UlidConversion *conversion, Oid relid,
				  AttrNumber attnum)
{
	UlidReached *table;

	/* A whole row has the number 0, and system columns have lower ones. */
	if (attnum <= 0)
		return false;

	table = hash_search(conversion->reached, &relid, HASH_FIND, NULL);
	if (table == NULL)
		return false;
	return bms_is_member(attnum, table->converted);
}

/* Returns the conversion's entry for a table, which is made on first use. */
static UlidReached *
enter_table(UlidConversion *conversion, Oid relid)
{
	UlidReached *table;
	bool		found;

	table = hash_search(conversion->reached, &relid, HASH_ENTER, &found);
	if (!found)
	{
		table->visited = NULL;
		table->converted = NULL;
		table->uses = ulid_dependents(RelationRelationId, relid);
	}
	return table;
}

/* Visits each column that refers to this one by a foreign key. */
static void
visit_referring_columns(UlidConversion *conversion, const UlidReached *table,
						AttrNumber attnum)
{
	ListCell   *cell;

	foreach(cell, table->uses)
	{
		Form_pg_depend use = lfirst(cell);
		UlidForeignKey *key;

		if (use->classid != ConstraintRelationId || use->refobjsubid != attnum)
			continue;

		/* A foreign key depends on the columns at both of its ends. */
		key = ulid_foreign_key(use->objid);
		if (key == NULL || key->form->confrelid != table->relid)
			continue;

		for (int i = 0; i < key->ncolumns; i++)
		{
			if (key->referenced[i] == attnum)
				visit_column(conversion, key->form->conrelid,
							 key->referring[i]);
		}
	}
}

/*
 * Visits the column of this name in a table's parents and children.  Its
 * number can differ in each, and a parent need not have it at all.
 *
 * ALTER TABLE passes over a partition whose detach is pending, but dropping the
 * parent's constraints still drops that partition's.  So it is visited too, for
 * obstacles.c to name.
 */
static void
visit_relatives(UlidConversion *conversion, Oid relid, const char *name)
{
	List	   *parents = ulid_parents(relid);
	List	   *children;
	List	   *relatives;
	ListCell   *cell;

	children = find_inheritance_children_extended(relid, false, NoLock,
												  NULL, NULL);
	relatives = list_concat(parents, children);
	foreach(cell, relatives)
	{
		Oid			relative = lfirst_oid(cell);
		AttrNumber	attnum = get_attnum(relative, name);

		if (attnum != InvalidAttrNumber)
			visit_column(conversion, relative, attnum);
	}
}

/*
 * Adds a column to the conversion, with all the columns that must follow it.
 *
 * A column that has the new type already is left as it is, but the search goes
 * on through it.  That is how naming a ulid key converts a text column that
 * refers to it.
 */
static void
visit_column(UlidConversion *conversion, Oid relid, AttrNumber attnum)
{
	UlidReached *table;
	Form_pg_attribute column;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();

	table = enter_table(conversion, relid);
	if (bms_is_member(attnum, table->visited))
		return;
	table->visited = bms_add_member(table->visited, attnum);

	column = ulid_column(relid, attnum);
	if (ulid_value_type(column->atttypid) != conversion->target.type)
	{
		if (bms_is_empty(table->converted))
			conversion->tables = lappend(conversion->tables, table);
		table->converted = bms_add_member(table->converted, attnum);
	}

	visit_referring_columns(conversion, table, attnum);
	visit_relatives(conversion, relid, NameStr(column->attname));
}

/* A primary key, a unique or an exclusion constraint is noted as its index. */
static void
note_constraint(UlidConversion *conversion, Oid oid)
{
	Form_pg_constraint constraint = ULID_FORM(pg_constraint, CONSTROID, oid);

	if (constraint->contype == CONSTRAINT_FOREIGN)
		conversion->foreign_keys = lappend_oid(conversion->foreign_keys, oid);
	else if (OidIsValid(constraint->conindid))
		conversion->indexes = lappend_oid(conversion->indexes,
										  constraint->conindid);
	else
		conversion->checks = lappend_oid(conversion->checks, oid);
}

/*
 * Notes the constraints, indexes and statistics objects on a table's converted
 * columns.  Whatever else depends on those is left to obstacles.c.
 */
static void
note_dependents(UlidConversion *conversion, const UlidReached *table)
{
	ListCell   *cell;

	foreach(cell, table->uses)
	{
		Form_pg_depend use = lfirst(cell);
		Oid			oid = use->objid;

		if (!bms_is_member(use->refobjsubid, table->converted))
			continue;

		if (use->classid == ConstraintRelationId)
			note_constraint(conversion, oid);
		else if (use->classid == StatisticExtRelationId)
			conversion->statistics = lappend_oid(conversion->statistics, oid);
		else if (use->classid == RelationRelationId &&
				 get_rel_relkind(oid) != RELKIND_SEQUENCE)
			conversion->indexes = lappend_oid(conversion->indexes, oid);
	}
}

static void
sort_uniquely(List *oids)
{
	list_sort(oids, list_oid_cmp);
	list_deduplicate_oid(oids);
}

/*
 * Fills in a conversion's tables and the objects on them, starting from the
 * columns that the user named.  The two lists give those columns in pairs.
 */
void
ulid_reach(UlidConversion *conversion, List *relids, List *attnums)
{
	HASHCTL		control;
	ListCell   *cell;
	ListCell   *attnum_cell;

	Assert(list_length(relids) == list_length(attnums));

	control.keysize = sizeof(Oid);
	control.entrysize = sizeof(UlidReached);
	control.hcxt = CurrentMemoryContext;
	conversion->reached = hash_create("ulid conversion", 16, &control,
									  HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);

	forboth(cell, relids, attnum_cell, attnums)
	{
		AttrNumber	attnum = (AttrNumber) lfirst_int(attnum_cell);

		visit_column(conversion, lfirst_oid(cell), attnum);
	}

	foreach(cell, conversion->tables)
		note_dependents(conversion, lfirst(cell));
	sort_uniquely(conversion->indexes);
	sort_uniquely(conversion->checks);
	sort_uniquely(conversion->statistics);

	/*
	 * A foreign key on n can rest on the index of UNIQUE (n) INCLUDE (id).
	 * That index cannot be built again while the key is there.
	 */
	foreach(cell, conversion->indexes)
	{
		List	   *keys = get_index_ref_constraints(lfirst_oid(cell));

		conversion->foreign_keys = list_concat(conversion->foreign_keys, keys);
	}
	sort_uniquely(conversion->foreign_keys);
}
