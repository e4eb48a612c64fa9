/*
 * tables.c
 *	  Which generated columns of a table are times of its ids.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/relation.h"
#include "access/table.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_statistic_ext.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "catalog.h"
#include "planner/planner.h"

#define MILLISECOND_DIGITS 3

/* Whether all partitions below a table generate one of its columns as it does */
typedef struct Family
{
	AttrNumber	attnum;
	bool		agrees;
	List	   *members;		/* OIDs, the table's own first */
} Family;

/* Asked of every table in every query, so in a cache that needs no hashing */
static UlidTable tables[256];
static List *families;
static uint64 invalidations;

static void
forget_table(Datum arg, Oid relid)
{
	ListCell   *cell;

	invalidations++;
	if (OidIsValid(relid))
		tables[relid % lengthof(tables)].relid = InvalidOid;
	else
		memset(tables, 0, sizeof(tables));

	foreach(cell, families)
	{
		Family	   *family = lfirst(cell);

		if (!OidIsValid(relid) || list_member_oid(family->members, relid))
		{
			list_free(family->members);
			pfree(family);
			families = foreach_delete_current(families, cell);
		}
	}
}

/* Look through what leaves a time as it is: a domain, or a precision that does not round. */
Node *
ulid_unwrap_time(Node *node)
{
	FuncExpr   *call = (FuncExpr *) ulid_unlabel(node);
	Const	   *digits;

	if (IsA(call, CoerceToDomain))
		return ulid_unwrap_time((Node *) ((CoerceToDomain *) call)->arg);
	if (!IsA(call, FuncExpr) || (call->funcid != F_TIMESTAMP_TIMESTAMP_INT4 && call->funcid != F_TIMESTAMPTZ_TIMESTAMPTZ_INT4))
		return (Node *) call;
	digits = lsecond(call->args);
	if (!IsA(digits, Const) || digits->constisnull || DatumGetInt32(digits->constvalue) < MILLISECOND_DIGITS)
		return (Node *) call;
	return ulid_unwrap_time(linitial(call->args));
}

/* The column in id::timestamptz, id::timestamp or ulid_epoch_ms(id), or else NULL */
Var *
ulid_read_cast(Node *node, Oid *type)
{
	FuncExpr   *call = (FuncExpr *) ulid_unwrap_time(node);
	Var		   *id;

	if (!IsA(call, FuncExpr) ||
		(call->funcid != ulid_objects.functions[ULID_TO_TIMESTAMPTZ] &&
		 call->funcid != ulid_objects.functions[ULID_TO_TIMESTAMP] &&
		 call->funcid != ulid_objects.functions[ULID_TO_EPOCH_MS]))
		return NULL;
	id = (Var *) ulid_unlabel(linitial(call->args));
	*type = call->funcresulttype;
	return IsA(id, Var) && getBaseType(exprType(node)) == *type ? id : NULL;
}

static bool
mentions_cast(Node *node, void *context)
{
	Oid			type;

	return node != NULL &&
		((IsA(node, FuncExpr) && ulid_read_cast(node, &type) != NULL) || expression_tree_walker(node, mentions_cast, context));
}

static void
read_stored(Relation rel, UlidTable *table)
{
	const TupleConstr *constraints = RelationGetDescr(rel)->constr;
	ListCell   *cell;

	for (int i = 0; i < constraints->num_defval && table->nstored < (int) lengthof(table->stored); i++)
	{
		UlidStored *stored = &table->stored[table->nstored];
		Var		   *id;

		stored->attnum = constraints->defval[i].adnum;
		if (TupleDescAttr(RelationGetDescr(rel), stored->attnum - 1)->attgenerated == ATTRIBUTE_GENERATED_STORED &&
			(id = ulid_read_cast(stringToNode(constraints->defval[i].adbin), &stored->type)) != NULL)
		{
			stored->id = id->varattno;
			table->nstored++;
		}
	}
	foreach(cell, RelationGetStatExtList(rel))
		table->has_statistics |= mentions_cast(ulid_catalog_tree(STATEXTOID, ulid_catalog_row(STATEXTOID, lfirst_oid(cell)),
																 Anum_pg_statistic_ext_stxexprs), NULL);
}

