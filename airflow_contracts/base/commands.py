"""Commands that an alert or a page offers, written so that they run as they are pasted."""

import re
import shlex

from airflow_contracts.base.wording import printable

WHOEVER_RUNS_IT = '"$(whoami)"'


def command_line(*words: str) -> str:
    return printable(" ".join(map(_quoted, words)))


def _quoted(word: str) -> str:
    if word is WHOEVER_RUNS_IT:
        return word
    # SQL is full of single quotes, which are hard to read within more of them.
    if "'" in word and not re.search(r'["$`\\!]', word):
        return f'"{word}"'
    return shlex.quote(word)
