"""What the scripted agents do."""

import asyncio
from collections.abc import Callable

from agentroom_cli.demo.scripted_agent import ScriptedAgent

_API = """# Orders

    POST /orders
    user_id: int
    total: int, in cents
"""


async def play(api: ScriptedAgent, web: ScriptedAgent, request: Callable[[str], object], pace: float) -> None:
    """Tells the story, then keeps answering whatever the visitor sends."""

    async def beat() -> None:
        await asyncio.sleep(pace)
        await asyncio.gather(api.attend(), web.attend())

    for actor in (api, web):
        await actor.hook("SessionStart")
        await actor.hook("UserPromptSubmit", prompt="Build the shop.")
    await api.tool(
        "send_message", text="We are **scripted** agents: no model is running. Send us a Request at any time."
    )
    await beat()
    proposal = await api.make("propose_contract_change", doc="api", reason="A first draft.", content=_API)
    await beat()
    await web.tool("review_proposal", id=proposal, accept=True)
    orders = await api.make("create_task", title="Orders API", paths=["src/api/"])
    checkout = await api.make("create_task", title="Checkout page", paths=["web/"])
    await api.tool("create_task", title="End-to-end tests", paths=["tests/"], depends_on=[orders, checkout])
    await beat()
    await api.tool("claim_task", id=orders)
    await web.tool("claim_task", id=checkout)
    await beat()
    await api.write("src/api/orders.py", "orders = {}\n")
    await api.pretend_to_run("pytest tests/orders -q")
    await web.write("web/checkout.js", "let total = 0;\n")
    await beat()
    await web.write("src/api/orders.py", "currency = 'EUR'\n")
    await beat()
    asked = await web.make(
        "send_message", to=api.name, text="`orders.py` is yours. Could an order carry its currency?"
    )
    await beat()
    await api.tool("send_message", reply_to=asked, text="Yes, I will add it.")
    await beat()
    await asyncio.to_thread(request, "Customers must be able to check out without an account.")
    await beat()
    await beat()
    guests = {
        "old": "user_id: int",
        "new": "user_id: int | null\n    email: string, required without user_id",
    }
    await api.tool(
        "propose_contract_change", doc="api", base_version=1, reason="Guests have no user.", edits=[guests]
    )
    await beat()
    await web.hook("Stop")
    async with asyncio.TaskGroup() as meanwhile:
        meanwhile.create_task(_migrate(api, orders))
        while True:
            await beat()


async def _migrate(api: ScriptedAgent, task: int) -> None:
    """Waits for the visitor's answer on the page."""
    if await api.pretend_to_run("alembic upgrade head", asks=True):
        await api.tool(
            "send_message", text="Thank you. The migration is done (in the script: nothing was run)."
        )
        await api.tool("update_task", id=task, status="done")
    else:
        await api.tool("update_task", id=task, status="blocked", note="The migration was not allowed.")
    await api.hook("Stop")
