/*
 * obstacle_uses.c
 *	  Find obstacles among the objects that depend on a converted table.
 *
 * Indexes, checks and statistics objects are made again for the new type, so
 * they are obstacles only if they would then fail or mean something else.  A
 * view, a policy or the like is one whenever it uses a converted column.
 */
#include "postgres.h"

#include "catalog/objectaddress.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_class.h"
#include "catalog/pg_index.h"
#include "catalog/pg_opclass.h"
#include "catalog/pg_statistic_ext.h"
#include "commands/defrem.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "convert/obstacles.h"

/* Reports the object if its expression would not keep its meaning. */
static void
check_expression(UlidObstacleSearch *search, const char *object, Node *expression,
				 bool in_index)
{
	AttrNumber	attnum;

	attnum = ulid_misread_column(search->target, search->table, expression,
								 in_index);
	if (attnum != InvalidAttrNumber)
		ulid_add_obstacle(search, object,
						  psprintf("relies on the text or the type of %s",
								   ulid_own_column_title(search, attnum)));
}

/* Returns one of the OID vectors in a row of pg_index. */
static oidvector *
index_vector(HeapTuple row, AttrNumber field)
{
	bool		isnull;
	Datum		vector = SysCacheGetAttr(INDEXRELID, row, field, &isnull);

	Assert(!isnull);
	return (oidvector *) DatumGetPointer(vector);
}

/*
 * The server keeps a collation or an operator class that an index names, and
 * neither would suit a ulid.  If the index names no class, the new type needs a
 * default one for that method, and it has none for SP-GiST, for one.
 */
static void
check_index_key(UlidObstacleSearch *search, const char *index, AttrNumber attnum,
				Oid collation, Oid opclass_oid)
{
	Form_pg_attribute column = ulid_column(search->table->relid, attnum);
	Form_pg_opclass opclass = ULID_FORM(pg_opclass, CLAOID, opclass_oid);
	Oid			new_type = ulid_new_type(search->target, column->atttypid);
	Oid			old_default = GetDefaultOpClass(column->atttypid, opclass->opcmethod);
	Oid			new_default = GetDefaultOpClass(new_type, opclass->opcmethod);

	if (collation != column->attcollation)
		ulid_add_obstacle(search, index,
						  psprintf("has a collation on %s",
								   ulid_own_column_title(search, attnum)));
	else if (opclass_oid != old_default || !OidIsValid(new_default))
		ulid_add_obstacle(search, index,
						  psprintf("has operator class %s on %s",
								   quote_identifier(NameStr(opclass->opcname)),
								   ulid_own_column_title(search, attnum)));
}

static void
check_index(UlidObstacleSearch *search, Oid oid)
{
	HeapTuple	row = ulid_catalog_row(INDEXRELID, oid);
	Form_pg_index index = (Form_pg_index) GETSTRUCT(row);
	oidvector  *collations = index_vector(row, Anum_pg_index_indcollation);
	oidvector  *opclasses = index_vector(row, Anum_pg_index_indclass);
	char	   *name = ulid_index_title(oid);
	Node	   *keys;
	Node	   *predicate;
	int			next_key = 0;

	keys = ulid_catalog_tree(INDEXRELID, row, Anum_pg_index_indexprs);
	check_expression(search, name, keys, true);

	predicate = ulid_catalog_tree(INDEXRELID, row, Anum_pg_index_indpred);
	check_expression(search, name, predicate, true);

	for (int i = 0; i < index->indnkeyatts; i++)
	{
		AttrNumber	attnum = index->indkey.values[i];

		/* A key such as COALESCE(a, b) changes its type with its columns. */
		if (attnum == InvalidAttrNumber)
		{
			Node	   *key = list_nth(castNode(List, keys), next_key++);

			attnum = ulid_id_column(search->table, key);
		}

		if (ulid_is_converted(search->conversion, index->indrelid, attnum))
			check_index_key(search, name, attnum,
							collations->values[i], opclasses->values[i]);
	}
}

