/*
 * crockford.c
 *	  Conversion between a ULID and its text.
 *
 * The 26 digits of base 32 hold 130 bits, of which the top two are zero.  They
 * are handled as 2 digits and then three groups of 8, since a group is 40 bits
 * as a number and one 64-bit word as text.
 *
 * No server headers, and no <ctype.h>: the result must not depend on locale.
 */
#include "crockford.h"

#define GROUP_MASK ((UINT64_C(1) << 40) - 1)
#define EACH_BYTE(b) (UINT64_C(0x0101010101010101) * (b))

/* Spellings of a UUID; x is a hexadecimal digit. */
#define UUID_PLAIN		"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"
#define UUID_HYPHENS	"xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"
#define UUID_BRACES		"{" UUID_HYPHENS "}"

static const char alphabet[] = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

/* Each digit's value plus 1, which leaves 0 for every other byte */
#define LETTER(upper, value) [upper] = (value) + 1, [(upper) | 0x20] = (value) + 1

static const unsigned char digit_table[256] = {
	['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10,
	LETTER('A', 10), LETTER('B', 11), LETTER('C', 12), LETTER('D', 13),
	LETTER('E', 14), LETTER('F', 15), LETTER('G', 16), LETTER('H', 17),
	LETTER('J', 18), LETTER('K', 19), LETTER('M', 20), LETTER('N', 21),
	LETTER('P', 22), LETTER('Q', 23), LETTER('R', 24), LETTER('S', 25),
	LETTER('T', 26), LETTER('V', 27), LETTER('W', 28), LETTER('X', 29),
	LETTER('Y', 30), LETTER('Z', 31),
	/* Crockford's rule for letters that look like numerals */
	LETTER('I', 1), LETTER('L', 1), LETTER('O', 0)
};

/* All ones for a byte that is no digit: one test then serves a whole group. */
static inline uint64_t
digit_value(char c)
{
	return (uint64_t) digit_table[(unsigned char) c] - 1;
}

/* 1 in each byte whose digit is at least "digit", else 0 */
static inline uint64_t
at_least(uint64_t digits, unsigned digit)
{
	return (digits + EACH_BYTE(0x80 - digit)) >> 7 & EACH_BYTE(1);
}

/* Write the low 40 bits as 8 characters. */
static inline void
encode_group(uint64_t bits, char *out)
{
	uint64_t	w;

	/* Halve three times, until each byte holds one digit. */
	w = (bits & UINT64_C(0xFFFFF00000)) << 12 | (bits & UINT64_C(0xFFFFF));
	w = (w & UINT64_C(0x000FFC00000FFC00)) << 6 | (w & UINT64_C(0x000003FF000003FF));
	w = (w & UINT64_C(0x03E003E003E003E0)) << 3 | (w & UINT64_C(0x001F001F001F001F));

	/* Step over the gap between 9 and A, and over I, L, O and U. */
	w += EACH_BYTE('0') + at_least(w, 10) * ('A' - '9' - 1) +
		at_least(w, 18) + at_least(w, 20) + at_least(w, 22) + at_least(w, 27);

	ulid_store_word((unsigned char *) out, w);
}

void
ulid_encode(const Ulid *id, char *out)
{
	uint64_t	high = ulid_high(id);
	uint64_t	low = ulid_low(id);

	out[0] = alphabet[high >> 61];
	out[1] = alphabet[high >> 56 & 31];
	encode_group(high >> 16, out + 2);
	encode_group(high << 24 | low >> 40, out + 10);
	encode_group(low, out + 18);
}

/* The value of 8 characters; above GROUP_MASK if one of them is no digit. */
static inline uint64_t
decode_group(const char *s)
{
	return digit_value(s[0]) << 35 | digit_value(s[1]) << 30 |
		digit_value(s[2]) << 25 | digit_value(s[3]) << 20 |
		digit_value(s[4]) << 15 | digit_value(s[5]) << 10 |
		digit_value(s[6]) << 5 | digit_value(s[7]);
}

/* Decode exactly ULID_TEXT_LEN characters, if they are a ULID. */
static inline bool
decode(const char *s, Ulid *id)
{
	uint64_t	top = digit_value(s[0]) << 5 | digit_value(s[1]);
	uint64_t	a = decode_group(s + 2);
	uint64_t	b = decode_group(s + 10);
	uint64_t	c = decode_group(s + 18);

	ulid_set_words(id, top << 56 | a << 16 | b >> 24, b << 40 | c);
	return top <= UINT8_MAX && (a | b | c) <= GROUP_MASK;
}

static bool
is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

/* Base 32 and base 16 agree up to F, apart from the look-alike letters. */
static bool
is_hex(char c)
{
	return digit_value(c) < 16 && (c | 0x20) <= 'f';
}

/* Which spelling of a UUID does this try to be?  NULL if none. */
static const char *
uuid_pattern(const char *s, size_t len)
{
	if (len > 9 && s[0] == '{' && s[9] == '-')
		return UUID_BRACES;
	if (len > ULID_TEXT_LEN && s[8] == '-')
		return UUID_HYPHENS;
	if (len == strlen(UUID_PLAIN))
		return UUID_PLAIN;
	return NULL;
}

static UlidParseStatus
parse_uuid(const char *s, size_t len, const char *pattern, Ulid *id, size_t *bad)
{
	size_t		pattern_len = strlen(pattern);
	uint64_t	high = 0;
	uint64_t	low = 0;

	for (size_t i = 0; i < len; i++)
	{
		/* Surplus digits are a fault of the length, not of a character. */
		bool		want_hex = i >= pattern_len || pattern[i] == 'x';

		if (want_hex ? !is_hex(s[i]) : s[i] != pattern[i])
		{
			*bad = i;
			return ULID_PARSE_BAD_CHAR;
		}
		if (want_hex)
		{
			high = high << 4 | low >> 60;
			low = low << 4 | digit_value(s[i]);
		}
	}
	ulid_set_words(id, high, low);
	return len == pattern_len ? ULID_PARSE_OK : ULID_PARSE_BAD_LENGTH;
}

/* Why is this not a ULID? */
static UlidParseStatus
diagnose(const char *s, size_t len, size_t *bad)
{
	for (size_t i = 0; i < len; i++)
	{
		if (digit_value(s[i]) > 31)
		{
			*bad = i;
			return ULID_PARSE_BAD_CHAR;
		}
	}
	return len == ULID_TEXT_LEN ? ULID_PARSE_OVERFLOW : ULID_PARSE_BAD_LENGTH;
}

UlidParseStatus
ulid_parse(const char *str, size_t len, Ulid *id, UlidParseFault *fault)
{
	const char *s = str;
	const char *pattern;
	size_t		bad = 0;
	UlidParseStatus status;

	while (len > 0 && is_space(s[len - 1]))
		len--;
	while (len > 0 && is_space(*s))
	{
		s++;
		len--;
	}

	if (len == ULID_TEXT_LEN && decode(s, id))
		return ULID_PARSE_OK;

	pattern = uuid_pattern(s, len);
	status = pattern ? parse_uuid(s, len, pattern, id, &bad) : diagnose(s, len, &bad);

	fault->start = (size_t) (s - str);
	fault->length = len;
	fault->bad_char = fault->start + bad;
	return status;
}
