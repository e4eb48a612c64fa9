/*
 * table.c
 *	  What a table and its descendants have built on the times of their ids.
 *
 * A parent's conditions are restated before the planner looks at its children.
 * So they are looked at here: in the catalogs, because a child that will be
 * pruned must not be locked.  The answers are cached.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_class.h"
#include "catalog/pg_index.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_partitioned_table.h"
#include "catalog/pg_statistic_ext.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "planner/id_time.h"

/* The number that a stored expression gives its own table */
#define OWN_TABLE 1

typedef struct Entry
{
	Oid			relid;
	bool		valid;
	uint64		changes;		/* changes_seen when it was begun */
	UlidTable	table;
} Entry;

static HTAB *cache;

/* A change to any table in the cache outdates the entries of all parents. */
static uint64 changes_seen;

/* Asked of every table in every query, so in a cache that needs no hashing */
static UlidColumns columns_seen[256];

static void
forget_entry(Entry *entry)
{
	changes_seen++;
	entry->valid = false;

	/* A caller may still be reading the list. */
	if (entry->table.descendants == NIL)
		hash_search(cache, &entry->relid, HASH_REMOVE, NULL);
}

static void
forget(Datum arg, Oid relid)
{
	HASH_SEQ_STATUS scan;
	Entry	   *entry;

	if (OidIsValid(relid))
	{
		columns_seen[relid % lengthof(columns_seen)].relid = InvalidOid;
		if ((entry = hash_search(cache, &relid, HASH_FIND, NULL)) != NULL)
			forget_entry(entry);
		return;
	}
	memset(columns_seen, 0, sizeof(columns_seen));
	hash_seq_init(&scan, cache);
	while ((entry = hash_seq_search(&scan)) != NULL)
		forget_entry(entry);
}

static bool
is_stored(const UlidTable *table, AttrNumber attnum)
{
	for (int i = 0; i < table->nstored; i++)
	{
		if (table->stored[i].attnum == attnum)
			return true;
	}
	return false;
}

static bool
mentions_time(Node *node, void *table)
{
	UlidTime	time;

	if (node == NULL)
		return false;
	if (IsA(node, Var))
		return is_stored(table, ((Var *) node)->varattno);
	return (IsA(node, FuncExpr) && ulid_read_cast(node, OWN_TABLE, &time)) ||
		expression_tree_walker(node, mentions_time, table);
}

static void
read_stored_times(Oid relid, UlidTable *table)
{
	ListCell   *cell;

	foreach(cell, ulid_rows_of(AttrDefaultRelationId, AttrDefaultIndexId, Anum_pg_attrdef_adrelid, relid))
	{
		AttrNumber	attnum = ((Form_pg_attrdef) GETSTRUCT((HeapTuple) lfirst(cell)))->adnum;
		UlidTime	time;

		/* Only a generated column's expression can name a column. */
		if (table->nstored < (int) lengthof(table->stored) &&
			ulid_read_cast(ulid_catalog_tree(lfirst(cell), Anum_pg_attrdef_adbin), OWN_TABLE, &time))
		{
			UlidStoredTime stored = {attnum, time.id->varattno, time.type, time.ulid, time.schema};

			table->stored[table->nstored++] = stored;
		}
	}
}

static void
read_own(Oid relid, UlidTable *table)
{
	UlidTable	casts_only = {0};
	ListCell   *cell;

	/* Nobody checks the generated columns of a foreign table. */
	if (get_rel_relkind(relid) != RELKIND_FOREIGN_TABLE)
		read_stored_times(relid, table);

	foreach(cell, ulid_rows_of(StatisticExtRelationId, StatisticExtRelidIndexId, Anum_pg_statistic_ext_stxrelid, relid))
		table->has_statistics |= mentions_time(ulid_catalog_tree(lfirst(cell), Anum_pg_statistic_ext_stxexprs), &casts_only);
	foreach(cell, ulid_rows_of(PartitionedRelationId, PartitionedRelidIndexId, Anum_pg_partitioned_table_partrelid, relid))
		table->divided_by_time |= mentions_time(ulid_catalog_tree(lfirst(cell), Anum_pg_partitioned_table_partexprs), table);

	/* An inherited constraint cannot tell one child from another. */
	foreach(cell, ulid_rows_of(ConstraintRelationId, ConstraintRelidTypidNameIndexId, Anum_pg_constraint_conrelid, relid))
		table->checks_time |= ((Form_pg_constraint) GETSTRUCT((HeapTuple) lfirst(cell)))->coninhcount == 0 &&
		mentions_time(ulid_catalog_tree(lfirst(cell), Anum_pg_constraint_conbin), table);

	foreach(cell, ulid_rows_of(IndexRelationId, IndexIndrelidIndexId, Anum_pg_index_indrelid, relid))
	{
		Form_pg_index index = (Form_pg_index) GETSTRUCT((HeapTuple) lfirst(cell));

		for (int i = 0; i < index->indnkeyatts; i++)
			table->indexes_time |= is_stored(table, index->indkey.values[i]);
		table->indexes_time |= mentions_time(ulid_catalog_tree(lfirst(cell), Anum_pg_index_indexprs), table);
	}
}

