# The manual's recipes for seven frameworks run as they stand.
#
# Each recipe ends with statements that insert an "event" with its user, and
# then set "latest" and "recent".  The test adds statements that print those.
# $ULID_PYTHON names a Python that has Django, SQLAlchemy and Alembic.
use strict;
use warnings;

use Cwd qw(getcwd);
use File::Basename qw(dirname);
use File::Path qw(make_path);
use PostgreSQL::Test::Utils;
use Test::More;
use UlidTest qw(start_node sql examples);

# The log shows which plans the frameworks' own queries get.
my $node = start_node(
	'frameworks',
	conf => [
		'session_preload_libraries = auto_explain',
		'auto_explain.log_min_duration = 0'
	]);
my $modules = getcwd() . '/t/frameworks/node_modules';
my $python = $ENV{ULID_PYTHON};
my ($create_tables) = examples('docs/clients.md', 'sql');

# The current project: its folder, its database and its two tables
my ($folder, $database, $users, $events);

my $python_since = <<'END';
from datetime import datetime, timedelta, timezone
since = datetime.now(timezone.utc) - timedelta(hours=1)
END
my $python_report = <<'END';
print(round(event.created_at.timestamp() * 1000))
for e in latest: print(e.id)
for e in recent: print(e.id, e.user.id)
END

my %js_package = ('package.json' => '{"type": "module"}');
my $js_since = 'const since = new Date(Date.now() - 3600_000);';
my $js_report = <<'END';
console.log(+event.created_at);
for (const e of latest) console.log(e.id);
for (const e of recent) console.log(e.id, e.user.id);
END

sub recipe
{
	my ($heading, $language) = @_;

	return examples('docs/clients.md', $language, $heading);
}

sub query
{
	my ($statements) = @_;

	return sql($node, $statements, $database);
}

# Makes a database of this name, and a folder with these files.
sub start_project
{
	my ($name, %files) = @_;

	$database = $name;
	$folder = PostgreSQL::Test::Utils::tempdir();
	($users, $events) = qw(users events);

	sql($node, "CREATE DATABASE $database");
	query('CREATE EXTENSION ulid');
	symlink $modules, "$folder/node_modules" or die $!;
	for my $file (keys %files)
	{
		make_path(dirname("$folder/$file"));
		append_to_file("$folder/$file", $files{$file});
	}
	return;
}

# Runs a shell command in the project's folder, and returns what it prints.
# Dies if the command fails.
sub run_in_project
{
	my ($command) = @_;
	my $output;

	local $ENV{PGHOST} = $node->host;
	local $ENV{PGPORT} = $node->port;
	local $ENV{PGUSER} = query('SELECT current_user');
	local $ENV{PGDATABASE} = $database;
	local $ENV{DATABASE_URL} = "postgresql:///$database";
	local $ENV{PYTHONPATH} = $folder;
	IPC::Run::run([ 'sh', '-ec', "cd '$folder'; $command" ],
		'<', \undef, '>&', \$output)
	  or die "$command: $output";
	return $output;
}

