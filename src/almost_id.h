/*
 * almost_id.h
 *	  Recognize strings that the parser refuses, but that have an id in them.
 *
 * Each function takes a value with no white space around it, which needs no
 * terminator.
 */
#ifndef ULID_ALMOST_ID_H
#define ULID_ALMOST_ID_H

extern size_t ulid_prefix_length(const char *value, size_t len);
extern bool ulid_has_stray_characters(const char *value, size_t len);
extern bool ulid_might_contain_id(const char *value, size_t len);

#endif							/* ULID_ALMOST_ID_H */
