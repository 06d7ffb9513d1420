"""Prints seeded texts of our own, each with the ctok package's count for the three Claude frames."""

import json
import random

from ctok import token_count

FRAMES = {"3.0": 7, "4.7": 11, "4.8": 6}
FRAGMENTS = [
    *"the window Budget HTTP NASA WiFi parseJSON snake_case I a it s t ll re ve tokenization Supercalifragilistic".split(),
    *"Việt tiếng naïve Straße İstanbul ΣΟΦΟΣ Привет МОСКВА مرحبا नमस्ते தமிழ். สวัสดี 한국어 日本語 カタカナ ひらがな".split(),
    *"' ' ' \" . , ; => }); == -- /* */ ( ) [] {} # @ \\ ... → — € ’ “ ” 。 、 ？ ： © ± ⚖️ 😀 👨‍👩‍👧 ² ½ ٣ ३ Ⅳ".split(),
    *["0", "42", "2027", "3.14159", "1234567", "e\u0301", "\u0301", "\u200b", "\u00a0", "\u3000", "\ue000", "\x00", "\x1b", "\ufdd0"],
    *[" "] * 30,
    *["  ", "    ", "\n", "\n", "\n\n", "\t", "\r\n", " \n", "\n" * 30],
]


def main() -> None:
    rng = random.Random(1)
    for _ in range(600):
        text = "".join(rng.choices(FRAGMENTS, k=rng.randint(1, 24)))
        counts = [token_count(text, version) - frame for version, frame in FRAMES.items()]
        print(json.dumps([text, *counts], ensure_ascii=False))


if __name__ == "__main__":
    main()
