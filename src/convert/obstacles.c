/*
 * obstacles.c
 *	  What a conversion would fail on, lose, or change the meaning of.
 *
 * The server would stop at the first of these, perhaps after an hour of
 * rewriting other tables, and some it would not notice at all.  So they are all
 * found beforehand.  This file looks at the tables, their columns and their
 * keys, and obstacle_uses.c at what else depends on them.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "catalog/pg_index.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_partitioned_table.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "convert/obstacles.h"

/*
 * A partition key that names a converted column is reported by ulid_check_use().
 * One that is a function of the whole row names none, and after the conversion
 * the rows could lie in the wrong partitions.
 */
static void
check_partition_key(UlidObstacleSearch *search)
{
	Oid			relid = search->table->relid;
	HeapTuple	row = ulid_catalog_row(PARTRELID, relid);
	Bitmapset  *used = NULL;
	Node	   *keys;

	keys = ulid_catalog_tree(PARTRELID, row,
							 Anum_pg_partitioned_table_partexprs);
	pull_varattnos(keys, 1, &used);
	if (bms_is_member(0 - FirstLowInvalidHeapAttributeNumber, used))
		ulid_add_obstacle(search, ulid_object_title(RelationRelationId, relid),
						  "has its whole row in the partition key");
}

/*
 * A converted column leaves its domains behind, and their checks with them.  A
 * domain's NOT NULL can pass to the column, but not to an array's elements.
 */
static void
check_domains(UlidObstacleSearch *search, const char *column, Oid type,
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
		ulid_add_obstacle(search,
						  psprintf("NOT NULL of domain %s", format_type_be(type)),
						  psprintf("would no longer apply to %s", column));

	rows = ulid_rows_of(ConstraintRelationId, ConstraintTypidIndexId,
						Anum_pg_constraint_contypid, type);
	foreach(cell, rows)
	{
		HeapTuple	row = lfirst(cell);
		Form_pg_constraint check = (Form_pg_constraint) GETSTRUCT(row);

		if (check->contype == CONSTRAINT_CHECK)
			ulid_add_obstacle(search,
							  psprintf("check %s of domain %s",
									   quote_identifier(NameStr(check->conname)),
									   format_type_be(type)),
							  psprintf("would no longer apply to %s", column));
	}
	check_domains(search, column, form->typbasetype, is_element);
}

static void
check_default(UlidObstacleSearch *search, const char *name,
			  Form_pg_attribute column)
{
	UlidDefault verdict = ulid_judge_default(search->target, column);
	char	   *object = psprintf("the default of %s", name);

	if (verdict == ULID_DEFAULT_NO_ID)
		ulid_add_obstacle(search, object, "may be no id, or its text would change");
	else if (verdict == ULID_DEFAULT_RANDOM)
		ulid_add_obstacle(search, object,
						  "is random: set it to gen_ordered_ulid(), "
						  "or keep it for secret tokens with timeless => true");
}

