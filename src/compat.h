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

/* From 16, fmgr.h declares this. */
extern PGDLLEXPORT void _PG_init(void);

/* 15 has one function for each catalog, and we ask only about tables. */
#define object_ownercheck(catalog, relid, role) \
	pg_class_ownercheck(relid, role)

/*
 * 15 declares the callbacks of these with (), which C23 reads as "takes no
 * arguments".  A compiler that defaults to C23 would refuse ours without a
 * cast.
 */
#define expression_tree_walker(node, walker, context) \
	expression_tree_walker(node, (bool (*) ()) (pg_funcptr_t) (walker), context)
#define expression_tree_mutator(node, mutator, context) \
	expression_tree_mutator(node, (Node *(*) ()) (pg_funcptr_t) (mutator), \
							context)
#define query_tree_walker(query, walker, context, flags) \
	query_tree_walker(query, (bool (*) ()) (pg_funcptr_t) (walker), context, flags)

/* 15 has no soft errors, so every error is thrown. */
#define errsave(context, ...) \
	do { (void) (context); ereport(ERROR, __VA_ARGS__); } while (0)
#endif

#if PG_VERSION_NUM < 170000
/* From 17, LockHeldByMe() can also be asked about stronger modes. */
#define ulid_lock_is_held(tag, mode) LockHeldByMe(tag, mode)
#else
#define ulid_lock_is_held(tag, mode) LockHeldByMe(tag, mode, false)
#endif

#if PG_VERSION_NUM < 180000
#include "storage/lmgr.h"

/* 18 added an argument that asks for a failure to be logged. */
#define ConditionalXactLockTableWait(xid, log) ConditionalXactLockTableWait(xid)

/* Before 18, a library cannot state its name and version. */
#define PG_MODULE_MAGIC_EXT(...) PG_MODULE_MAGIC

/* 18 renamed this when it stopped being for btrees alone. */
#define get_op_index_interpretation get_op_btree_interpretation
#endif

#if PG_VERSION_NUM < 190000
/* Before 19, a plain int names a system cache. */
typedef int SysCacheIdentifier;

/*
 * Before 19, each process would have to register the name of a tranche of
 * locks.  We do without, so a wait for one of our locks shows as "extension".
 */
#define ulid_new_tranche(name) LWLockNewTrancheId()
#else
#define ulid_new_tranche(name) LWLockNewTrancheId(name)
#endif

#if PG_VERSION_NUM < 200000
/* Up to 19, the comparator of unsigned abbreviated keys has this name. */
#define ssup_datum_uint64_cmp ssup_datum_unsigned_cmp
#endif

#endif							/* ULID_COMPAT_H */