/* Does the child have this one too?  Its columns may be in another order. */
static bool
agrees(Oid parent, const UlidStoredTime *stored, Oid relid, const UlidTable *child)
{
	char	   *time = get_attname(parent, stored->attnum, true);
	char	   *id = get_attname(parent, stored->id, true);

	for (int i = 0; i < child->nstored && time != NULL && id != NULL; i++)
	{
		if (child->stored[i].attnum == get_attnum(relid, time))
			return child->stored[i].id == get_attnum(relid, id) && child->children_agree;
	}
	return false;
}

static void
read_children(Oid relid, UlidTable *table)
{
	ListCell   *cell;

	/* An older snapshot still sees a partition that is being detached. */
	foreach(cell, find_inheritance_children_extended(relid, false, NoLock, NULL, NULL))
	{
		UlidTable	child = ulid_table(lfirst_oid(cell));

		table->descendants = list_concat(lappend_oid(table->descendants, lfirst_oid(cell)), child.descendants);
		table->divided_by_time |= child.divided_by_time || child.checks_time;
		table->indexes_time |= child.indexes_time;
		for (int i = 0; i < table->nstored; i++)
			table->children_agree &= agrees(relid, &table->stored[i], lfirst_oid(cell), &child);
	}
}

static void
open_cache(void)
{
	HASHCTL		control = {.keysize = sizeof(Oid),.entrysize = sizeof(Entry)};

	if (cache != NULL)
		return;
	cache = hash_create("ulid tables", 64, &control, HASH_ELEM | HASH_BLOBS);
	CacheRegisterRelcacheCallback(forget, 0);
}

/* Of a table that is locked */
UlidColumns
ulid_columns(Oid relid)
{
	UlidColumns *seen = &columns_seen[relid % lengthof(columns_seen)];
	UlidColumns columns = {.relid = relid};
	Relation	rel;

	if (seen->relid == relid)
		return *seen;
	open_cache();
	rel = relation_open(relid, NoLock);
	for (int i = 0; i < RelationGetNumberOfAttributes(rel); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(rel), i);

		columns.may_have_id |= column->attlen == ULID_LEN;
		columns.has_stored |= column->attgenerated == ATTRIBUTE_GENERATED_STORED;
	}
	relation_close(rel, NoLock);
	return *seen = columns;
}

static Entry *
find_entry(Oid relid)
{
	bool		found;
	Entry	   *entry;

	open_cache();
	entry = hash_search(cache, &relid, HASH_ENTER, &found);
	if (!found)
	{
		entry->valid = false;
		entry->table.descendants = NIL;
	}
	return entry;
}

/* By value, since any use of the catalogs may remove an entry from the cache */
UlidTable
ulid_table(Oid relid)
{
	/* Made first, so that a change during the reading is counted */
	Entry	   *entry = find_entry(relid);
	uint64		changes = changes_seen;
	UlidTable	table = {.children_agree = true};
	MemoryContext caller;

	if (entry->valid && (entry->table.descendants == NIL || entry->changes == changes))
		return entry->table;

	check_stack_depth();
	read_own(relid, &table);
	read_children(relid, &table);

	caller = MemoryContextSwitchTo(CacheMemoryContext);
	table.descendants = list_copy(table.descendants);
	MemoryContextSwitchTo(caller);

	entry = find_entry(relid);
	list_free(entry->table.descendants);
	*entry = (Entry)
	{
		relid, changes == changes_seen, changes, table
	};
	return table;
}
