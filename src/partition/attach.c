/*
 * attach.c
 *	  Make one partition, and attach it.
 *
 * CREATE TABLE ... PARTITION OF would wait for every open reader of the parent,
 * and stall all inserts behind it.  So we create an ordinary table and attach
 * it, which readers and writers of the parent do not notice.  ATTACH adds the
 * parent's indexes, foreign keys and triggers just the same.
 *
 * As with PARTITION OF, the partition gets no row security.  With that and no
 * policy, a subscription would copy none of its rows, and report success.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "commands/defrem.h"
#include "commands/tablespace.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/relcache.h"

#include "partition/partition.h"

/*
 * We use at most this much of the parent's name.  The server shortens a table's
 * name to name its indexes, and the date at the end should survive that.
 */
#define MAX_STEM_BYTES 40

/* What create_and_attach() is to make */
typedef struct NewPartition
{
	Form_pg_class parent;
	UlidPartition *partition;	/* has the bounds, and receives the OID */
	const char *label;			/* ends the name */
} NewPartition;

/* A table needs its name for its row type too. */
static bool
name_is_taken(const char *name, Oid schema)
{
	if (OidIsValid(get_relname_relid(name, schema)))
		return true;
	return SearchSysCacheExists2(TYPENAMENSP, CStringGetDatum(name),
								 ObjectIdGetDatum(schema));
}

/* Return logs_p20260131, or if that is taken logs_p20260131_2, and so on. */
static char *
choose_name(Form_pg_class parent, const char *label)
{
	const char *stem = NameStr(parent->relname);
	int			stem_bytes = ulid_clip(stem, strlen(stem), MAX_STEM_BYTES);
	char	   *plain = psprintf("%.*s_p%s", stem_bytes, stem, label);
	char	   *name = plain;

	for (int n = 2; name_is_taken(name, parent->relnamespace); n++)
		name = psprintf("%s_%d", plain, n);
	return name;
}

/* Create an empty table like the parent, in its schema, and return its OID. */
static Oid
create_table(Form_pg_class parent, const char *name)
{
	char	   *schema = get_namespace_name(parent->relnamespace);
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql,
					 "CREATE TABLE %s (LIKE %s INCLUDING DEFAULTS "
					 "INCLUDING CONSTRAINTS INCLUDING GENERATED "
					 "INCLUDING STORAGE INCLUDING COMPRESSION)",
					 quote_qualified_identifier(schema, name),
					 ulid_quoted_name(parent->oid));
	if (OidIsValid(parent->relam))
	{
		char	   *method = get_am_name(parent->relam);

		appendStringInfo(&sql, " USING %s", quote_identifier(method));
	}
	if (OidIsValid(parent->reltablespace))
	{
		char	   *tablespace = get_tablespace_name(parent->reltablespace);

		appendStringInfo(&sql, " TABLESPACE %s", quote_identifier(tablespace));
	}
	ulid_run(sql.data);
	return get_relname_relid(name, parent->relnamespace);
}

static const char *
role_as_sql(Oid role)
{
	if (role == ACL_ID_PUBLIC)
		return "PUBLIC";
	return quote_identifier(GetUserNameFromId(role, false));
}

/*
 * Take back what ALTER DEFAULT PRIVILEGES granted on a new table.  A grant on a
 * partition would lead past the parent's privileges and policies.
 */
static void
revoke_default_privileges(Oid relid)
{
	HeapTuple	row = ulid_catalog_row(RELOID, relid);
	Datum		value;
	bool		isnull;
	Acl		   *acl;

	value = SysCacheGetAttr(RELOID, row, Anum_pg_class_relacl, &isnull);
	if (isnull)
		return;

	acl = DatumGetAclP(value);
	for (int i = 0; i < ACL_NUM(acl); i++)
	{
		Oid			grantee = ACL_DAT(acl)[i].ai_grantee;

		if (grantee != GetUserId())
			ulid_run(psprintf("REVOKE ALL ON %s FROM %s",
							  ulid_quoted_name(relid), role_as_sql(grantee)));
	}
}

static char *
edge_as_sql(const UlidEdge *edge)
{
	/* A new partition starts at a time, or where another one ends. */
	Assert(edge->kind != PARTITION_RANGE_DATUM_MINVALUE);

	if (edge->kind == PARTITION_RANGE_DATUM_MAXVALUE)
		return "MAXVALUE";
	return ulid_as_literal(&edge->id);
}

