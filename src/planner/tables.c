/*
 * tables.c
 *	  Which generated columns of a table are times of its ids.
 *
 * This is asked of every table in every query, so the answers are kept in a
 * small cache.  Any catalog look-up can process an invalidation and clear that
 * cache, so callers get copies and never a pointer into it.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_statistic_ext.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "catalog.h"
#include "planner/planner.h"

/* A table has one possible place, by its OID, and evicts what was there. */
static UlidTable cache[256];

static UlidTable *
place_of(Oid relid)
{
	return &cache[relid % lengthof(cache)];
}

/* The server passes InvalidOid when any table may have changed. */
static void
forget_table(Datum arg, Oid relid)
{
	if (OidIsValid(relid))
		place_of(relid)->relid = InvalidOid;
	else
		memset(cache, 0, sizeof(cache));
}

/*
 * If a generated column's expression is a time of an id, returns the id's column
 * and sets *type to the type of the time.  Otherwise returns NULL.
 *
 * The column may be of any domain, since its values were checked when they were
 * stored.
 */
Var *
ulid_read_generation(Node *expression, Oid *type)
{
	Node	   *node = ulid_strip_precision(expression);
	Var		   *id;

	while (IsA(node, CoerceToDomain))
		node = ulid_strip_precision((Node *) ((CoerceToDomain *) node)->arg);

	id = ulid_read_cast(node, type);
	if (id == NULL || getBaseType(exprType(expression)) != *type)
		return NULL;
	return id;
}

/* Could a parent of the table have this generated column as an ordinary one? */
static bool
may_differ_from_parent(Relation rel, const FormData_pg_attribute *column)
{
	if (column->attinhcount == 0)
		return false;

	/* From 16, the server lets no partition differ from its parent in this. */
	return PG_VERSION_NUM < 160000 || !rel->rd_rel->relispartition;
}

static void
read_stored_times(Relation rel, TupleDesc columns, UlidTable *table)
{
	for (int i = 0; i < columns->constr->num_defval; i++)
	{
		const AttrDefault *generation = &columns->constr->defval[i];
		Form_pg_attribute column = TupleDescAttr(columns, generation->adnum - 1);
		UlidStored	stored;
		Var		   *id;

		if (column->attgenerated != ATTRIBUTE_GENERATED_STORED)
			continue;
		stored.attnum = generation->adnum;
		id = ulid_read_generation(stringToNode(generation->adbin), &stored.type);
		if (id == NULL)
			continue;
		stored.id = id->varattno;
		stored.ask_parents = may_differ_from_parent(rel, column);

		table->stored[table->nstored++] = stored;
		if (table->nstored == ULID_MAX_STORED)
			return;
	}
}

static bool
mentions_cast(Node *node, void *context)
{
	Oid			type;

	if (node == NULL)
		return false;
	if (ulid_read_cast(node, &type) != NULL)
		return true;
	return expression_tree_walker(node, mentions_cast, context);
}

/* Does one of the table's statistics objects have a cast of an id to time? */
static bool
has_statistics_on_cast(Relation rel)
{
	ListCell   *cell;

	foreach(cell, RelationGetStatExtList(rel))
	{
		HeapTuple	row = ulid_catalog_row(STATEXTOID, lfirst_oid(cell));
		Node	   *expressions = ulid_catalog_tree(STATEXTOID, row,
													Anum_pg_statistic_ext_stxexprs);

		if (mentions_cast(expressions, NULL))
			return true;
	}
	return false;
}

static pg_noinline UlidTable
read_table(Oid relid)
{
	static bool registered;
	UlidTable	table = {.relid = relid};
	Relation	rel;
	TupleDesc	columns;

	if (!registered)
	{
		CacheRegisterRelcacheCallback(forget_table, 0);
		registered = true;
	}

	rel = relation_open(relid, NoLock);

	/* The pin keeps the descriptor if a look-up rebuilds the table's entry. */
	columns = RelationGetDescr(rel);
	PinTupleDesc(columns);
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (column->attisdropped || column->attlen != ULID_LEN)
			continue;
		table.may_have_id = true;
		if (getBaseType(column->atttypid) == UUIDOID)
			table.has_uuid = true;
	}

	if (columns->constr != NULL)
	{
		table.has_checks = columns->constr->num_check > 0;

		/* Nobody checks the generated columns of a foreign table. */
		if (columns->constr->has_generated_stored &&
			rel->rd_rel->relkind != RELKIND_FOREIGN_TABLE)
		{
			read_stored_times(rel, columns, &table);
			table.has_statistics = has_statistics_on_cast(rel);
		}
	}
	ReleaseTupleDesc(columns);
	relation_close(rel, NoLock);
	return table;
}

/* Describes a table, which the caller must have locked. */
UlidTable
ulid_table(Oid relid)
{
	UlidTable  *cached = place_of(relid);

	if (unlikely(cached->relid != relid))
	{
		UlidTable	table = read_table(relid);

		*cached = table;
	}
	return *cached;
}

/* Is this column a generated time of an id?  If so, sets *stored. */
bool
ulid_find_stored(Oid relid, AttrNumber attnum, UlidStored *stored)
{
	UlidTable	table = ulid_table(relid);

	for (int i = 0; i < table.nstored; i++)
	{
		if (table.stored[i].attnum == attnum)
		{
			*stored = table.stored[i];
			return true;
		}
	}
	return false;
}
