-- complain if script is sourced in psql, rather than via ALTER EXTENSION
\echo Use "ALTER EXTENSION ulid UPDATE TO '1.4'" to load this file. \quit

-- This script runs as a superuser, with a schema on its search_path in which
-- others may have created objects.  So it replaces only what the extension owns
-- already, and names every function with its exact argument types.

--
-- The event trigger
--

-- ALTER TYPE reaches the columns of typed tables, and ALTER FOREIGN TABLE those
-- of its children.  A trigger's tags cannot be altered, so it is made again.
DROP EVENT TRIGGER ulid_warn_of_string_keys;
CREATE EVENT TRIGGER ulid_warn_of_string_keys ON ddl_command_end
	WHEN TAG IN ('CREATE TABLE', 'CREATE SCHEMA',
		'ALTER TABLE', 'ALTER FOREIGN TABLE', 'ALTER TYPE')
	EXECUTE FUNCTION ulid_warn_of_string_keys();
COMMENT ON EVENT TRIGGER ulid_warn_of_string_keys IS
	'refuse a foreign key from a string to a ulid, and a generated time that is out of date';
ALTER EVENT TRIGGER ulid_warn_of_string_keys ENABLE ALWAYS;
