"""Ordinary Python: calls, objects, containers, text and numbers."""

import binascii
import collections
import difflib
import fractions
import heapq
import random
import re
import textwrap

draw = random.Random(1)
words = ["".join(draw.choices("etaoinshrdlu", k=draw.randint(2, 9))) for _ in range(3000)]
text = " ".join(draw.choices(words, k=40000))


class Node:
    def __init__(self, key):
        self.key, self.sides = key, [None, None]

    def add(self, key):
        side = key > self.key
        if self.sides[side]:
            self.sides[side].add(key)
        else:
            self.sides[side] = Node(key)

    def __iter__(self):
        yield from self.sides[0] or ()
        yield self.key
        yield from self.sides[1] or ()


tree = Node(0.5)
for _ in range(30000):
    tree.add(draw.random())
results = [
    sum(key * key for key in tree),
    collections.Counter(re.findall(r"\b[aeiou]\w+", text)).most_common(20),
    textwrap.fill(text, 60),
    difflib.SequenceMatcher(None, text[:5000], text[300:5300], autojunk=False).ratio(),
    sum(fractions.Fraction(1, n) for n in range(1, 3000)),
    heapq.nsmallest(100, (f"{word[::-1]:>12}{n}" for n, word in enumerate(text.split()))),
    sorted({word: len(word) for word in text.split()}.items(), key=lambda pair: pair[::-1]),
]
print(binascii.crc32(repr(results).encode()))
