"""Text generation. The library makes the tokens, and Hugging Face's tokenizers turn them into text."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

from ._axil import InputError, Model, TokenGenerator

if TYPE_CHECKING:
    from ._chat_format import ChatFormat


class Generator(TokenGenerator):
    """Generates text with a language model. Any number of threads may share it.

    `source` is a folder from ONNX Runtime GenAI's builder or Optimum's exporter, a model's file in one, or a
    Model. The cache of the latest text is kept, so the next turn of a chat costs only its new part.
    """

    def __init__(self, source: str | PathLike[str] | Model, threads: int | None = None) -> None:
        if not isinstance(source, Model):
            super().__init__(source, threads)
        elif threads in (None, source.threads):
            super().__init__(source)
        else:
            raise InputError(f"the model was loaded for {source.threads} threads, not {threads}")

    def chat(self, messages: str | Sequence[Mapping[str, Any]], **options: Any) -> Iterator[str]:
        """Yields the assistant's answer, piece by piece. The options are those of generate().

        Each message is as {"role": "user", "content": "Hello"}. A string stands for one such message.
        """
        if isinstance(messages, str):
            messages = [{"role": "user", "content": messages}]
        return self._format.decode(self.generate(self._format.encode(messages), **options))

    @cached_property
    def _format(self) -> "ChatFormat":
        if self.folder is None:
            raise InputError("chat() needs the model's tokenizer, so make the generator from its folder")
        try:
            from ._chat_format import ChatFormat
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(f"chat() needs {error.name}, from Axil's extra [text]") from error
        return ChatFormat(self.folder)
