/*
 * compat.h
 *	  Gives older servers what newer ones have.
 *
 * The other files are written for the newest server.  They test the version
 * only where an older one needs a different method.
 */
#ifndef ULID_COMPAT_H
#define ULID_COMPAT_H

#if PG_VERSION_NUM < 150001
#error "ulid needs PostgreSQL 15.1 or later"
#endif

#include "fmgr.h"

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#else
#include "nodes/nodeFuncs.h"

extern PGDLLEXPORT void _PG_init(void);

/* Used for tables only */
#define object_ownercheck(catalog, relid, role) pg_class_ownercheck(relid, role)

/* Their callbacks are declared with (), which C23 reads as "no arguments". */
#define expression_tree_walker(node, walker, context) \
	expression_tree_walker(node, (bool (*) ()) (pg_funcptr_t) (walker), context)
#define expression_tree_mutator(node, mutator, context) \
	expression_tree_mutator(node, (Node *(*) ()) (pg_funcptr_t) (mutator), context)

/* Without soft errors, every error is thrown. */
#define errsave(context, ...) \
	do { (void) (context); ereport(ERROR, __VA_ARGS__); } while (0)
#endif

#if PG_VERSION_NUM < 170000
#include "miscadmin.h"
#include "storage/lock.h"

/* Used only for a database's own relations, and for exactly the given mode */
static inline bool
CheckRelationOidLockedByMe(Oid relid, LOCKMODE mode, bool or_stronger)
{
	LOCKTAG		tag;

	Assert(!or_stronger);
	SET_LOCKTAG_RELATION(tag, MyDatabaseId, relid);
	return LockHeldByMe(&tag, mode);
}

#define ulid_lock_is_held(tag, mode) LockHeldByMe(tag, mode)
#else
#define ulid_lock_is_held(tag, mode) LockHeldByMe(tag, mode, false)
#endif

#if PG_VERSION_NUM < 180000
#include "storage/lmgr.h"

#define ConditionalXactLockTableWait(xid, log) ConditionalXactLockTableWait(xid)
#define PG_MODULE_MAGIC_EXT(...) PG_MODULE_MAGIC
#define get_op_index_interpretation get_op_btree_interpretation
#endif

#if PG_VERSION_NUM < 190000
typedef int SysCacheIdentifier;

/* A name would have to be registered by each process.  Waits show as "extension". */
#define ulid_new_tranche(name) LWLockNewTrancheId()
#else
#define ulid_new_tranche(name) LWLockNewTrancheId(name)
#endif

#if PG_VERSION_NUM < 200000
#define ssup_datum_uint64_cmp ssup_datum_unsigned_cmp
#endif

#endif							/* ULID_COMPAT_H */
