/*
 * obstacles.c
 *	  What a conversion would fail on, lose, or change the meaning of.
 *
 * The server would stop at the first of these, perhaps after an hour of
 * rewriting other tables, and some it would not notice at all.  So they are all
 * found beforehand.  Each is named once, as the object that the user has to
 * drop or change: a view however many columns it uses, and a partitioned
 * table's index without its copies.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/dependency.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_class.h"
#include "catalog/pg_index.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_opclass.h"
#include "catalog/pg_partitioned_table.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_statistic_ext.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteSupport.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "convert/convert.h"

typedef struct Obstacle
{
	const char *object;			/* "view public.report" */
	const char *reason;			/* "uses column id of table public.orders" */
} Obstacle;

typedef struct ObstacleSearch
{
	const UlidConversion *conversion;
	const UlidTarget *target;
	const UlidReached *table;	/* the one that is being searched */
	List	   *obstacles;		/* in no order, and with repeats */
} ObstacleSearch;

static void
add_obstacle(ObstacleSearch *search, const char *object, const char *reason)
{
	Obstacle   *obstacle = palloc(sizeof(Obstacle));

	obstacle->object = object;
	obstacle->reason = reason;
	search->obstacles = lappend(search->obstacles, obstacle);
}

static char *
describe(Oid catalog, Oid oid)
{
	ObjectAddress object;

	ObjectAddressSet(object, catalog, oid);
	return getObjectDescription(&object, false);
}

static char *
describe_column(Oid relid, int attnum)
{
	ObjectAddress object;

	ObjectAddressSubSet(object, RelationRelationId, relid, attnum);
	return getObjectDescription(&object, false);
}

/* Describes a column by the table in which it can be altered. */
static char *
describe_original_column(Oid relid, int attnum)
{
	UlidColumnKey original = ulid_original_column(relid, (AttrNumber) attnum);

	return describe_column(original.relid, original.attnum);
}

static char *
describe_index(Oid index)
{
	return describe(RelationRelationId, ulid_original_index(index));
}

/* Describes a column of the table that is being searched. */
static char *
describe_own_column(const ObstacleSearch *search, int attnum)
{
	return describe_original_column(search->table->relid, attnum);
}

/* Reports the object if its expression would not keep its meaning. */
static void
check_expression(ObstacleSearch *search, const char *object, Node *expression,
				 bool in_index)
{
	AttrNumber	attnum;

	attnum = ulid_misread_column(search->target, search->table, expression,
								 in_index);
	if (attnum != InvalidAttrNumber)
		add_obstacle(search, object,
					 psprintf("relies on the text or the type of %s",
							  describe_own_column(search, attnum)));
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
check_index_key(ObstacleSearch *search, const char *index, AttrNumber attnum,
				Oid collation, Oid opclass_oid)
{
	Form_pg_attribute column = ulid_column(search->table->relid, attnum);
	Form_pg_opclass opclass = ULID_FORM(pg_opclass, CLAOID, opclass_oid);
	Oid			new_type = ulid_new_type(search->target, column->atttypid);
	Oid			new_opclass = GetDefaultOpClass(new_type, opclass->opcmethod);

	if (collation != column->attcollation)
		add_obstacle(search, index,
					 psprintf("has a collation on %s",
							  describe_own_column(search, attnum)));
	else if (!opclass->opcdefault || !OidIsValid(new_opclass))
		add_obstacle(search, index,
					 psprintf("has operator class %s on %s",
							  quote_identifier(NameStr(opclass->opcname)),
							  describe_own_column(search, attnum)));
}

static void
check_index(ObstacleSearch *search, Oid oid)
{
	HeapTuple	row = ulid_catalog_row(INDEXRELID, oid);
	Form_pg_index index = (Form_pg_index) GETSTRUCT(row);
	oidvector  *collations = index_vector(row, Anum_pg_index_indcollation);
	oidvector  *opclasses = index_vector(row, Anum_pg_index_indclass);
	char	   *name = describe_index(oid);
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
check_constraint(ObstacleSearch *search, Oid oid)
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
		check_expression(search, describe(ConstraintRelationId, oid),
						 condition, false);
	}
}

