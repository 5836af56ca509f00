"""Flags from settings. Each command parses with flag values of its own, so commands never clash on import."""

import dataclasses
import re
import shutil
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from absl import flags

from envs.errors import UserError, suggest
from envs.fields import value_type


@dataclasses.dataclass(frozen=True)
class Flag:
    name: str
    kind: type
    meaning: str
    default: Any = None
    choices: Sequence[str] | None = None


Groups = Mapping[str, Sequence[Flag]]


def flags_of(owner: type, *, without: Sequence[str] = (), repeated: Sequence[str] = ()) -> list[Flag]:
    return [
        Flag(
            field.name,
            tuple if field.name in repeated else value_type(owner, field.name),
            field.metadata["meaning"],
            field.default,
            field.metadata["choices"],
        )
        for field in dataclasses.fields(owner)
        if field.name not in without
    ]


def parse(arguments: Sequence[str], groups: Groups, usage: str) -> dict[str, Any]:
    """The flags that were given, and only those, so that presets and saved settings can supply the rest."""
    given, unknown = parse_known(arguments, groups, usage)
    if unknown and unknown[0].startswith("-"):
        name = unknown[0].lstrip("-").partition("=")[0]
        known = [f"--{flag.name}" for group in groups.values() for flag in group]
        raise UserError(f"Unknown flag --{name}.{suggest(f'--{name}', known) or ' See --help.'}")
    if unknown:
        raise UserError(f"Unexpected argument {unknown[0]!r}: every value follows a flag. See --help.")
    return given


def parse_known(arguments: Sequence[str], groups: Groups, usage: str) -> tuple[dict[str, Any], list[str]]:
    if {"-h", "-help", "--help", "--helpfull", "--helpshort"} & set(arguments):
        print(help_text(groups, usage))
        raise SystemExit(0)
    values = flags.FlagValues()
    known = [flag for group in groups.values() for flag in group]
    for flag in known:
        define: Any = {bool: flags.DEFINE_boolean, tuple: flags.DEFINE_multi_string}.get(flag.kind, flags.DEFINE_string)
        define(flag.name, None, flag.meaning, flag_values=values, module_name=__name__)
    try:
        unknown = values(["", *expand_flag_files(arguments)], known_only=True)[1:]
    except flags.Error as error:
        raise UserError(" ".join(str(error).split())) from None
    return {flag.name: convert(flag, values[flag.name].value) for flag in known if values[flag.name].present}, unknown


def convert(flag: Flag, text: Any) -> Any:
    if flag.kind is tuple:
        return tuple(text)
    if flag.kind is str and (not text or text.startswith("--")):
        raise UserError(f"--{flag.name} needs a value.")
    if flag.kind not in (int, float):
        return text.lower() if flag.choices else text
    try:
        # Through float, so that a whole number can be written 1e6. `Settings` then checks that it is whole.
        return int(text) if re.fullmatch(r"[-+]?\d+", text) else float(text)
    except ValueError:
        hint = " Use a point for decimals, and no separator for thousands." if "," in text else ""
        raise UserError(f"--{flag.name} must be a number, not {text!r}.{hint}") from None


def expand_flag_files(arguments: Sequence[str], inside: tuple[Path, ...] = ()) -> list[str]:
    expanded, remaining = [], iter(arguments)
    for argument in remaining:
        name, equals, value = argument.partition("=")
        if name not in ("--flagfile", "-flagfile"):
            expanded.append(argument)
            continue
        path = Path(value if equals else next(remaining, "")).expanduser()
        if path.resolve() in inside:
            raise UserError(f"The flag file {path} includes itself.")
        expanded += expand_flag_files(_read_flag_file(path), (*inside, path.resolve()))
    return expanded


def _read_flag_file(path: Path) -> list[str]:
    """absl wants one --name=value per line. People also write spaces, quotes, comments and several to a line."""
    arguments = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        words = re.findall(r"""(?:"[^"]*"|'[^']*'|\S)+""", line.strip().removesuffix("\\"))
        comment = next((index for index, word in enumerate(words) if word.startswith(("#", "//"))), None)
        for text in re.findall(r"""\S(?:"[^"]*"|'[^']*'|(?! --).)*""", " ".join(words[:comment])):
            match = re.fullmatch(r"(--?[\w-]+)(?:\s*[= ]\s*(.*))?", text)
            if not match:
                raise UserError(f"{path}, line {number}: expected --name=value, not {text!r}.")
            name, value = match.groups()
            arguments.append(name if value is None else name + "=" + re.sub(r"""^(["'])(.*)\1$""", r"\2", value))
    return arguments


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None


def help_text(groups: Groups, usage: str) -> str:
    width = max(60, min(shutil.get_terminal_size().columns, 120))
    lines = [usage.strip()]
    for title, group in {**groups, "Flag files": [Flag("flagfile", str, "A file of more flags.")]}.items():
        lines += ["", f"{title}:"]
        for flag in group:
            notes = [" | ".join(flag.choices)] if flag.choices else ["repeatable"] if flag.kind is tuple else []
            if flag.default not in (None, ()) and flag.default is not False:
                notes.append(f"default {flag.default}")
            name = f"--[no]{flag.name}" if flag.kind is bool else f"--{flag.name}"
            text = flag.meaning + (f" ({'; '.join(notes)})" if notes else "")
            lines += textwrap.wrap(text, width, initial_indent=f"  {name:<30}", subsequent_indent=" " * 32)
    return "\n".join(lines)