static void
check_constraint(UlidObstacleSearch *search, Oid oid)
{
	HeapTuple	row = ulid_catalog_row(CONSTROID, oid);
	Form_pg_constraint constraint = (Form_pg_constraint) GETSTRUCT(row);
	Node	   *condition;

	/* Foreign keys are checked later, when both their ends are known. */
	if (constraint->conrelid != search->table->relid ||
		constraint->contype == CONSTRAINT_FOREIGN)
		return;

	if (OidIsValid(constraint->conindid))
		check_index(search, constraint->conindid);

	/* An inherited check is reported at the table that it comes from. */
	if (constraint->contype == CONSTRAINT_CHECK && constraint->conislocal)
	{
		condition = ulid_catalog_tree(CONSTROID, row,
									  Anum_pg_constraint_conbin);
		check_expression(search, ulid_object_title(ConstraintRelationId, oid),
						 condition, false);
	}
}

/*
 * A cast to the new type vanishes, and leaves the bare column.  The server
 * keeps no statistics object on one column, or on the same one twice.
 */
static void
check_statistics_key(UlidObstacleSearch *search, const char *object, Node *key)
{
	Node	   *uncast = ulid_cast_argument(key);
	AttrNumber	attnum;

	if (uncast == NULL || exprType(key) != search->target->type)
		return;

	attnum = ulid_id_column(search->table, strip_implicit_coercions(uncast));
	if (attnum != InvalidAttrNumber)
		ulid_add_obstacle(search, object,
						  psprintf("has a needless cast of %s",
								   ulid_own_column_title(search, attnum)));
}

static void
check_statistics(UlidObstacleSearch *search, Oid oid)
{
	HeapTuple	row = ulid_catalog_row(STATEXTOID, oid);
	char	   *name = ulid_object_title(StatisticExtRelationId, oid);
	Node	   *keys;
	ListCell   *cell;

	keys = ulid_catalog_tree(STATEXTOID, row, Anum_pg_statistic_ext_stxexprs);
	check_expression(search, name, keys, false);
	foreach(cell, (List *) keys)
		check_statistics_key(search, name, lfirst(cell));
}

/* Returns NULL for an ordinary default, which the script replaces itself. */
static char *
describe_generated_column(Oid attrdef)
{
	ObjectAddress address = GetAttrDefaultColumnAddress(attrdef);
	AttrNumber	attnum = (AttrNumber) address.objectSubId;

	if (ulid_column(address.objectId, attnum)->attgenerated == '\0')
		return NULL;
	return psprintf("generated %s",
					ulid_original_column_title(address.objectId, attnum));
}

/*
 * Reports a view, a policy or the like that uses a converted column, or else
 * the whole row.  The server would refuse the first, and overlook the second.
 */
static void
check_other_use(UlidObstacleSearch *search, Form_pg_depend use)
{
	Oid			relid = search->table->relid;
	AttrNumber	attnum = (AttrNumber) use->refobjsubid;
	char	   *used;
	char	   *object;

	if (ulid_is_converted(search->conversion, relid, attnum))
		used = ulid_own_column_title(search, attnum);
	else if (ulid_reads_whole_row(use, get_rel_type_id(relid)))
		used = psprintf("the whole row of table %s", ulid_quoted_name(relid));
	else
		return;

	if (use->classid == AttrDefaultRelationId)
		object = describe_generated_column(use->objid);
	else
		object = ulid_dependent_title(use);

	if (object != NULL)
		ulid_add_obstacle(search, object, psprintf("uses %s", used));
}

/*
 * Checks one object that depends on the table.  An expression can use the whole
 * row, for which the server records no column.  So each object is checked
 * whichever column it depends on.
 */
void
ulid_check_use(UlidObstacleSearch *search, Form_pg_depend use)
{
	const UlidConversion *conversion = search->conversion;
	Oid			relid = search->table->relid;

	if (use->classid == RelationRelationId && use->objid == relid)
	{
		/* The columns of a partition key depend on their own table. */
		if (ulid_is_converted(conversion, relid, (AttrNumber) use->objsubid))
			ulid_add_obstacle(search, ulid_column_title(relid, use->objsubid),
							  "is in the partition key");
	}
	else if (use->classid == RelationRelationId)
	{
		if (SearchSysCacheExists1(INDEXRELID, ObjectIdGetDatum(use->objid)))
			check_index(search, use->objid);
	}
	else if (use->classid == ConstraintRelationId)
		check_constraint(search, use->objid);
	else if (use->classid == StatisticExtRelationId)
		check_statistics(search, use->objid);
	else
		check_other_use(search, use);
}
