"""A model's own way to write a conversation as tokens."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from jinja2 import Template, TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

from ._axil import InputError, ModelError


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig")


def read_settings(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(read_text(path))) if path.exists() else {}
    except (ValueError, TypeError) as error:
        raise ModelError(f"{path} is not a valid configuration: {error}") from None


def read_tokenizer(path: Path) -> Any:
    try:
        settings = json.loads(read_text(path)) | {"truncation": None, "padding": None}
        tokenizer = Tokenizer.from_str(json.dumps(settings))
    except Exception as error:  # tokenizers has no class for its errors
        raise ModelError(f"cannot read the tokenizer {path}: {error}") from None
    # Version 1 has this extra step, and transformers still installs an earlier one.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def find_template(folder: Path, settings: Mapping[str, Any]) -> str:
    if (folder / "chat_template.jinja").exists():
        return read_text(folder / "chat_template.jinja")
    stored = settings.get("chat_template")
    if isinstance(stored, list):
        stored = next((entry["template"] for entry in stored if entry["name"] == "default"), None)
    if not isinstance(stored, str):
        raise ModelError(f"{folder} has no chat template; a model that only continues text needs generate()")
    return stored


def refuse_messages(reason: str) -> NoReturn:
    raise InputError(f"the model's chat template refuses these messages: {reason}")


def to_json(value: object, ensure_ascii: bool = False, **options: Any) -> str:
    """Jinja's own filter escapes for HTML, which models were not trained on."""
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


def compile_template(source: str) -> Template:
    """The template comes with the model, so it runs in a sandbox."""
    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    sandbox.filters["tojson"] = to_json
    sandbox.globals["raise_exception"] = refuse_messages
    sandbox.globals["strftime_now"] = lambda pattern: datetime.now().strftime(pattern)
    # These tags only mark the assistant's text for training.
    source = re.sub(r"({%[-+]?\s*)generation(\s*[-+]?%})", r"\1if true\2", source)
    source = re.sub(r"({%[-+]?\s*)endgeneration(\s*[-+]?%})", r"\1endif\2", source)
    try:
        return sandbox.from_string(source)
    except TemplateError as error:
        raise ModelError(f"the model's chat template is not valid: {error}") from None


class ChatFormat:
    def __init__(self, folder: Path) -> None:
        settings = read_settings(folder / "special_tokens_map.json")
        settings |= read_settings(folder / "tokenizer_config.json")
        self._tokenizer = read_tokenizer(folder / "tokenizer.json")
        self._template = compile_template(find_template(folder, settings))
        self._special_tokens = {
            key: token["content"] if isinstance(token, dict) else token
            for key, token in settings.items()
            if key.endswith("_token") and isinstance(token, str | dict)
        }

    def encode(self, messages: Sequence[Mapping[str, Any]]) -> list[int]:
        """The conversation, up to where the assistant's next answer starts."""
        for number, message in enumerate(messages):
            if not isinstance(message, Mapping) or not {"role", "content"} <= message.keys():
                raise InputError(f'message {number} must be a dict with "role" and "content"')
        try:
            text = self._template.render(
                messages=messages, add_generation_prompt=True, **self._special_tokens
            )
        except TemplateError as error:
            raise ModelError(f"the model's chat template failed: {error}") from None
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def decode(self, tokens: Iterable[int]) -> Iterator[str]:
        """A character that takes several tokens comes when it is whole."""
        context: list[int] = []  # the last piece, on which the next one's spacing depends
        pending: list[int] = []
        for token in tokens:
            pending.append(token)
            before = self._tokenizer.decode(context)
            piece = self._tokenizer.decode(context + pending)[len(before) :]
            if piece and not piece.endswith("\N{REPLACEMENT CHARACTER}"):
                yield piece
                context, pending = pending, []
