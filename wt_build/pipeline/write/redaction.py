"""Keeps what a command line may hold in confidence out of files that people share."""

import os
import re
from pathlib import Path

ELIDED = "..."
_PIECE = re.compile(r"""\s+|[;&|()'"]+|[^\s;&|()'"]+""")
_HARMLESS = re.compile(
    r"""\s+|[;&|()'"]+|g?make|cmake|ninja|meson|sh|cd|rm|mkdir|touch|warmtuner|exec|cmake-dir
    |pip3?|python3?|install|wheel|all|clean|compile|setup|build|Ninja|Release|RelWithDebInfo|\$|nproc|-[a-zA-Z]|-rf|-j\d{1,3}
    |--(build|target|config|clean|parallel)?|CC=wt-cc|CXX=wt-c\+\+|/WarmTuner\.cmake
    |-DCMAKE_PROJECT_INCLUDE=|-DCMAKE_BUILD_TYPE=(Release|RelWithDebInfo|MinSizeRel)""",
    re.VERBOSE,
)


def without_secrets(command: str, project: Path) -> str:
    """Any word can be a token, so only build tools' own words and the project's files stay."""

    def shown(piece: re.Match[str]) -> str:
        word = piece[0]
        is_file = not os.path.isabs(word) and os.path.lexists(project / word)
        return word if is_file or _HARMLESS.fullmatch(word) else ELIDED

    return _PIECE.sub(shown, command)
