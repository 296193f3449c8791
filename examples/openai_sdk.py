"""Asks a model a question. The gateway fills in the tools' schemas and runs the calls.

./reach up --demo
.venv/bin/pip install openai
REACH_KEY=$(./reach key support_bot) .venv/bin/python examples/openai_sdk.py

The model `demo` is a stand-in that follows fixed rules. To use a real one, configure it as
docs/openai.md says, and name it in REACH_MODEL.
"""

import os

from openai import OpenAI

URL = os.environ.get("REACH_URL", "http://127.0.0.1:8080")
MODEL = os.environ.get("REACH_MODEL", "demo")

client = OpenAI(base_url=f"{URL}/v1", api_key=os.environ["REACH_KEY"])

reply = client.chat.completions.create(
    model=MODEL,
    messages=[{"role": "user", "content": "Where are orders A1001 and A1002?"}],
    tools=[{"type": "function", "function": {"name": "order_query"}}],
)
print(reply.choices[0].message.content)

# The gateway can also pick the tools, by searching those that this agent may use.
stream = client.chat.completions.create(
    model=MODEL,
    messages=[{"role": "user", "content": "Which tier is customer C3?"}],
    extra_body={"reach": {"tools": "auto"}},
    stream=True,
)
for chunk in stream:
    print(chunk.choices[0].delta.content or "", end="", flush=True)
print()
