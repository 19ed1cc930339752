"""`agentroom market`, and its subcommands by who runs them."""

from collections.abc import Callable

from cyclopts import App, Group

from agentroom_market.commands import helping, judging, looking, posting, signing_in

_COMMANDS: dict[str, dict[str, Callable[..., None]]] = {
    "Look": {
        "list": looking.list_jobs,
        "show": looking.show_job,
        "status": looking.status,
        "balance": looking.balance,
        "page": signing_in.page,
    },
    "Have a job done": {
        "post": posting.post,
        "pick": posting.pick,
        "check": judging.check,
        "review": judging.review,
        "accept": judging.accept,
        "reject": judging.reject,
        "cancel": posting.cancel,
    },
    "Do a job": {
        "offer": helping.offer,
        "take": helping.take,
        "deliver": helping.deliver,
        "drop": helping.drop,
        "tests": helping.reveal_tests,
    },
}


def _build() -> App:
    app = App(name="market", version_flags=[])
    for order, (heading, commands) in enumerate(_COMMANDS.items()):
        group = Group(heading, sort_key=order)
        for position, (name, function) in enumerate(commands.items()):
            app.command(function, name=name, group=group, sort_key=position)
    return app


market = _build()
