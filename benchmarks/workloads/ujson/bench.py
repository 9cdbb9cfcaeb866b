import zlib
from pathlib import Path

import ujson

lines = Path("events.json").read_text().splitlines()
for _ in range(8):
    written = [ujson.dumps(ujson.loads(line)) for line in lines]
print(zlib.crc32("".join(written).encode()))