/*
 * Return the partition's copy of the index that is its parent's replica
 * identity, or InvalidOid.
 */
static Oid
find_identity_index(Oid partition)
{
	Relation	rel = table_open(partition, NoLock);
	List	   *indexes = RelationGetIndexList(rel);
	ListCell   *cell;

	table_close(rel, NoLock);
	foreach(cell, indexes)
	{
		Oid			index = lfirst_oid(cell);

		if (get_rel_relispartition(index) &&
			get_index_isreplident(get_partition_parent(index, false)))
			return index;
	}
	return InvalidOid;
}

/*
 * The server passes a replica identity on to no new partition.  In a published
 * table with no primary key, updates would then fail from the partition's first
 * day.
 */
static void
copy_replica_identity(Form_pg_class parent, Oid partition)
{
	Oid			index = find_identity_index(partition);
	const char *identity;

	if (parent->relreplident == REPLICA_IDENTITY_FULL)
		identity = "FULL";
	else if (parent->relreplident == REPLICA_IDENTITY_NOTHING)
		identity = "NOTHING";
	else if (OidIsValid(index))
		identity = psprintf("USING INDEX %s",
							quote_identifier(get_rel_name(index)));
	else
		return;

	ulid_run(psprintf("ALTER TABLE %s REPLICA IDENTITY %s",
					  ulid_quoted_name(partition), identity));
}

/* The server does not pass on the columns' statistics targets either. */
static void
copy_statistics_targets(Form_pg_class parent, Oid partition)
{
	for (AttrNumber attnum = 1; attnum <= parent->relnatts; attnum++)
	{
		HeapTuple	column = SearchSysCacheCopyAttNum(parent->oid, attnum);
		int			target;
		char	   *name;

		/* A dropped column is not found. */
		if (!HeapTupleIsValid(column))
			continue;

		target = ulid_statistics_target(ATTNUM, column,
										Anum_pg_attribute_attstattarget);
		if (target < 0)
			continue;

		name = get_attname(parent->oid, attnum, false);
		ulid_run(psprintf("ALTER TABLE %s ALTER %s SET STATISTICS %d",
						  ulid_quoted_name(partition), quote_identifier(name),
						  target));
	}
}

/* Make a NewPartition.  This is a UlidStep, which fails only by an error. */
static bool
create_and_attach(void *arg)
{
	NewPartition *request = arg;
	Form_pg_class parent = request->parent;
	UlidPartition *partition = request->partition;
	Oid			relid;

	relid = create_table(parent, choose_name(parent, request->label));
	revoke_default_privileges(relid);
	if (parent->relowner != GetUserId())
		ulid_run(psprintf("ALTER TABLE %s OWNER TO %s",
						  ulid_quoted_name(relid),
						  role_as_sql(parent->relowner)));

	ulid_run(psprintf("ALTER TABLE %s ATTACH PARTITION %s "
					  "FOR VALUES FROM (%s) TO (%s)",
					  ulid_quoted_name(parent->oid), ulid_quoted_name(relid),
					  edge_as_sql(&partition->lower),
					  edge_as_sql(&partition->upper)));

	copy_replica_identity(parent, relid);
	copy_statistics_targets(parent, relid);
	partition->relid = relid;
	return true;
}

/* Did ATTACH fail because the default partition has rows in the range? */
static bool
is_default_in_the_way(const ErrorData *error)
{
	if (error->sqlerrcode != ERRCODE_CHECK_VIOLATION)
		return false;

	/* A domain that rejects a bound raises the same code, and names itself. */
	return error->datatype_name == NULL;
}

/*
 * Create a partition with the bounds in *partition, and set its relid.  Its
 * name ends in the label.  The caller must hold the job's locks.
 *
 * Returns false, with nothing made, if the default partition has rows in the
 * range.  Only ATTACH can tell that: a query of our own would be subject to row
 * security, and to the transaction's snapshot.
 */
bool
ulid_add_partition(const UlidParent *parent, UlidPartition *partition,
				   const char *label)
{
	NewPartition request;

	request.parent = ULID_FORM(pg_class, RELOID, parent->relid);
	request.partition = partition;
	request.label = label;

	if (OidIsValid(parent->default_partition))
		return ulid_try(create_and_attach, &request, is_default_in_the_way);
	return create_and_attach(&request);
}
