--
-- The wire format and COPY
--
SELECT ulid_send('01HTQW311N1KR5G0Y75M3EF00H');
SELECT count(*) AS wrong FROM samples WHERE ulid_send(id) <> uuid_send(u);

CREATE TEMP TABLE loaded (LIKE samples);
CREATE TEMP VIEW verdict AS
SELECT count(*) AS rows, count(*) FILTER (WHERE id::uuid IS DISTINCT FROM u) AS wrong FROM loaded;

\copy samples TO 'results/samples.data'
\copy loaded FROM 'results/samples.data'
TABLE verdict;

-- Swapping the columns shows that each type reads the other's binary form.
TRUNCATE loaded;
\copy samples TO 'results/samples.data' (FORMAT binary)
\copy loaded (n, id, u) FROM 'results/samples.data' (FORMAT binary)
TABLE verdict;

CREATE TEMP TABLE lists (ids ulid[]);
\copy (SELECT array_agg(id ORDER BY n) FROM samples) TO 'results/samples.data' (FORMAT binary)
\copy lists FROM 'results/samples.data' (FORMAT binary)
SELECT ids::uuid[] = (SELECT array_agg(u ORDER BY n) FROM samples) AS same FROM lists;

-- One byte short, one too many, and text sent as binary
\copy (SELECT repeat('x', 15)) TO 'results/samples.data' (FORMAT binary)
\copy loaded (id) FROM 'results/samples.data' (FORMAT binary)
\copy (SELECT repeat('x', 17)) TO 'results/samples.data' (FORMAT binary)
\copy loaded (id) FROM 'results/samples.data' (FORMAT binary)
\copy (SELECT '01HTQW311N1KR5G0Y75M3EF00H') TO 'results/samples.data' (FORMAT binary)
\copy loaded (id) FROM 'results/samples.data' (FORMAT binary)

-- CSV as people save it
TRUNCATE loaded;
COPY loaded (n, id) FROM stdin (FORMAT csv);
1,01HTQW311N1KR5G0Y75M3EF00H
2,"01HTQW311N1KR5G0Y75M3EF00H"
3, 01htqw311n1kr5g0y75m3ef00h
4,{018EAFC1-8435-0CF0-5803-C72D06E78011}
5,
\.
SELECT id, count(*) FROM loaded GROUP BY id ORDER BY id;