# The rows and the definitions of the project's two tables
sub state_of_tables
{
	my $rows = query("
		SELECT u::text FROM $users u ORDER BY 1;
		SELECT e::text FROM $events e ORDER BY 1");
	my @dump = ('pg_dump', '--schema-only', "-t$users", "-t$events");
	my ($definitions) = run_command([ @dump, $node->connstr($database) ]);

	# A dump's \restrict lines have a new random key each time.
	$definitions =~ s/^\\.*//gm;
	return $rows . $definitions;
}

# A schema tool's command leaves the tables, which have rows, as they are.
sub check_left_alone
{
	my ($name, $command) = @_;
	my $before = state_of_tables();

	run_in_project($command);
	is(state_of_tables(), $before, "$database: $name");
	return;
}

# A recipe may be deployed before the keys are converted, so the schema tool
# must not touch string keys either.  The manual's tables then replace those.
sub check_unconverted_tables
{
	my ($command) = @_;

	query(
		q{
		CREATE TABLE users (id varchar(26) PRIMARY KEY);
		CREATE TABLE events (
			id varchar(26) PRIMARY KEY,
			user_id varchar(26) REFERENCES users,
			created_at timestamptz DEFAULT '2020-01-01');
		CREATE UNIQUE INDEX ON events (user_id, created_at);
		INSERT INTO users VALUES (gen_ulid());
		INSERT INTO events SELECT gen_ulid(), id FROM users});
	check_left_alone('schema sync leaves string keys alone', $command);
	query("DROP TABLE users, events; $create_tables");
	return;
}

sub uses_key
{
	my ($plan) = @_;

	return 0 if $plan =~ /Seq Scan on $events/;
	return 1 if $plan =~ /Scan Backward using \S*(pkey|PK_)/;
	return 1 if $plan =~ /Index Cond: \(+\S*id >= /;
	return 0;
}

# Runs the recipe's statements.  The command must print the new event's time
# in milliseconds, the latest 20 ids, and the one recent id with its user's.
# $time_queries says how many of its queries filter or sort by created_at.
sub check_use
{
	my ($command, $time_queries) = @_;

	# With this many old rows, the planner prefers an index if it has one.
	query("
		INSERT INTO $users VALUES (ulid_min('2020-01-01'));
		INSERT INTO $events (id, user_id)
			SELECT gen_ulid(to_timestamp(1.6e9 + 60 * n)), id
			FROM $users, generate_series(1, 20000) n;
		ANALYZE");

	my $log_offset = -s $node->logfile;
	my $printed = run_in_project($command);
	my @logged = split /LOG: /, slurp_file($node->logfile, $log_offset);

	my $expected = query("
		SELECT ulid_epoch_ms(max(id)) FROM $events;
		SELECT id FROM $events ORDER BY id DESC LIMIT 20;
		SELECT id || ' ' || user_id FROM $events ORDER BY id DESC LIMIT 1");
	is($printed, "$expected\n",
		"$database: created_at, the latest 20, the range and the relation");

	my @plans =
	  grep { /Query Text: SELECT.*(WHERE|ORDER BY).*created_at/si } @logged;
	my @on_key = grep { uses_key($_) } @plans;
	is(scalar @on_key, $time_queries, "$database: they use the key")
	  or diag @plans;

	my $keys = query(
		q{
		SELECT count(*)
		FROM pg_constraint
			JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[1]
		WHERE contype IN ('p', 'f')
			AND atttypid IN ('ulid'::regtype, 'ulid_lower'::regtype)});
	is($keys, 3, "$database: two keys and a foreign key are ulids");
	return;
}

sub test_django
{
	my ($models, $use) = recipe('Django', 'python');
	my $run = "DJANGO_SETTINGS_MODULE=settings $python";
	my $manage = "$run -m django";

	start_project(
		'django',
		'shop/__init__.py' => '',
		'shop/models.py' => $models,
		'settings.py' => <<'END',
INSTALLED_APPS = ['shop']
DATABASES = {
    'default': {'ENGINE': 'django.db.backends.postgresql', 'NAME': 'django'}}
END
		'use.py' => <<"END");
import django
django.setup()
from shop.models import *
$python_since
$use
$python_report
END
	($users, $events) = qw(shop_user shop_event);

	run_in_project("$manage makemigrations shop; $manage migrate");
	like(
		run_in_project("$manage makemigrations --check"),
		qr/No changes detected/,
		'django: the second diff is empty');
	check_use("$run use.py", 3);
	check_left_alone('a faked migration leaves rows alone',
		"$manage migrate --fake shop zero; $manage migrate --fake");
	return;
}

sub test_sqlalchemy
{
	my ($models, $use) = recipe('SQLAlchemy', 'python');
	my $alembic = "$python -m alembic";
	my $migrate = "$alembic revision --autogenerate; $alembic upgrade head";

	start_project(
		'sqlalchemy',
		'models.py' => $models,
		'use.py' => <<"END");
from sqlalchemy import create_engine, select
from sqlalchemy.orm import Session
from models import *
session = Session(create_engine('postgresql+psycopg://'))
$python_since
$use
$python_report
END

	run_in_project("$alembic init migrations");
	run_in_project(<<'END');
sed -i 's|^sqlalchemy.url.*|sqlalchemy.url = postgresql+psycopg://|' alembic.ini
cd migrations
sed -i 's/^target_metadata =/import models\n& models.Base.metadata #/' env.py
sed -i 's/^import sqlalchemy as sa/&\nimport models/' script.py.mako
END
	run_in_project($migrate);

	my $diff = run_in_project("$alembic check");
	like($diff, qr/No new upgrade/, 'sqlalchemy: the second diff is empty');
	unlike($diff, qr/Did not recognize/, 'sqlalchemy: the type is recognised');
	check_use("$python use.py", 2);
	check_left_alone('another migration leaves rows alone', $migrate);
	return;
}

sub test_typeorm
{
	my ($source, $use) = recipe('TypeORM', 'js');
	my $sync = 'node node_modules/typeorm/cli.js -d source.js schema:sync';

	start_project(
		'typeorm', %js_package,
		'source.js' => $source,
		'use.js' => <<"END");
import { MoreThanOrEqual } from 'typeorm';
import { source, User, Event } from './source.js';
await source.initialize();
$js_since
$use
$js_report
await source.destroy();
END

	check_unconverted_tables($sync);
	check_use('node use.js', 2);
	check_left_alone('schema sync leaves ulid keys alone', $sync);
	return;
}

sub test_drizzle
{
	my ($config, $schema, $use, $lease) = recipe('Drizzle', 'js');
	my $kit = 'node node_modules/drizzle-kit/bin.cjs';

	start_project(
		'drizzle', %js_package,
		'drizzle.config.js' => $config,
		'schema.js' => $schema,
		'other-tables.js' => <<'END',
import { integer, pgSequence, pgTable } from 'drizzle-orm/pg-core';
export const other = pgTable('other', { n: integer() });
END
		'use.js' => <<"END");
import { desc, eq, gte } from 'drizzle-orm';
import { drizzle } from 'drizzle-orm/node-postgres';
import { users, events } from './schema.js';
const db = drizzle(process.env.DATABASE_URL);
$js_since
$use
console.log(+event.createdAt);
for (const row of latest) console.log(row.id);
for (const row of recent) console.log(row.events.id, row.users.id);
await db.\$client.end();
END

	check_unconverted_tables("$kit push");
	is(query("SELECT to_regclass('other')"),
		'other', 'drizzle: the other tables are made');
	check_use('node use.js', 2);

	append_to_file("$folder/other-tables.js", $lease);
	check_left_alone('schema sync leaves ulid keys alone', "$kit push");
	like(
		run_in_project("$kit push"),
		qr/No changes detected/,
		'drizzle: the second diff is empty');
	is(query('SELECT gen_feed_ulid() > max(id) FROM events'),
		't', 'drizzle: a feed works with the declared sequence');
	return;
}

sub test_prisma
{
	my ($models) = recipe('Prisma', 'prisma');
	my ($use) = recipe('Prisma', 'js');

	start_project(
		'prisma', %js_package,
		'schema.prisma' => <<"END",
generator client {
  provider = "prisma-client-js"
  output = "client"
}
datasource db {
  provider = "postgresql"
}
$models
END
		'use.js' => <<"END");
import { PrismaPg } from '\@prisma/adapter-pg';
import { PrismaClient } from './client/index.js';
const adapter = new PrismaPg({ connectionString: process.env.DATABASE_URL });
const prisma = new PrismaClient({ adapter });
const input = '01htqw311n1kr5g0y75m3ef00h';
$js_since
$use
$js_report
if (id !== input.toUpperCase()) throw new Error(id);
await prisma.\$disconnect();
END
	query($create_tables);

	# Making the client needs no engine.  Without these settings the command
	# would download one, and report its use.
	local $ENV{PRISMA_SCHEMA_ENGINE_BINARY} = '/bin/false';
	local $ENV{CHECKPOINT_DISABLE} = 1;
	run_in_project('node node_modules/prisma/build/index.js generate');
	check_use('node use.js', 2);
	return;
}

sub test_rails
{
	my ($initializer, $migration, $use) = recipe('Rails', 'ruby');
	my ($dated_fixture) = recipe('Rails', 'yaml');
	my ($models) = split /^(?=event = )/m, $use;
	my $connect = <<"END";
require 'active_record'
$initializer
ActiveRecord::Base.establish_connection(ENV['DATABASE_URL'])
END

	start_project(
		'rails',
		'migrate.rb' => "$connect ActiveRecord::Schema.define do\n$migration end",
		'use.rb' => <<"END",
$connect
since = Time.now - 3600
$use
puts (event.created_at.to_r * 1000).round
puts latest.map(&:id)
puts recent.map { |e| e.id + ' ' + e.user.id }
END
		'fixtures/users.yml' => "ada: {}\n",
		'fixtures/events.yml' => "login:\n  user: ada\n$dated_fixture",
		'fixtures.rb' => <<"END");
$connect
$models
ActiveRecord::FixtureSet.create_fixtures(
  'fixtures', %w[users events], users: User, events: Event)
END

	run_in_project('/usr/bin/ruby migrate.rb');
	check_use('/usr/bin/ruby use.rb', 2);

	run_in_project('/usr/bin/ruby fixtures.rb');
	is(query('SELECT count(*) FROM events JOIN users u ON u.id = user_id'),
		2, 'rails: fixtures load, and refer to each other');
	is(query("SELECT count(*) FROM events WHERE created_at = '2024-04-05 12:00'"),
		1, 'rails: a fixture has the time that its id was made for');
	return;
}

sub test_laravel
{
	my ($migration, $use) = recipe('Laravel', 'php');
	my $connect = <<'END';
<?php
require 'Illuminate/Database/autoload.php';
use Illuminate\Database\{Capsule\Manager, Eloquent\Model, Query\Expression};
use Illuminate\Database\Schema\{Blueprint, Grammars\Grammar};
$db = new Manager;
$db->addConnection([
    'driver' => 'pgsql',
    'database' => getenv('PGDATABASE'),
    'username' => getenv('PGUSER'),
    'password' => '',
]);
$db->bootEloquent();
$schema = $db->getConnection()->getSchemaBuilder();
$since = new DateTime('-1 hour', new DateTimeZone('UTC'));
END

	start_project(
		'eloquent',
		'migrate.php' => $connect . $migration,
		'use.php' => $connect . $use . <<'END',
echo $event->created_at->format('Uv'), "\n";
foreach ($latest as $e) echo $e->id, "\n";
foreach ($recent as $e) echo $e->id, ' ', $e->user->id, "\n";
END
		'lower.php' => $connect . <<'END');
class Tag extends Model {
    public $incrementing = false, $timestamps = false;
    protected $keyType = 'string', $guarded = [];
}
class Post extends Tag {
    function tags() {
        return $this->belongsToMany(Tag::class)->withPivot('note');
    }
}
$post = Post::create(['id' => '01htqw311n1kr5g0y75m3ef00j']);
$post->tags()->attach('01htqw311n1kr5g0y75m3ef00h', ['note' => 'kept']);
$post->tags()->sync(['01htqw311n1kr5g0y75m3ef00h']);
echo (int) $post->is(Post::first()), ' ';
echo $post->load('tags')->tags[0]->pivot->note;
END

	run_in_project('/usr/bin/php migrate.php');
	check_use('/usr/bin/php use.php', 3);

	# Eloquent compares ids as strings.  If they came back in upper case,
	# sync() would take the tag for a new one, and lose the pivot's note.
	query(
		q{
		CREATE TABLE tags (id char(26) PRIMARY KEY);
		CREATE TABLE posts (id char(26) PRIMARY KEY);
		CREATE TABLE post_tag (
			post_id char(26) REFERENCES posts,
			tag_id char(26) REFERENCES tags,
			note text);
		INSERT INTO tags VALUES ('01htqw311n1kr5g0y75m3ef00h');
		SELECT ulid_migration_sql(
			'{public.tags.id, public.posts.id}', 'ulid_lower') \gexec});
	is(run_in_project('/usr/bin/php lower.php'),
		'1 kept', 'eloquent: is(), sync() and eager loading need no change');
	return;
}

test_django();
test_sqlalchemy();
test_typeorm();
test_drizzle();
test_prisma();
test_rails();
test_laravel();

done_testing();
