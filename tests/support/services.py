"""Real Postgres and Redis: in containers where Docker answers, otherwise as local processes."""

import subprocess
import uuid
from contextlib import ExitStack, closing, suppress
from functools import cache
from urllib.parse import urlsplit

import docker
import psycopg
import pytest
import redis
from psycopg import sql

from agentroom_hub.embedded import embedded_postgres
from tests.support.network import is_isolated
from tests.support.ports import reserved_port
from tests.support.programs import need
from tests.support.waiting import until


@cache
def docker_answers():
    if is_isolated():  # A container's ports would be out of reach.
        return False
    try:
        with closing(docker.from_env(timeout=5)) as client:
            return client.ping()
    except (docker.errors.DockerException, OSError):
        return False


class RedisProcess:
    """A local redis-server that can be stopped and started again on the same port."""

    def __init__(self, port, folder):
        self.url = f"redis://127.0.0.1:{port}"
        self._log = folder / "redis.log"
        self._command = [need("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]

    def start(self):
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(self._command, cwd=self._log.parent, stdout=log, stderr=log)
        until(self._answers, explain=self._log.read_text)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _answers(self):
        with suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
            return client.ping()


@pytest.fixture(scope="session")
def postgres_url(tmp_path_factory):
    if docker_answers():
        from testcontainers.postgres import PostgresContainer

        with PostgresContainer("postgres:18", driver=None) as container:
            yield container.get_connection_url()
    else:
        with embedded_postgres(tmp_path_factory.mktemp("postgres")) as url:
            # Nothing here has to survive a power cut.
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute("ALTER SYSTEM SET fsync = off")
                connection.execute("SELECT pg_reload_conf()")
            yield url


@pytest.fixture(scope="session")
def new_database(postgres_url):
    """Each call makes an empty database and returns its URL."""

    def create():
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(postgres_url, autocommit=True) as connection:
            connection.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
        return urlsplit(postgres_url)._replace(path=f"/{name}").geturl()

    return create


@pytest.fixture
def database_url(new_database):
    return new_database()


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    with ExitStack() as stack:
        if docker_answers():
            from testcontainers.redis import RedisContainer

            container = stack.enter_context(RedisContainer("redis:7"))
            yield f"redis://{container.get_container_host_ip()}:{container.get_exposed_port(6379)}"
        else:
            yield _start_redis(stack, tmp_path_factory.mktemp("redis")).url


@pytest.fixture
def private_redis(tmp_path_factory):
    """A Redis of the test's own, to stop and start."""
    with ExitStack() as stack:
        yield _start_redis(stack, tmp_path_factory.mktemp("redis"))


def _start_redis(stack, folder):
    server = RedisProcess(stack.enter_context(reserved_port()), folder)
    stack.callback(server.stop)
    server.start()
    return server
