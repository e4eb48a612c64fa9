--
-- What is particular to ulid_lower.  The tests of indexes, queries, pruning
-- and dumps use it too.
--
\pset format unaligned
\pset tuples_only on
SET timezone = 'UTC';
SET datestyle = 'ISO';

-- The bytes, the order and the hashes are uuid's, and the text is ulid's in
-- lower case.
CREATE TEMP TABLE lowered AS
SELECT n, u, id::text AS upper, u::ulid_lower AS id
FROM samples WHERE u IS NOT NULL;
SELECT count(*), count(*) FILTER (
	WHERE id::text = lower(upper)
		AND upper::ulid_lower = id
		AND id::uuid = u
		AND ulid_lower_send(id) = uuid_send(u)
		AND id::bytea::ulid_lower = id
		AND hash_array(ARRAY[id]) = hash_array(ARRAY[u]))
FROM lowered;
SELECT ARRAY(SELECT id::uuid AS v FROM lowered ORDER BY id) =
	ARRAY(SELECT u FROM lowered ORDER BY u);
SELECT min(id), max(id), pg_typeof(max(id)) FROM lowered;

-- It serves as a key, a foreign key and a partition key, and takes any spelling.
CREATE TEMP TABLE authors (
	id ulid_lower PRIMARY KEY DEFAULT gen_ordered_ulid(),
	friends ulid_lower[]);
CREATE TEMP TABLE books (author ulid_lower REFERENCES authors ON UPDATE CASCADE)
	PARTITION BY HASH (author);
CREATE TEMP TABLE books_0 PARTITION OF books
	FOR VALUES WITH (MODULUS 1, REMAINDER 0);
COPY authors FROM stdin;
01HTQW311N1KR5G0Y75M3EF00J	{01HTQW311N1KR5G0Y75M3EF00K}
\.
INSERT INTO books VALUES ('01htqw311n1kr5g0y75m3ef00j'::varchar);
UPDATE authors SET id = '018eafc1-8435-0cf0-5803-c72d06e78011'::uuid;
SELECT sqlstate_of('INSERT INTO books VALUES (gen_ulid())');
COPY (SELECT * FROM authors JOIN books ON author = id) TO stdout;
SELECT to_jsonb(a), id::timestamptz, id::timestamp, ulid_epoch_ms(id)
FROM authors a
WHERE id = '01HTQW311N1KR5G0Y75M3EF00H'
	AND id = '01htqw311n1kr5g0y75m3ef00h'::text
	AND id < now()
	AND id IN ('01htqw311n1kr5g0y75m3ef00h', '01htqw311n1kr5g0y75m3ef00j')
	AND id = ANY ('{01htqw311n1kr5g0y75m3ef00h}'::text[])
	AND friends @> '{01htqw311n1kr5g0y75m3ef00k}';
SELECT pg_typeof(coalesce(id, id)), pg_typeof(greatest(id, id)),
	pg_typeof(array_agg(id)), pg_typeof(nullif(id, id))
FROM authors GROUP BY id;
SELECT timestamptz '2024-01-02'::ulid_lower, timestamp '2024-01-02'::ulid_lower;

-- Its own casts to time use an index too.
CREATE INDEX ON lowered (id);
ANALYZE lowered;
SELECT count(*)
FROM unnest('{timestamptz, timestamp}'::text[]) type,
	plan(format($$SELECT n FROM lowered WHERE id::%s = '2024-01-02'$$, type)) p
WHERE p ~ 'Index Cond';

--
-- Each difference that the reference lists, and what it says to write instead
--
\set known '''01HTQW311N1KR5G0Y75M3EF00H''::ulid'

-- A function's result, and a mix of both types, are ulids.
SELECT ulid_or_null(id::text), ulid_or_null(id::text)::ulid_lower FROM authors;
SELECT coalesce(id, :known), coalesce(id, :known::ulid_lower) FROM authors;
SELECT CASE WHEN true THEN id ELSE :known END, array_append(friends, :known)
FROM authors;
SELECT id FROM authors UNION SELECT :known;
SELECT id FROM authors JOIN (SELECT :known AS id) known USING (id);

-- A parameter of type ulid_lower refuses the others (undefined_function).
CREATE FUNCTION pg_temp.takes_lower(ulid_lower) RETURNS text RETURN $1::text;
CREATE FUNCTION pg_temp.takes_ulid(ulid) RETURNS text RETURN $1::text;
SELECT sqlstate_of('SELECT pg_temp.takes_lower(gen_ulid())');
SELECT sqlstate_of('SELECT pg_temp.takes_lower(gen_ulid()::text)');
SELECT pg_temp.takes_lower(:known::ulid_lower);
SELECT pg_temp.takes_ulid(id), pg_temp.takes_ulid(id::text) FROM authors;

-- The two kinds of array have no operators in common.
SELECT sqlstate_of('SELECT friends @> ARRAY[gen_ulid()] FROM authors');
SELECT ARRAY[id] @> ARRAY[:known]::ulid_lower[] FROM authors;

-- Only the max of a ulid becomes a look at one end of the index.
SELECT query, bool_or(line ~ 'Limit')
FROM unnest('{max(id), max(id::ulid)::ulid_lower}'::text[]) query,
	plan(format('SELECT %s FROM lowered', query)) line
GROUP BY query ORDER BY length(query);

-- The server infers ulid for a parameter that is compared with the column.
PREPARE find_author AS SELECT * FROM authors WHERE id = $1;
SELECT parameter_types FROM pg_prepared_statements WHERE name = 'find_author';

-- The server prints a duplicate key by the type of the index's operator class.
INSERT INTO authors SELECT * FROM authors;
