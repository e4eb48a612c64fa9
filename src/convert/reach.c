/*
 * reach.c
 *	  Find the columns that change with a key, and what is built on them.
 *
 * Foreign keys are followed to the columns that refer, and inheritance both ways.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_statistic_ext.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "convert/convert.h"

static int
compare_lines(const ListCell *a, const ListCell *b)
{
	return strcmp(lfirst(a), lfirst(b));
}

/* Without repeats */
List *
ulid_sorted_lines(List *lines)
{
	List	   *result = NIL;
	ListCell   *cell;

	list_sort(lines, compare_lines);
	foreach(cell, lines)
	{
		if (result == NIL || strcmp(llast(result), lfirst(cell)) != 0)
			result = lappend(result, lfirst(cell));
	}
	return result;
}

Form_pg_attribute
ulid_column(Oid relid, AttrNumber attnum)
{
	return (Form_pg_attribute) GETSTRUCT(ulid_column_row(relid, attnum));
}

bool
ulid_is_converted(const UlidConversion *conversion, Oid relid, AttrNumber attnum)
{
	UlidReached *table = hash_search(conversion->reached, &relid, HASH_FIND, NULL);

	return table != NULL && attnum > 0 && bms_is_member(attnum, table->converted);
}

static void
visit(UlidConversion *conversion, Oid relid, AttrNumber attnum)
{
	bool		found;
	UlidReached *table = hash_search(conversion->reached, &relid, HASH_ENTER, &found);
	Form_pg_attribute column;
	ListCell   *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (!found)
	{
		*table = (UlidReached)
		{
			.relid = relid,.uses = ulid_dependents(relid)
		};
	}
	if (bms_is_member(attnum, table->visited))
		return;
	table->visited = bms_add_member(table->visited, attnum);

	column = ulid_column(relid, attnum);
	if (ulid_value_type(column->atttypid) != conversion->target.type)
	{
		if (table->converted == NULL)
			conversion->tables = lappend(conversion->tables, table);
		table->converted = bms_add_member(table->converted, attnum);
	}

	foreach(cell, table->uses)
	{
		Form_pg_depend use = lfirst(cell);
		UlidForeignKey *key = use->classid == ConstraintRelationId && use->refobjsubid == attnum ?
		ulid_foreign_key(use->objid) : NULL;

		for (int i = 0; key != NULL && i < key->ncolumns; i++)
		{
			if (key->form->confrelid == relid && key->referenced[i] == attnum)
				visit(conversion, key->form->conrelid, key->referring[i]);
		}
	}
	foreach(cell, list_concat(ulid_parents(relid), find_inheritance_children(relid, NoLock)))
	{
		AttrNumber	theirs = get_attnum(lfirst_oid(cell), NameStr(column->attname));

		if (theirs != InvalidAttrNumber)
			visit(conversion, lfirst_oid(cell), theirs);
	}
}

static void
note_use(UlidConversion *conversion, Form_pg_depend use)
{
	if (use->classid == StatisticExtRelationId)
		conversion->statistics = lappend_oid(conversion->statistics, use->objid);
	else if (use->classid == RelationRelationId && get_rel_relkind(use->objid) != RELKIND_SEQUENCE)
		conversion->indexes = lappend_oid(conversion->indexes, use->objid);
	else if (use->classid == ConstraintRelationId)
	{
		Form_pg_constraint constraint = ULID_FORM(pg_constraint, CONSTROID, use->objid);

		if (constraint->contype == CONSTRAINT_FOREIGN)
			conversion->foreign_keys = lappend_oid(conversion->foreign_keys, use->objid);
		else if (OidIsValid(constraint->conindid))
			conversion->indexes = lappend_oid(conversion->indexes, constraint->conindid);
		else
			conversion->checks = lappend_oid(conversion->checks, use->objid);
	}
}

static void
sort_uniquely(List *oids)
{
	list_sort(oids, list_oid_cmp);
	list_deduplicate_oid(oids);
}

void
ulid_reach(UlidConversion *conversion, List *relids, List *attnums)
{
	HASHCTL		control = {.keysize = sizeof(Oid),.entrysize = sizeof(UlidReached),.hcxt = CurrentMemoryContext};
	ListCell   *cell;

	conversion->reached = hash_create("ulid conversion", 16, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	foreach(cell, relids)
		visit(conversion, lfirst_oid(cell), (AttrNumber) list_nth_int(attnums, foreach_current_index(cell)));

	foreach(cell, conversion->tables)
	{
		UlidReached *table = lfirst(cell);
		ListCell   *use;

		foreach(use, table->uses)
		{
			if (ulid_is_converted(conversion, table->relid, (AttrNumber) ((Form_pg_depend) lfirst(use))->refobjsubid))
				note_use(conversion, lfirst(use));
		}
	}
	sort_uniquely(conversion->indexes);
	sort_uniquely(conversion->checks);
	sort_uniquely(conversion->statistics);

	/* A key on other columns may rest on an index that only includes ours. */
	foreach(cell, conversion->indexes)
		conversion->foreign_keys = list_concat(conversion->foreign_keys, get_index_ref_constraints(lfirst_oid(cell)));
	sort_uniquely(conversion->foreign_keys);
}