/*
 * A cast to the new type vanishes, and leaves the bare column.  The server
 * keeps no statistics object on one column, or on the same one twice.
 */
static void
check_statistics_key(ObstacleSearch *search, const char *object, Node *key)
{
	Node	   *uncast = ulid_cast_argument(key);
	AttrNumber	attnum;

	if (uncast == NULL || exprType(key) != search->target->type)
		return;

	attnum = ulid_id_column(search->table, strip_implicit_coercions(uncast));
	if (attnum != InvalidAttrNumber)
		add_obstacle(search, object,
					 psprintf("has a needless cast of %s",
							  describe_own_column(search, attnum)));
}

static void
check_statistics(ObstacleSearch *search, Oid oid)
{
	HeapTuple	row = ulid_catalog_row(STATEXTOID, oid);
	char	   *name = describe(StatisticExtRelationId, oid);
	Node	   *keys;
	ListCell   *cell;

	keys = ulid_catalog_tree(STATEXTOID, row, Anum_pg_statistic_ext_stxexprs);
	check_expression(search, name, keys, false);
	foreach(cell, (List *) keys)
		check_statistics_key(search, name, lfirst(cell));
}

/* Returns the fixed fields of the row with this OID in an uncached catalog. */
static void *
form_by_oid(Oid catalog, Oid index, AttrNumber oid_field, Oid oid)
{
	List	   *rows = ulid_rows_of(catalog, index, oid_field, oid);

	if (rows == NIL)
		elog(ERROR, "could not find object %u in catalog %u", oid, catalog);
	return GETSTRUCT((HeapTuple) linitial(rows));
}

/* A view is known to users by its own name, and not by that of its rule. */
static char *
describe_rule(Oid oid)
{
	Form_pg_rewrite rule = form_by_oid(RewriteRelationId, RewriteOidIndexId,
									   Anum_pg_rewrite_oid, oid);

	if (strcmp(NameStr(rule->rulename), ViewSelectRuleName) == 0)
		return describe(RelationRelationId, rule->ev_class);
	return describe(RewriteRelationId, oid);
}

/* A partition's copy of a trigger can only be dropped with its original. */
static char *
describe_trigger(Oid oid)
{
	Form_pg_trigger trigger = form_by_oid(TriggerRelationId, TriggerOidIndexId,
										  Anum_pg_trigger_oid, oid);

	if (OidIsValid(trigger->tgparentid))
		return describe_trigger(trigger->tgparentid);
	return describe(TriggerRelationId, oid);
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
					describe_original_column(address.objectId, attnum));
}

/*
 * Reports a view, a policy or the like that uses a converted column, or else
 * the whole row.  The server would refuse the first, and overlook the second.
 */
static void
check_other_use(ObstacleSearch *search, Form_pg_depend use)
{
	Oid			relid = search->table->relid;
	AttrNumber	attnum = (AttrNumber) use->refobjsubid;
	char	   *used;
	char	   *object;

	if (ulid_is_converted(search->conversion, relid, attnum))
		used = describe_own_column(search, attnum);
	else if (ulid_reads_whole_row(use))
		used = psprintf("the whole row of table %s", ulid_quoted_name(relid));
	else
		return;

	if (use->classid == RewriteRelationId)
		object = describe_rule(use->objid);
	else if (use->classid == TriggerRelationId)
		object = describe_trigger(use->objid);
	else if (use->classid == AttrDefaultRelationId)
		object = describe_generated_column(use->objid);
	else
		object = describe(use->classid, use->objid);

	if (object != NULL)
		add_obstacle(search, object, psprintf("uses %s", used));
}

/*
 * Checks one object that depends on the table.  An expression can use the whole
 * row, for which the server records no column.  So each object is checked
 * whichever column it depends on.
 */
