/*
 * ulid.h
 *	  The ulid type as a Datum, and what its modules offer each other.
 */
#ifndef ULID_H
#define ULID_H

#include "datatype/timestamp.h"
#include "fmgr.h"

#include "compat.h"
#include "core/bytes.h"
#include "core/crockford.h"

#define DatumGetUlidP(d)	((const Ulid *) DatumGetPointer(d))
#define UlidPGetDatum(p)	PointerGetDatum(p)
#define PG_GETARG_ULID_P(n) DatumGetUlidP(PG_GETARG_DATUM(n))
#define PG_RETURN_ULID_P(p) return UlidPGetDatum(p)

/* Copy a struct, but not what it points to, into the current memory context. */
#define ULID_COPY(pointer) \
	memcpy(palloc(sizeof(*(pointer))), pointer, sizeof(*(pointer)))

/* Copy the 16 bytes of an id into the current memory context. */
static inline Ulid *
ulid_copy(const void *bytes)
{
	return memcpy(palloc(sizeof(Ulid)), bytes, sizeof(Ulid));
}

/* type.c */
extern PGDLLEXPORT Datum ulid_cmp(PG_FUNCTION_ARGS);
extern Ulid *ulid_from_string(const char *str, size_t len,
							  struct Node *escontext);
extern bool ulid_read_text(Datum value, Ulid *id);
extern char *ulid_to_string(const Ulid *id, bool lower);
extern Ulid *ulid_from_binary(const char *bytes, size_t len);
extern bytea *ulid_make_bytea(const void *bytes, size_t len);

/* input_errors.c */
extern int	ulid_clip(const char *str, size_t len, int limit);
extern char *ulid_quote_input(const char *str, size_t len);
extern void ulid_syntax_error(const char *str, size_t len,
							  UlidParseStatus status,
							  const UlidParseFault *fault,
							  struct Node *escontext);
extern void ulid_prefixed_error(const char *str, size_t len, const char *prefix,
								UlidParseStatus status,
								const UlidParseFault *fault);

#endif							/* ULID_H */
