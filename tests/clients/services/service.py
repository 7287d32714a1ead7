"""Inserts rows until its input ends. Each line of input is the path of a new key."""
import sys
import threading
import time

import psycopg2

import snowgun

servers, key, port = sys.argv[1:]
database = psycopg2.connect(host="127.0.0.1", port=port, user="postgres")
database.autocommit = True
with snowgun.Client(servers.split(","), stream="orders", key_file=key) as client:
    keys = threading.Thread(target=lambda: [client.set_key_file(at.strip()) for at in sys.stdin],
                            daemon=True)
    keys.start()
    count = 0
    while keys.is_alive():
        database.cursor().execute("INSERT INTO orders VALUES (%s, 'python')", [client.next()])
        count += 1
        time.sleep(0.002)
print(count)