static void
check_use(ObstacleSearch *search, Form_pg_depend use)
{
	const UlidConversion *conversion = search->conversion;
	Oid			relid = search->table->relid;

	if (use->classid == RelationRelationId && use->objid == relid)
	{
		/* The columns of a partition key depend on their own table. */
		if (ulid_is_converted(conversion, relid, (AttrNumber) use->objsubid))
			add_obstacle(search, describe_column(relid, use->objsubid),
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

/*
 * A partition key that names a converted column is reported by check_use().
 * One that is a function of the whole row names none, and after the conversion
 * the rows could lie in the wrong partitions.
 */
static void
check_partition_key(ObstacleSearch *search)
{
	Oid			relid = search->table->relid;
	HeapTuple	row = ulid_catalog_row(PARTRELID, relid);
	Bitmapset  *used = NULL;
	Node	   *keys;

	keys = ulid_catalog_tree(PARTRELID, row,
							 Anum_pg_partitioned_table_partexprs);
	pull_varattnos(keys, 1, &used);
	if (bms_is_member(0 - FirstLowInvalidHeapAttributeNumber, used))
		add_obstacle(search, describe(RelationRelationId, relid),
					 "has its whole row in the partition key");
}

/*
 * A converted column leaves its domains behind, and their checks with them.  A
 * domain's NOT NULL can pass to the column, but not to an array's elements.
 */
static void
check_domains(ObstacleSearch *search, const char *column, Oid type,
			  bool is_element)
{
	Form_pg_type form = ULID_FORM(pg_type, TYPEOID, type);
	List	   *rows;
	ListCell   *cell;

	if (IsTrueArrayType(form))
		check_domains(search, column, form->typelem, true);
	if (form->typtype != TYPTYPE_DOMAIN)
		return;

	if (is_element && form->typnotnull)
		add_obstacle(search,
					 psprintf("NOT NULL of domain %s", format_type_be(type)),
					 psprintf("would no longer apply to %s", column));

	rows = ulid_rows_of(ConstraintRelationId, ConstraintTypidIndexId,
						Anum_pg_constraint_contypid, type);
	foreach(cell, rows)
	{
		HeapTuple	row = lfirst(cell);
		Form_pg_constraint check = (Form_pg_constraint) GETSTRUCT(row);

		if (check->contype == CONSTRAINT_CHECK)
			add_obstacle(search,
						 psprintf("check %s of domain %s",
								  quote_identifier(NameStr(check->conname)),
								  format_type_be(type)),
						 psprintf("would no longer apply to %s", column));
	}
	check_domains(search, column, form->typbasetype, is_element);
}

static void
check_default(ObstacleSearch *search, const char *name,
			  Form_pg_attribute column)
{
	UlidDefault verdict = ulid_judge_default(search->target, column);
	char	   *object = psprintf("the default of %s", name);

	if (verdict == ULID_DEFAULT_NO_ID)
		add_obstacle(search, object, "may be no id, or its text would change");
	else if (verdict == ULID_DEFAULT_RANDOM)
		add_obstacle(search, object,
					 "is random: set it to gen_ordered_ulid(), or keep it for secret tokens with timeless => true");
}

static void
check_column(ObstacleSearch *search, Form_pg_attribute column)
{
	char	   *name = describe_own_column(search, column->attnum);
	List	   *origins;

	if (!ulid_is_convertible(search->target, column->atttypid))
		add_obstacle(search, name,
					 psprintf("has type %s", format_type_be(column->atttypid)));
	else
		check_default(search, name, column);

	check_domains(search, name, column->atttypid, false);

	/*
	 * ALTER TABLE starts from one table, and refuses a child that has the
	 * column from outside that table's family too.
	 */
	origins = ulid_column_origins(column->attrelid, NameStr(column->attname));
	if (column->attinhcount > 1 && list_length(origins) > 1)
		add_obstacle(search, describe_column(column->attrelid, column->attnum),
					 "is inherited from more than one table");
}

/* Returns a Form_pg_depend for each object that depends on a type. */
static List *
uses_of_type(Oid type)
{
	ScanKeyData keys[2];
	List	   *rows;
	List	   *uses = NIL;
	ListCell   *cell;

	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(TypeRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber,
				F_OIDEQ, ObjectIdGetDatum(type));
	rows = ulid_scan_catalog(DependRelationId, DependReferenceIndexId, 2, keys);

	foreach(cell, rows)
		uses = lappend(uses, GETSTRUCT((HeapTuple) lfirst(cell)));
	return uses;
}

/*
 * Reports the stored columns that hold the table's rows as values.  The server
 * would have to rewrite those too, and refuses instead.  "type" is the table's
 * row type, or one that contains it: an array, a domain, a composite type or a
 * view's row type.  This follows find_composite_type_dependencies().
 */
static void
check_row_type(ObstacleSearch *search, Oid type)
{
	List	   *uses = uses_of_type(type);
	ListCell   *cell;

	check_stack_depth();

	foreach(cell, uses)
	{
		Form_pg_depend use = lfirst(cell);
		Form_pg_class holder;

		if (use->classid == TypeRelationId)
			check_row_type(search, use->objid);
		if (use->classid != RelationRelationId || use->objsubid <= 0)
			continue;

		holder = ULID_FORM(pg_class, RELOID, use->objid);
		if (RELKIND_HAS_STORAGE(holder->relkind) ||
			RELKIND_HAS_PARTITIONS(holder->relkind))
			add_obstacle(search,
						 describe_original_column(use->objid, use->objsubid),
						 psprintf("holds rows of table %s",
								  ulid_quoted_name(search->table->relid)));
		else if (OidIsValid(holder->reltype))
			check_row_type(search, holder->reltype);
	}
}

/*
 * A partition whose detach is pending would lose its copies of the parent's
 * indexes and constraints, and get none of the new ones.
 */
static void
check_attached(ObstacleSearch *search, Oid relid)
{
	if (get_rel_relispartition(relid) && PartitionHasPendingDetach(relid))
		add_obstacle(search, describe(RelationRelationId, relid),
					 "is being detached: finish that with DETACH PARTITION ... FINALIZE");
}

static void
check_table(ObstacleSearch *search)
{
	Oid			relid = search->table->relid;
	Form_pg_class form = ULID_FORM(pg_class, RELOID, relid);
	List	   *columns = ulid_converted_columns(search->table);
	ListCell   *cell;

	if (form->relkind == RELKIND_FOREIGN_TABLE)
		add_obstacle(search, describe(RelationRelationId, relid),
					 "is stored elsewhere");
	if (OidIsValid(form->reloftype))
		add_obstacle(search, describe(RelationRelationId, relid),
					 "takes its columns from a type");
	if (form->relkind == RELKIND_PARTITIONED_TABLE)
		check_partition_key(search);
	check_attached(search, relid);
	check_row_type(search, form->reltype);

	foreach(cell, columns)
		check_column(search, lfirst(cell));
	foreach(cell, search->table->uses)
		check_use(search, lfirst(cell));
}

/*
 * A foreign key or a deferrable constraint works by triggers, and would get new
 * ones in the ordinary state.  A disabled ON DELETE CASCADE would then delete.
 */
static void
check_constraint_triggers(ObstacleSearch *search, Oid oid)
{
	Form_pg_constraint constraint = ULID_FORM(pg_constraint, CONSTROID, oid);
	Oid			original = ulid_original_key(constraint)->oid;
	List	   *rows;
	ListCell   *cell;

	rows = ulid_rows_of(TriggerRelationId, TriggerConstraintIndexId,
						Anum_pg_trigger_tgconstraint, oid);
	foreach(cell, rows)
	{
		HeapTuple	row = lfirst(cell);
		Form_pg_trigger trigger = (Form_pg_trigger) GETSTRUCT(row);

		if (trigger->tgenabled != TRIGGER_FIRES_ON_ORIGIN)
			add_obstacle(search, describe(ConstraintRelationId, original),
						 "has a trigger that is disabled, or enabled for replicas");
	}
}

/* Checks that an index on a converted column can be made again as it is. */
static void
check_rebuilt_index(ObstacleSearch *search, Oid index)
{
	Oid			constraint = get_index_constraint(index);
	Form_pg_constraint form;

	/* An index that is not valid would come back as one that is in force. */
	if (!get_index_isvalid(index))
		add_obstacle(search, describe_index(index), "is not valid");

	if (!OidIsValid(constraint))
		return;
	check_constraint_triggers(search, constraint);

	/*
	 * A parent's plain index can adopt that of a partition's primary key.
	 * Then the server drops neither without CASCADE.
	 */
	form = ULID_FORM(pg_constraint, CONSTROID, constraint);
	if (get_rel_relispartition(index) && !OidIsValid(form->conparentid))
		add_obstacle(search, describe_index(index),
					 psprintf("has adopted %s",
							  describe(ConstraintRelationId, constraint)));
}

static void
check_rebuilt_check(ObstacleSearch *search, Oid oid)
{
	if (ulid_is_lost_copy(ULID_FORM(pg_constraint, CONSTROID, oid)))
		add_obstacle(search, describe(ConstraintRelationId, oid),
					 "differs from its parent's in its name, comment or validity");
}

/* Both ends of a foreign key must have the new type afterwards. */
static void
check_foreign_key(ObstacleSearch *search, Oid oid)
{
	const UlidConversion *conversion = search->conversion;
	UlidForeignKey *key = ulid_foreign_key(oid);
	Oid			referring_table = key->form->conrelid;
	Oid			key_table = key->form->confrelid;

	check_attached(search, referring_table);
	check_attached(search, key_table);
	check_constraint_triggers(search, oid);

	/* A partition's copy is reported as its original. */
	if (OidIsValid(key->form->conparentid))
		return;

	for (int i = 0; i < key->ncolumns; i++)
	{
		AttrNumber	key_column = key->referenced[i];
		Oid			key_type = get_atttype(key_table, key_column);

		if (!ulid_is_converted(conversion, referring_table, key->referring[i]))
			continue;
		if (ulid_is_converted(conversion, key_table, key_column))
			continue;
		if (ulid_value_type(key_type) == search->target->type)
			continue;

		add_obstacle(search, describe(ConstraintRelationId, oid),
					 psprintf("refers to %s, which would keep its type",
							  describe_column(key_table, key_column)));
	}
}

static int
compare_obstacles(const ListCell *a, const ListCell *b)
{
	const Obstacle *first = lfirst(a);
	const Obstacle *second = lfirst(b);
	int			order = strcmp(first->object, second->object);

	if (order != 0)
		return order;
	return strcmp(first->reason, second->reason);
}

/* Returns a line for each object, with the first of its reasons. */
static List *
one_line_each(List *obstacles)
{
	const char *previous = "";
	List	   *lines = NIL;
	ListCell   *cell;

	list_sort(obstacles, compare_obstacles);
	foreach(cell, obstacles)
	{
		Obstacle   *obstacle = lfirst(cell);

		if (strcmp(obstacle->object, previous) != 0)
			ulid_add_line(&lines, "%s %s", obstacle->object, obstacle->reason);
		previous = obstacle->object;
	}
	return lines;
}

/* Returns a line for each obstacle, sorted, or NIL if the way is clear. */
List *
ulid_find_obstacles(const UlidConversion *conversion)
{
	ObstacleSearch search = {0};
	ListCell   *cell;

	search.conversion = conversion;
	search.target = &conversion->target;

	foreach(cell, conversion->tables)
	{
		CHECK_FOR_INTERRUPTS();
		search.table = lfirst(cell);
		check_table(&search);
	}

	foreach(cell, conversion->foreign_keys)
		check_foreign_key(&search, lfirst_oid(cell));
	foreach(cell, conversion->indexes)
		check_rebuilt_index(&search, lfirst_oid(cell));
	foreach(cell, conversion->checks)
		check_rebuilt_check(&search, lfirst_oid(cell));

	return one_line_each(search.obstacles);
}
