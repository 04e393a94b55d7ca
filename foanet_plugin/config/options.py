"""``--cfg-options key.path=value``."""

import ast
import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from foanet_plugin.config.keys import ELSEWHERE, check_not_moved
from foanet_plugin.errors import ConfigError, suggestion

_WORDS = {"none": None, "true": True, "false": False}
_NUMBER = re.compile(r"[-+]?((0|[1-9][\d_]*)(\.\d*)?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


def parse_value(text: str, current: Any = None) -> Any:
    """Read a value without running it. Text stays as typed, as does all that replaces text.

    >>> [parse_value(text) for text in ("1e-3", "007", "my data, 2", "[1, a]", "dict(k=None)")]
    [0.001, '007', 'my data, 2', [1, 'a'], {'k': None}]
    """
    if text == "None" or (text.lower() in _WORDS and not isinstance(current, str)):
        return _WORDS[text.lower()]
    structured = text.startswith(("[", "(", "{", "dict(", "'", '"'))
    numbers = "," in text and isinstance(current, list | tuple)
    if isinstance(current, str) or not (structured or numbers or _NUMBER.fullmatch(text)):
        return text
    try:
        return _literal(ast.parse(text, mode="eval").body)
    except (SyntaxError, ValueError) as error:
        raise ConfigError(f"Cannot read the value {text}. Put quotes around its text.") from error


def _literal(node: ast.expr) -> Any:
    match node:
        case ast.Name(id=word):
            return _WORDS.get(word.lower(), word)
        case ast.List(elts=items):
            return [_literal(item) for item in items]
        case ast.Tuple(elts=items):
            return tuple(_literal(item) for item in items)
        case ast.Call(func=ast.Name(id="dict"), args=[], keywords=keywords):
            # A dict replaces the old value whole, so it has no use for a file's _delete_.
            return {k.arg: _literal(k.value) for k in keywords if k.arg != "_delete_"}
    return ast.literal_eval(node)


def apply_options(settings: dict[str, Any], options: Iterable[str]) -> None:
    """Apply options in place. A key that is new is checked later, by the part that owns it."""
    for option in options:
        path, equals, text = option.partition("=")
        if not equals:
            raise ConfigError(f"The option {option!r} has no value. Write it as key=value.")
        check_not_moved(path)
        keys, parent = path.split("."), settings
        for depth, key in enumerate(keys):
            is_last = depth == len(keys) - 1
            is_new = is_last or (isinstance(parent, dict) and not get_close_matches(key, parent))
            slot = _slot(parent, key, path, may_be_new=is_new and depth > 0)
            if is_last:
                current = parent.get(slot) if isinstance(parent, dict) else parent[slot]
                value = parse_value(text, current)
                if value is None and isinstance(parent, dict) and slot not in parent:
                    _check_removal(parent, key, path)
                parent[slot] = value
            else:
                if isinstance(parent, dict) and parent.get(slot) is None:
                    parent[slot] = {}
                elif isinstance(parent[slot], tuple):
                    parent[slot] = list(parent[slot])
                parent = parent[slot]


def _slot(parent: Any, key: str, path: str, may_be_new: bool) -> Any:
    if isinstance(parent, dict) and (key in parent or may_be_new):
        return key
    if isinstance(parent, list) and key.isdecimal() and int(key) < len(parent):
        return int(key)
    if (first := path.partition(".")[0]) in ELSEWHERE:
        hint = f"Did you mean {ELSEWHERE[first] + path.removeprefix(first)!r}?"
    elif isinstance(parent, dict | list):
        hint = suggestion(key, parent if isinstance(parent, dict) else map(str, range(len(parent))))
    else:
        hint = f"What comes before it is {parent!r}; set that as a whole, with dict(...)."
    raise ConfigError(f"The option {path} leads nowhere: there is no {key!r}. {hint}")


def _check_removal(parent: dict[str, Any], key: str, path: str) -> None:
    """In a dict of components by name, removing a name that is not there is a typing mistake."""
    if parent and all(value is None or isinstance(value, dict) for value in parent.values()):
        _slot(parent, key, path, may_be_new=False)
