/*
 * crockford.c
 *	  Conversion between a ULID and its text.
 *
 * The 26 digits of base 32 hold 130 bits, of which the top two are zero.  They
 * are handled as 2 digits and then three groups of 8, since a group's 40 bits
 * fit a word with room to flag a bad digit.
 *
 * No server headers, and no <ctype.h>: the result must not depend on locale.
 */
#include "crockford.h"

#define GROUP_MASK ((UINT64_C(1) << 40) - 1)

#define UUID_DIGITS 32

/* The two digits of each 10 bits: 00, 01, and so on to ZZ */
#define PAIRS(d) \
	d "0" d "1" d "2" d "3" d "4" d "5" d "6" d "7" \
	d "8" d "9" d "A" d "B" d "C" d "D" d "E" d "F" \
	d "G" d "H" d "J" d "K" d "M" d "N" d "P" d "Q" \
	d "R" d "S" d "T" d "V" d "W" d "X" d "Y" d "Z"
#define ALL_PAIRS \
	PAIRS("0") PAIRS("1") PAIRS("2") PAIRS("3") \
	PAIRS("4") PAIRS("5") PAIRS("6") PAIRS("7") \
	PAIRS("8") PAIRS("9") PAIRS("A") PAIRS("B") \
	PAIRS("C") PAIRS("D") PAIRS("E") PAIRS("F") \
	PAIRS("G") PAIRS("H") PAIRS("J") PAIRS("K") \
	PAIRS("M") PAIRS("N") PAIRS("P") PAIRS("Q") \
	PAIRS("R") PAIRS("S") PAIRS("T") PAIRS("V") \
	PAIRS("W") PAIRS("X") PAIRS("Y") PAIRS("Z")

static const char pair_table[] = ALL_PAIRS;

/* Each digit's value plus 1, which leaves 0 for every other byte */
#define LETTER(upper, value) \
	[upper] = (value) + 1, [(upper) | ULID_LOWER_CASE_BIT] = (value) + 1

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

/*
 * Return a digit's value, or all ones for a byte that is no digit.  Those ones
 * spill above a group's 40 bits, so one test finds a bad byte anywhere in it.
 */
static inline uint64_t
digit_value(char c)
{
	return (uint64_t) digit_table[(unsigned char) c] - 1;
}

/* Write the low 10 bits as 2 characters. */
static inline void
encode_pair(uint64_t bits, char *out)
{
	memcpy(out, pair_table + 2 * (bits & 1023), 2);
}

/* Write the low 40 bits as 8 characters. */
static inline void
encode_group(uint64_t bits, char *out)
{
	encode_pair(bits >> 30, out);
	encode_pair(bits >> 20, out + 2);
	encode_pair(bits >> 10, out + 4);
	encode_pair(bits, out + 6);
}

void
ulid_encode(const Ulid *id, char *out)
{
	uint64_t	high = ulid_high(id);
	uint64_t	low = ulid_low(id);

	encode_pair(high >> 56, out);
	encode_group(high >> 16, out + 2);
	encode_group(high << 24 | low >> 40, out + 10);
	encode_group(low, out + 18);
}

/* Read 8 characters.  The result exceeds GROUP_MASK if one is no digit. */
static inline uint64_t
decode_group(const char *s)
{
	return digit_value(s[0]) << 35 | digit_value(s[1]) << 30 |
		digit_value(s[2]) << 25 | digit_value(s[3]) << 20 |
		digit_value(s[4]) << 15 | digit_value(s[5]) << 10 |
		digit_value(s[6]) << 5 | digit_value(s[7]);
}

/*
 * Decode exactly ULID_TEXT_LEN characters, and return whether they are a ULID.
 * They are not if one is no digit, or if the first two need more than 8 bits.
 */
static inline bool
decode(const char *s, Ulid *id)
{
	uint64_t	top = digit_value(s[0]) << 5 | digit_value(s[1]);
	uint64_t	first = decode_group(s + 2);
	uint64_t	second = decode_group(s + 10);
	uint64_t	third = decode_group(s + 18);

	/* The second group has 16 bits in the high word, and 24 in the low. */
	uint64_t	high = top << 56 | first << 16 | second >> 24;
	uint64_t	low = second << 40 | third;

	ulid_set_words(id, high, low);
	return top <= UINT8_MAX && (first | second | third) <= GROUP_MASK;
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
	return digit_value(c) < 16 && (c | ULID_LOWER_CASE_BIT) <= 'f';
}

/* May a UUID have a hyphen here, after this many of its digits? */
static bool
hyphen_is_allowed(const char *hyphen, size_t digits)
{
	if (digits % UUID_DIGITS == 0)
		return false;
	return digits % 4 == 0 && hyphen[-1] != '-';
}

