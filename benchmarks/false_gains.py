"""Tunes, 20 times, a program that flags change but cannot speed up, and counts reported gains."""

from typing import Any

from harness import fresh_folder, once, tune

# Each step waits for the one before, so the loop around them, which flags do change, costs nothing.
SOURCE = r"""#include <stdio.h>
int main(int argc, char **argv) {
    unsigned long x = argc + 2, sum = 0;
    for (int i = 0; i < 400000; i++) {
        __asm__ volatile(".rept 64\n imul %0, %0\n .endr" : "+r"(x));
        sum += i % 3 ? i : argc;
    }
    printf("%lu %lu\n", x, sum);
}
"""


def attempt(seed: int) -> dict[str, Any]:
    folder = fresh_folder("false-gains")
    (folder / "chain.c").write_text(SOURCE)
    options = ["--build", "gcc -O2 chain.c -o chain", "--run", "./chain", "--budget", "12s"]
    return tune(folder, *options, "--seed", str(seed))


if __name__ == "__main__":
    reports = [once(f"false-gain-{seed}", lambda s=seed: attempt(s)) for seed in range(20)]
    gains = sum(report["outcome"] == "tuned" for report in reports)
    declined = sum(report["declined"] is not None for report in reports)
    trials = sum(report["trials"] for report in reports)
    print(f"{gains} of 20 reported a gain; {declined} declined a winner; {trials} trials in all")
