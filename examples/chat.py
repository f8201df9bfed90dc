"""Has a short conversation with a language model. The second question costs only its own tokens.

usage: python chat.py FOLDER        needs Axil's extra [text]; docs/generation.md tells how to make a folder
"""

import sys

import axil

generator = axil.Generator(sys.argv[1])
messages = []
for question in ["What is the capital of France?", "Which river runs through it?"]:
    print(f"> {question}")
    messages.append({"role": "user", "content": question})
    answer = ""
    for piece in generator.chat(messages, max_tokens=60):
        print(piece, end="", flush=True)
        answer += piece
    print()
    messages.append({"role": "assistant", "content": answer})
