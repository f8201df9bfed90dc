"""Chat with a language model in the terminal: python -m axil.chat FOLDER"""

import argparse
import re
import sys
from contextlib import suppress
from typing import Any

from . import Error, Generator, InputError

# All but the tab and the line feed, so that a model's text cannot give the terminal orders.
CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    return CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], str(text))


def parse_arguments() -> dict[str, Any]:
    parser = argparse.ArgumentParser(
        prog="python -m axil.chat",
        description="Chat with a language model. Ctrl-C stops an answer, and Ctrl-D leaves.",
    )
    parser.add_argument("folder", help="from ONNX Runtime GenAI's builder or Optimum's exporter")
    parser.add_argument("--system", help="instructions that come before the conversation")
    parser.add_argument("--max-tokens", type=int, help="the longest answer")
    parser.add_argument("--temperature", type=float, help="0 always takes the likeliest token")
    parser.add_argument("--top-k", type=int, help="draw among this many of the likeliest tokens")
    parser.add_argument("--top-p", type=float, help="draw among the fewest tokens that are this likely")
    parser.add_argument("--seed", type=int, help="repeats a conversation")
    parser.add_argument("--threads", type=int)
    return vars(parser.parse_args())


def show_answer(generator: Generator, messages: list[dict[str, str]], options: dict[str, Any]) -> str:
    pieces = []
    with suppress(KeyboardInterrupt):
        for piece in generator.chat(messages, **options):
            pieces.append(piece)
            print(printable(piece), end="", flush=True)
    print()
    return "".join(pieces)


def converse(folder: str, system: str | None, threads: int | None, **options: Any) -> None:
    generator = Generator(folder, threads)
    messages = [{"role": "system", "content": system}] if system else []
    while True:
        line = input("> " if sys.stdin.isatty() else "")
        if not line.strip():
            continue
        question = {"role": "user", "content": line}
        try:
            answer = show_answer(generator, [*messages, question], options)
        except InputError as error:
            if not sys.stdin.isatty():
                raise
            print(f"error: {printable(error)}", file=sys.stderr)  # the conversation so far stays
            continue
        messages += [question, {"role": "assistant", "content": answer}]


def main() -> None:
    try:
        with suppress(EOFError, KeyboardInterrupt):
            converse(**parse_arguments())
    except (Error, ModuleNotFoundError) as error:
        sys.exit(f"error: {printable(error)}")


if __name__ == "__main__":
    main()
