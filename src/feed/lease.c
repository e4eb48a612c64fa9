/*
 * lease.c
 *	  The sequence in which a database keeps the lease of its feed's counter.
 *
 * The user creates ulid_feed_lease, in the extension's schema.  If it belonged
 * to the extension, then every database would have a relation that its owner
 * could not drop, grant or restore in the usual ways, even without a feed.
 *
 * counter.c says what the value means.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_sequence.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "catalog.h"
#include "feed/feed.h"

#define LEASE_NAME "ulid_feed_lease"

static char *
creation_statement(Oid schema)
{
	char	   *schema_name = get_namespace_name(schema);

	return psprintf("CREATE SEQUENCE IF NOT EXISTS %s MINVALUE 0;",
					quote_qualified_identifier(schema_name, LEASE_NAME));
}

/* Returns a sentence on why the relation cannot hold a lease, or else NULL. */
static const char *
find_defect(Oid relid)
{
	Form_pg_sequence limits;

	if (get_rel_relkind(relid) != RELKIND_SEQUENCE)
		return "It is not a sequence.";

	if (get_rel_persistence(relid) != RELPERSISTENCE_PERMANENT)
		return "It is unlogged, so a crash would reset it.";

	limits = ULID_FORM(pg_sequence, SEQRELID, relid);
	if (limits->seqmin > ULID_LEASE_MS ||
		limits->seqmax < ULID_MAX_MS + ULID_LEASE_MS)
		return "Its range is too narrow for the times of ids.";

	return NULL;
}

/*
 * Looks the name up and locks the relation.  Returns InvalidOid if there is
 * none.  RangeVarGetRelid() would do, but it demands USAGE on the schema, which
 * a role does not need in order to insert into a table with a default.
 */
static Oid
lock_by_name(Oid schema, LOCKMODE mode)
{
	for (;;)
	{
		Oid			relid = get_relname_relid(LEASE_NAME, schema);

		if (!OidIsValid(relid))
			return InvalidOid;

		/* It may be dropped or replaced while we wait for the lock. */
		LockRelationOid(relid, mode);
		if (get_relname_relid(LEASE_NAME, schema) == relid)
			return relid;
		UnlockRelationOid(relid, mode);
	}
}

/* Nobody can create a sequence in pg_catalog, and no dump would include it. */
static Oid
schema_of_lease(Oid extension_schema)
{
	if (extension_schema == PG_CATALOG_NAMESPACE)
		return get_namespace_oid("public", false);
	return extension_schema;
}

/* Locks and returns the sequence, or fails if there is none that is fit. */
Oid
ulid_lock_lease(Oid extension_schema, LOCKMODE mode)
{
	Oid			schema = schema_of_lease(extension_schema);
	Oid			relid = lock_by_name(schema, mode);
	const char *defect;

	if (!OidIsValid(relid))
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("a feed needs the sequence \"%s\"", LEASE_NAME),
				 errhint("Create it with: %s", creation_statement(schema))));

	defect = find_defect(relid);
	if (defect != NULL)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("a feed cannot keep its lease in \"%s\"", LEASE_NAME),
				 errdetail_internal("%s", defect),
				 errhint("Drop it, and create it with: %s",
						 creation_statement(schema))));

	return relid;
}

/*
 * Acts as the sequence's owner, so that writers and readers need no privilege
 * on it.  No code of a user's runs before the caller restores the saved values,
 * and after an error the server restores them.
 */
static void
become_owner(Oid sequence, Oid *saved_user, int *saved_context)
{
	Oid			owner = ULID_FORM(pg_class, RELOID, sequence)->relowner;

	GetUserIdAndSecContext(saved_user, saved_context);
	SetUserIdAndSecContext(owner,
						   *saved_context | SECURITY_LOCAL_USERID_CHANGE);
}

/* Returns the value of the locked sequence, or -1 if it was never set. */
int64
ulid_read_lease(Oid sequence)
{
	LOCAL_FCINFO(call, 1);
	Oid			user;
	int			context;
	AclResult	access;
	Datum		value;

	become_owner(sequence, &user, &context);

	/*
	 * An owner can revoke its own privileges.  From PostgreSQL 18 the value
	 * would then read as NULL, and we might set the lease back.
	 */
	access = pg_class_aclcheck(sequence, GetUserId(), ACL_SELECT | ACL_USAGE);
	if (access != ACLCHECK_OK)
		aclcheck_error(access, OBJECT_SEQUENCE, LEASE_NAME);

	/* DirectFunctionCall1() does not allow a NULL result. */
	InitFunctionCallInfoData(*call, NULL, 1, InvalidOid, NULL, NULL);
	call->args[0].value = ObjectIdGetDatum(sequence);
	call->args[0].isnull = false;
	value = pg_sequence_last_value(call);

	SetUserIdAndSecContext(user, context);

	if (call->isnull)
		return -1;
	return DatumGetInt64(value);
}

/*
 * Sets the locked sequence, and waits until that is on disk.  The server never
 * rolls setval() back, so the value stands even if this transaction aborts.
 */
void
ulid_write_lease(Oid sequence, int64 ms)
{
	bool		read_only = XactReadOnly;
	Oid			user;
	int			context;

	become_owner(sequence, &user, &context);

	/* A horizon needs a lease too, and its reader may be read-only. */
	XactReadOnly = false;
	PG_TRY();
	{
		DirectFunctionCall2(setval_oid,
							ObjectIdGetDatum(sequence), Int64GetDatum(ms));
	}
	PG_FINALLY();
	{
		XactReadOnly = read_only;
	}
	PG_END_TRY();

	SetUserIdAndSecContext(user, context);
	XLogFlush(XactLastRecEnd);
}
