"""Runs scripts in Node and in Bun, with the real Redis clients."""
from programs import BUILDS, require_clients, run

MODULES = BUILDS / "clients/node/node_modules"
BUN = MODULES / "@oven/bun-linux-x64/bin/bun"

# How each library makes `client`.
REDIS_CLIENTS = {
    **{name: f"new (require('{name}'))(port, '127.0.0.1')"
       for name in ("ioredis", "ioredis-4.28", "ioredis-5.4", "ioredis-5.7")},
    "node-redis": "await require('redis').createClient({url}).connect()",
    "node-redis-3": "(old => ({incr: require('util').promisify(old.incr).bind(old)}))"
                    "(require('redis-3').createClient(url))",
    "bun": "new Bun.RedisClient(url)"}


def script(runtime, body):
    """What it prints."""
    require_clients()
    return run(BUN if runtime == "bun" else "node", "-e",
               f"(async () => {{ {body}; process.exit(0) }})()",
               env={"NODE_PATH": str(MODULES), "DO_NOT_TRACK": "1"}).stdout


def with_redis(library, port, body):
    return script("bun" if library == "bun" else "node",
                  f"const port = {port}, url = 'redis://127.0.0.1:{port}';"
                  f"const client = {REDIS_CLIENTS[library]}; {body}")