/* Of a table that is locked.  The result lasts until the next call. */
const UlidTable *
ulid_table(Oid relid)
{
	static bool registered;
	UlidTable  *cached = &tables[relid % lengthof(tables)];
	UlidTable	table;
	const TupleConstr *constraints;
	Relation	rel;

	if (likely(cached->relid == relid))
		return cached;
	if (!registered)
		CacheRegisterRelcacheCallback(forget_table, 0);
	registered = true;

	memset(&table, 0, sizeof(table));
	table.relid = relid;
	rel = relation_open(relid, NoLock);
	for (int i = 0; i < RelationGetNumberOfAttributes(rel); i++)
		table.may_have_id |= TupleDescAttr(RelationGetDescr(rel), i)->attlen == ULID_LEN;
	constraints = RelationGetDescr(rel)->constr;
	table.has_checks = constraints != NULL && constraints->num_check > 0;

	/* Nobody checks the generated columns of a foreign table. */
	if (constraints != NULL && constraints->has_generated_stored && rel->rd_rel->relkind != RELKIND_FOREIGN_TABLE)
		read_stored(rel, &table);
	relation_close(rel, NoLock);
	*cached = table;
	return cached;
}

const UlidStored *
ulid_find_stored(const UlidTable *table, AttrNumber attnum)
{
	for (int i = 0; i < table->nstored; i++)
	{
		if (table->stored[i].attnum == attnum)
			return &table->stored[i];
	}
	return NULL;
}

/*
 * By the catalogs alone, since a partition that will be pruned must not be
 * locked.  So it may be dropped meanwhile, and nothing here fails on that.
 */
static bool
generates(Oid relid, const char *time, const char *id)
{
	Relation	catalog = table_open(AttributeRelationId, AccessShareLock);
	AttrNumber	attnums[2] = {InvalidAttrNumber, InvalidAttrNumber};
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple	row;
	Node	   *expression;
	Var		   *column;
	Oid			type;

	/* One scan takes half as long as two misses in the server's cache. */
	ScanKeyInit(&keys[0], Anum_pg_attribute_attrelid, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(relid));
	ScanKeyInit(&keys[1], Anum_pg_attribute_attnum, BTGreaterStrategyNumber, F_INT2GT, Int16GetDatum(0));
	scan = systable_beginscan(catalog, AttributeRelidNumIndexId, true, NULL, 2, keys);
	while ((row = systable_getnext(scan)) != NULL)
	{
		Form_pg_attribute form = (Form_pg_attribute) GETSTRUCT(row);

		if (namestrcmp(&form->attname, time) == 0 || namestrcmp(&form->attname, id) == 0)
			attnums[namestrcmp(&form->attname, id) == 0] = form->attnum;
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);

	expression = ulid_column_default(relid, attnums[0]);
	column = expression ? ulid_read_cast(expression, &type) : NULL;
	return column != NULL && column->varattno == attnums[1];
}

static bool
read_partitions(Oid parent, const char *time, const char *id, List **members)
{
	ListCell   *cell;

	check_stack_depth();
	foreach(cell, ulid_rows_of(InheritsRelationId, InheritsParentIndexId, Anum_pg_inherits_inhparent, parent))
	{
		Oid			relid = ((Form_pg_inherits) GETSTRUCT((HeapTuple) lfirst(cell)))->inhrelid;
		char		kind = get_rel_relkind(relid);

		CHECK_FOR_INTERRUPTS();
		*members = lappend_oid(*members, relid);
		if (kind == RELKIND_FOREIGN_TABLE || !generates(relid, time, id) ||
			(kind == RELKIND_PARTITIONED_TABLE && !read_partitions(relid, time, id, members)))
			return false;
	}
	return true;
}

static bool
rely_on(PlannerInfo *root, const Family *family)
{
	/* The plan rests on every partition, even on those that it prunes. */
	root->glob->relationOids = list_concat(root->glob->relationOids, family->members);
	return family->agrees;
}

/* Is this generated column the time of that id in every partition too? */
bool
ulid_partitions_agree(PlannerInfo *root, Oid relid, AttrNumber attnum, AttrNumber id)
{
	Family		family = {attnum, false, list_make1_oid(relid)};
	uint64		before;
	ListCell   *cell;

	/* A partition can be altered under no lock of ours. */
	AcceptInvalidationMessages();
	foreach(cell, families)
	{
		Family	   *known = lfirst(cell);

		if (linitial_oid(known->members) == relid && known->attnum == attnum)
			return rely_on(root, known);
	}

	before = invalidations;
	family.agrees = read_partitions(relid, get_attname(relid, attnum, false), get_attname(relid, id, false), &family.members);
	if (invalidations == before)
	{
		MemoryContext caller = MemoryContextSwitchTo(CacheMemoryContext);

		family.members = list_copy(family.members);
		families = lappend(families, ULID_COPY(&family));
		MemoryContextSwitchTo(caller);
	}
	return rely_on(root, &family);
}