static void
check_column(UlidObstacleSearch *search, Form_pg_attribute column)
{
	char	   *name = ulid_own_column_title(search, column->attnum);
	List	   *origins;

	if (!ulid_is_convertible(search->target, column->atttypid))
		ulid_add_obstacle(search, name,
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
		ulid_add_obstacle(search, ulid_column_title(column->attrelid, column->attnum),
						  "is inherited from more than one table");
}

/*
 * A view or a policy can read a whole row that a function returns, and then
 * depends only on that function.
 */
static void
check_row_function(UlidObstacleSearch *search, Oid function, Oid type)
{
	ListCell   *cell;

	foreach(cell, ulid_dependents(ProcedureRelationId, function))
	{
		Form_pg_depend use = lfirst(cell);

		if (ulid_reads_whole_row(use, type))
			ulid_add_obstacle(search, ulid_dependent_title(use),
							  psprintf("uses the whole row of table %s",
									   ulid_quoted_name(search->table->relid)));
	}
}

/*
 * Reports the stored columns that hold the table's rows as values.  The server
 * would have to rewrite those too, and refuses instead.  "type" is the table's
 * row type, or one that contains it: an array, a domain, a composite type or a
 * view's row type.  This follows find_composite_type_dependencies().
 *
 * It also reports the stored expressions that name such a type.  Older minor
 * releases overlook those, and crash when they next read a constant of it.
 */
static void
check_row_type(UlidObstacleSearch *search, Oid type)
{
	List	   *uses = ulid_dependents(TypeRelationId, type);
	ListCell   *cell;

	check_stack_depth();

	foreach(cell, uses)
	{
		Form_pg_depend use = lfirst(cell);
		Form_pg_class holder;

		if (ulid_is_use_in_expression(use))
			ulid_add_obstacle(search, ulid_dependent_title(use),
							  psprintf("uses the row type of table %s",
									   ulid_quoted_name(search->table->relid)));

		if (use->classid == ProcedureRelationId)
			check_row_function(search, use->objid, type);
		if (use->classid == TypeRelationId)
			check_row_type(search, use->objid);
		if (use->classid != RelationRelationId || use->objsubid <= 0)
			continue;

		holder = ULID_FORM(pg_class, RELOID, use->objid);
		if (RELKIND_HAS_STORAGE(holder->relkind) ||
			RELKIND_HAS_PARTITIONS(holder->relkind))
			ulid_add_obstacle(search,
							  ulid_original_column_title(use->objid, use->objsubid),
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
check_attached(UlidObstacleSearch *search, Oid relid)
{
	if (get_rel_relispartition(relid) && PartitionHasPendingDetach(relid))
		ulid_add_obstacle(search, ulid_object_title(RelationRelationId, relid),
						  "is being detached: finish that with DETACH PARTITION ... FINALIZE");
}

static void
check_table(UlidObstacleSearch *search)
{
	Oid			relid = search->table->relid;
	Form_pg_class form = ULID_FORM(pg_class, RELOID, relid);
	List	   *columns = ulid_converted_columns(search->table);
	ListCell   *cell;

	if (form->relkind == RELKIND_FOREIGN_TABLE)
		ulid_add_obstacle(search, ulid_object_title(RelationRelationId, relid),
						  "is stored elsewhere");
	if (OidIsValid(form->reloftype))
		ulid_add_obstacle(search, ulid_object_title(RelationRelationId, relid),
						  "takes its columns from a type");
	if (form->relkind == RELKIND_PARTITIONED_TABLE)
		check_partition_key(search);
	check_attached(search, relid);
	check_row_type(search, form->reltype);

	foreach(cell, columns)
		check_column(search, lfirst(cell));
	foreach(cell, search->table->uses)
		ulid_check_use(search, lfirst(cell));
}

/*
 * A foreign key or a deferrable constraint works by triggers, and would get new
 * ones in the ordinary state.  A disabled ON DELETE CASCADE would then delete.
 */
static void
check_constraint_triggers(UlidObstacleSearch *search, Oid oid)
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
			ulid_add_obstacle(search, ulid_object_title(ConstraintRelationId, original),
							  "has a trigger that is disabled, or enabled for replicas");
	}
}

/*
 * A constraint is dropped to be made again.  ON CONFLICT ON CONSTRAINT in a
 * function's body would prevent that, as would a view that groups by the key.
 */
static void
check_constraint_uses(UlidObstacleSearch *search, Oid oid)
{
	ListCell   *cell;

	foreach(cell, ulid_dependents(ConstraintRelationId, oid))
	{
		Form_pg_depend use = lfirst(cell);

		if (use->deptype == DEPENDENCY_NORMAL)
			ulid_add_obstacle(search, ulid_dependent_title(use),
							  psprintf("relies on %s",
									   ulid_object_title(ConstraintRelationId, oid)));
	}
}

/* Checks that an index on a converted column can be made again as it is. */
static void
check_rebuilt_index(UlidObstacleSearch *search, Oid index)
{
	Oid			constraint = get_index_constraint(index);
	Form_pg_constraint form;

	/* An index that is not valid would come back as one that is in force. */
	if (!get_index_isvalid(index))
		ulid_add_obstacle(search, ulid_index_title(index), "is not valid");

	if (!OidIsValid(constraint))
		return;
	check_constraint_triggers(search, constraint);
	check_constraint_uses(search, constraint);

	/* On some servers, the parent would not adopt its partitions' copies. */
	if (get_rel_relkind(index) == RELKIND_PARTITIONED_INDEX &&
		ULID_FORM(pg_index, INDEXRELID, index)->indisexclusion)
		ulid_add_obstacle(search, ulid_index_title(index),
						  "belongs to an exclusion constraint of a partitioned table");

	/*
	 * A parent's plain index can adopt that of a partition's primary key.
	 * Then the server drops neither without CASCADE.
	 */
	form = ULID_FORM(pg_constraint, CONSTROID, constraint);
	if (get_rel_relispartition(index) && !OidIsValid(form->conparentid))
		ulid_add_obstacle(search, ulid_index_title(index),
						  psprintf("has adopted %s",
								   ulid_object_title(ConstraintRelationId, constraint)));
}

static void
check_rebuilt_check(UlidObstacleSearch *search, Oid oid)
{
	if (ulid_is_lost_copy(ULID_FORM(pg_constraint, CONSTROID, oid)))
		ulid_add_obstacle(search, ulid_object_title(ConstraintRelationId, oid),
						  "differs from its parent's in its name, comment or validity");
}

/* Both ends of a foreign key must have the new type afterwards. */
static void
check_foreign_key(UlidObstacleSearch *search, Oid oid)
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

		ulid_add_obstacle(search, ulid_object_title(ConstraintRelationId, oid),
						  psprintf("refers to %s, which would keep its type",
								   ulid_column_title(key_table, key_column)));
	}
}

/* Returns a line for each obstacle, sorted, or NIL if the way is clear. */
List *
ulid_find_obstacles(const UlidConversion *conversion)
{
	UlidObstacleSearch search = {0};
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

	return ulid_obstacle_lines(search.obstacles);
}
