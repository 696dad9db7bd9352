"""Saving an installation's stores as text, and loading them again. Nothing here knows their schemas."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import psycopg
import redis

from tests.servers import TOOLS

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/surface.json"))
DATABASES = {"library.sql": "library.db", "backlog.sql": "jobs/backlog-1.db"}


def read_json(path):
    return json.loads(path.read_text("utf-8"))


def write_json(path, value, depth=1):
    """One line for each value at this depth."""

    def text(value, depth, indent):
        if not (depth and value and isinstance(value, dict | list)):
            return json.dumps(value)
        is_dict, inner = isinstance(value, dict), indent + " "
        items = (
            [(f"{json.dumps(key)}: ", value[key]) for key in value] if is_dict else [("", v) for v in value]
        )
        lines = ",\n".join(inner + key + text(item, depth - 1, inner) for key, item in items)
        return f"{{\n{lines}\n{indent}}}" if is_dict else f"[\n{lines}\n{indent}]"

    path.write_text(text(value, depth, "") + "\n", "utf-8")


def save_home(home, folder):
    """Git keeps neither empty folders nor the times of files, which say when a job is due."""
    shutil.copytree(home, copy := folder / "home", ignore=shutil.ignore_patterns("*.db*", "locks"))
    paths = {str(path.relative_to(copy)): path for path in sorted(copy.rglob("*"))}
    listing = {
        "folders": [name for name, path in paths.items() if path.is_dir()],
        "modified": {name: path.stat().st_mtime for name, path in paths.items() if path.is_file()},
    }
    write_json(folder / "home.json", listing, 2)
    for name, path in DATABASES.items():
        with closing(sqlite3.connect(home / path)) as database:
            (folder / name).write_text("".join(f"{one};\n" for one in _statements(database)), "utf-8")


def load_home(folder, home):
    listing = read_json(folder / "home.json")
    for name in listing["folders"]:
        (home / name).mkdir(parents=True, exist_ok=True)
    for name, time in listing["modified"].items():
        os.utime(shutil.copy(folder / "home" / name, home / name), (time, time))
    for name in filter(lambda name: (folder / name).exists(), DATABASES):
        with closing(sqlite3.connect(home / DATABASES[name])) as database:
            database.executescript(f"BEGIN; {(folder / name).read_text('utf-8')} COMMIT;")


def _statements(database):
    """sqlite3's own `iterdump` cannot restore a full-text table, and writes text in blobs as hex."""
    yield f"PRAGMA user_version = {database.execute('PRAGMA user_version').fetchone()[0]}"
    kinds = {name: kind for _, name, kind, *_ in database.execute("PRAGMA table_list")}
    schema = "SELECT name, sql FROM sqlite_master WHERE sql NOT NULL ORDER BY type != 'table', rowid"
    for name, definition in database.execute(schema).fetchall():
        if kinds.get(name) != "shadow":
            yield re.sub(r" +\n", "\n", definition)
        if kinds.get(name) in ("table", "virtual"):
            rows = database.execute(f"SELECT {'rowid, ' * (kinds[name] == 'virtual')}* FROM {name}")
            columns = f"({', '.join(one[0] for one in rows.description)}) " * (kinds[name] == "virtual")
            for row in rows:
                yield f"INSERT INTO {name} {columns}VALUES ({', '.join(map(_literal, row))})"


def _literal(value):
    if isinstance(value, bytes):
        is_text = re.fullmatch(rb"[ -~\n]+", value)
        return f"CAST({_literal(value.decode())} AS BLOB)" if is_text else f"X'{value.hex()}'"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "NULL" if value is None else repr(value)


def save_redis(url, folder):
    """Without the times to live, which Celery sets on its copies of results."""
    with redis.Redis.from_url(url, decode_responses=True) as client:
        read = {
            "string": client.get,
            "list": lambda key: client.lrange(key, 0, -1),
            "set": lambda key: sorted(client.smembers(key)),
            "zset": lambda key: dict(client.zrange(key, 0, -1, withscores=True)),
            "hash": client.hgetall,
        }
        keys = {key: [kind := client.type(key), read[kind](key)] for key in sorted(client.keys())}
    write_json(folder / "redis.json", keys)


def load_redis(folder, url):
    with redis.Redis.from_url(url) as client:
        write = {
            "string": client.set,
            "list": lambda key, items: client.rpush(key, *items),
            "set": lambda key, items: client.sadd(key, *items),
            "zset": client.zadd,
            "hash": lambda key, fields: client.hset(key, mapping=fields),
        }
        for key, (kind, value) in read_json(folder / "redis.json").items():
            write[kind](key, value)


def save_postgresql(url, folder):
    command = [TOOLS / "pgvector" / "bin" / "pg_dump", "--inserts", "--no-owner", "--no-comments", url]
    environ = os.environ | {"PGOPTIONS": "-c bytea_output=escape", "PGTZ": "UTC"}
    dump = subprocess.check_output(command, env=environ, encoding="utf-8")
    # Blank lines, comments, and commands that only psql knows.
    (folder / "library.sql").write_text(re.sub(r"(?m)^(--.*|\\.*)?\n", "", dump), "utf-8")


def load_postgresql(folder, url):
    with psycopg.connect(url) as connection:
        connection.execute((folder / "library.sql").read_text("utf-8"))
