import pytest

from agentroom_cli.link.session.redaction import describe_command
from agentroom_cli.sharing.masking import mask


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("pytest tests/orders -q 2>/dev/null", "pytest tests/orders -q 2>/dev/null"),
        ('git commit -m "Add the cart"', 'git commit -m "Add the cart"'),
        ("grep -e total src/a.py", "grep -e total src/a.py"),
        ("cat > a.py <<'EOF'\nbody\nEOF", "cat > a.py <<'EOF'"),
        ("echo one 'two three' > a.txt && ls", "echo … > a.txt && ls"),
        ("python3 -c 'print(1)\nprint(2)'", "python3 -c …"),
        ('uv run python -c "import os" | head', "uv run python -c … | head"),
        ("bash -lc 'make'", "bash -lc …"),
        ("sed -i s/old/new/ src/a.py", "sed -i … src/a.py"),
        ("psql <<< 'select 1'", "psql <<< …"),
        ("cd /home/sam/shop && cat /home/sam/shop/a.py", "cd . && cat a.py"),
        ("cat /home/sam/shop2/a ~/.ssh/id ../b --out=/tmp/c", "cat … … … --out=…"),
        ("DB_PASSWORD='a b' make", "DB_PASSWORD=••• make"),
        ("deploy --api-key abc123 --force", "deploy --api-key ••• --force"),
        (
            "curl -H 'Authorization: token abc' https://x.test/a",
            "curl -H 'Authorization: •••' https://x.test/a",
        ),
        ("curl -u sam:pw https://x.test/?token=abc&b=1", "curl -u ••• https://x.test/?token=•••&b=1"),
        ("psql postgres://sam:pw@db/shop", "psql postgres://•••@db/shop"),
        ("mysql -uroot -phunter2", "mysql -uroot -p•••"),
        ("use sk-ant-0123456789abcdef", "use •••"),
        ("use Zm9vYmFy1a2b3c4d5e6f7g8h9i0jKLMN", "use •••"),
        ("agentroom join --code K7QX-M3PA-9TRW", "agentroom join --code •••"),
        ("ls " + "a " * 500, ("ls " + "a " * 500)[:199] + "…"),
    ],
)
def test_the_room_sees_what_a_command_is_but_not_what_it_carries(command, shown):
    assert describe_command(command, "/home/sam/shop") == shown


@pytest.mark.parametrize(
    ("kept", "secret"),
    [
        ("", "whsec_" + "ABCDEFGHIJKLMNOPQ"),
        ("", "ASIA" + "ABCDEFGHIJKLMNOP"),
        ("", "AKIA" + "ABCDEFGHIJKLMNOP"),
        ("", "SG." + "ABCDEFGHI.JKLMNOPQ"),
        ("", "pypi-" + "AgEIcHlwaSAvcmcCJ"),
        ("", "rk_test_" + "ABCDEFGHIJKLMNOPQ"),
        ("https://hooks.slack.com/services/", "T000/B000/abcdefgh"),
        ("https://discord.com/api/webhooks/", "123/abcdefgh"),
    ],
)
def test_a_command_and_a_shared_file_hide_the_same_shapes_of_secret(kept, secret):
    assert describe_command(f"use {kept}{secret}", "/shop") == f"use {kept}•••"
    assert mask(f"use {kept}{secret}", "notes.md") == f"use {kept}•••"
