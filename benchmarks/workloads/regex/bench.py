import sys
import zlib
from pathlib import Path

sys.path.remove(str(Path(__file__).parent))  # The sources have a folder of the same name.
import regex

text = Path("prose.txt").read_text()
patterns = [r"\b(\w)\w*\1\b", r"(?i)[aeiou]{3}\w+", r"(\w+) (?:\w+ )?\1\b", r"(?:teas){e<=1}"]
print(zlib.crc32(repr([regex.findall(pattern, text) for pattern in patterns]).encode()))