/*
 * Parse what the server's uuid type reads: 32 hexadecimal digits, perhaps in
 * braces, with an optional hyphen between any two groups of four.
 */
static UlidParseStatus
parse_uuid(const char *s, size_t len, Ulid *id, UlidParseFault *fault)
{
	bool		opened = len > 0 && s[0] == '{';
	bool		closed = opened && s[len - 1] == '}';
	size_t		start = 0;
	size_t		end = len;
	size_t		digits = 0;
	size_t		stray_hyphen = len; /* the first one, or len for none */
	uint64_t	high = 0;
	uint64_t	low = 0;

	if (opened)
		start++;
	if (closed)
		end--;

	for (size_t i = start; i < end; i++)
	{
		if (is_hex(s[i]))
		{
			high = high << 4 | low >> 60;
			low = low << 4 | digit_value(s[i]);
			digits++;
		}
		else if (s[i] != '-')
		{
			fault->bad_char = i;
			return ULID_PARSE_UUID_CHAR;
		}
		else if (stray_hyphen == len && !hyphen_is_allowed(s + i, digits))
			stray_hyphen = i;
	}
	ulid_set_words(id, high, low);
	fault->hex_digits = digits;
	fault->bad_char = stray_hyphen;

	/* A missing digit shifts the later hyphens, so check the count first. */
	if (digits != UUID_DIGITS)
		return ULID_PARSE_UUID_LENGTH;
	if (stray_hyphen < len)
		return ULID_PARSE_UUID_CHAR;
	if (opened != closed)
		return ULID_PARSE_UUID_BRACE;
	return ULID_PARSE_OK;
}

/* How many digits of a ULID does this start with? */
static size_t
count_digits(const char *s, size_t len)
{
	size_t		count = 0;

	while (count < len && digit_value(s[count]) < 32)
		count++;
	return count;
}

/*
 * Say what is wrong with a string that is neither a ULID nor a UUID.  as_uuid
 * and *fault are what parse_uuid() made of it.
 *
 * It is judged as whichever of the two it follows for longer, so that no
 * character is blamed which the other allows.  In "018eafc1-843x", the fault is
 * the x, although a ULID could have an x and could not have the hyphen.
 */
static UlidParseStatus
diagnose(const char *s, size_t len, UlidParseStatus as_uuid,
		 UlidParseFault *fault)
{
	size_t		digits = count_digits(s, len);

	/* If all are digits, only their number or their value can be wrong. */
	if (digits == len)
	{
		if (len == ULID_TEXT_LEN)
			return ULID_PARSE_OVERFLOW;
		return ULID_PARSE_BAD_LENGTH;
	}

	/* Only a UUID may be in braces, so before a ULID a brace is to blame. */
	if (digits == 0 && count_digits(s + 1, len - 1) == ULID_TEXT_LEN)
	{
		fault->bad_char = 0;
		return ULID_PARSE_BAD_CHAR;
	}

	if (as_uuid != ULID_PARSE_UUID_CHAR || fault->bad_char > digits)
		return as_uuid;

	fault->bad_char = digits;
	return ULID_PARSE_BAD_CHAR;
}

UlidParseStatus
ulid_parse(const char *str, size_t len, Ulid *id, UlidParseFault *fault)
{
	const char *s = str;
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

	status = parse_uuid(s, len, id, fault);
	if (status != ULID_PARSE_OK)
		status = diagnose(s, len, status, fault);

	fault->start = (size_t) (s - str);
	fault->length = len;
	fault->bad_char += fault->start;
	return status;
}

UlidParseStatus
ulid_parse_prefixed(const char *str, size_t len, const char *prefix, Ulid *id,
					UlidParseFault *fault)
{
	size_t		prefix_len = strlen(prefix);
	size_t		start = 0;
	size_t		digits;

	while (start < len && is_space(str[start]))
		start++;
	if (len - start < prefix_len ||
		memcmp(str + start, prefix, prefix_len) != 0)
		return ULID_PARSE_BAD_PREFIX;
	start += prefix_len;
	while (len > start && is_space(str[len - 1]))
		len--;

	digits = count_digits(str + start, len - start);
	fault->start = start;
	fault->length = len - start;
	fault->bad_char = start + digits;

	if (digits < fault->length)
		return ULID_PARSE_BAD_CHAR;
	if (digits != ULID_TEXT_LEN)
		return ULID_PARSE_BAD_LENGTH;
	if (!decode(str + start, id))
		return ULID_PARSE_OVERFLOW;
	return ULID_PARSE_OK;
}
