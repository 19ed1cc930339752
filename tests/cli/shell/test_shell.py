"""The shell parser. In the tables, paths are relative to the project, and `-` marks one that is removed."""

import os
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentroom_cli.shell import read_command

DIFF = "--- a/src/x.py\n+++ b/src/x.py\n@@ -1 +1 @@\n-a\n+b\n--- a/b\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n"
PATCH = "*** Begin Patch\n*** Add File: n\n+x > y\n*** Update File: a\n*** Move to: c\n*** End Patch\n"

WRITING = {
    "echo x > a": "a",
    "echo x >>a 2>b": "a, b",
    "echo x >| a &> b": "a, b",
    "echo x >& a": "a",
    "exec 3<> a": "a",
    "> a": "a",
    ">a echo x": "a",
    "rm 2>/dev/null a b": "-a, -b",
    "cat > a <<'EOF'\nrm b > c\n$(rm b)\nEOF": "a",
    "cat <<EOF > a\n$(rm b)\nEOF\ntouch c": "-b, a, c",
    "cat <<EOF | tee a && cd src && touch n\nx\nEOF": "a, src/n",
    "tee <<EOF a b\nx\nEOF": "a, b",
    "cat > a <<A\n1\nA\ncat > b <<B\n2\nB": "a, b",
    "bash <<'EOF'\ncd src\nrm x.py\nEOF\ntouch a": "-src/x.py, a",
    "cat <<EOF | sh\nrm a\nEOF": "-a",
    "sh <<< 'rm a'": "-a",
    f"cd src && apply_patch <<'EOF'\n{PATCH}EOF": "src/n, -src/a, src/c",
    f"apply_patch '{PATCH}'": "n, -a, c",
    f"patch -p1 <<'EOF'\n{DIFF}EOF": "src/x.py, -b",
    f"git apply <<'EOF'\n{DIFF}EOF": "src/x.py, -b",
    f"cd src; git apply <<'EOF'\ndiff --git a/src/x.py b/src/x.py\n{DIFF}EOF": "src/x.py, -b",
    "patch a < fix.diff": "a",
    "ls | tee -a a b >/dev/null": "a, b",
    "sed -i s/x/y/ a b": "a, b",
    "sed -i '' 's/x/y/' a": "a",
    "sed -i .bak -e s/x/y/ a": "a",
    "sed -Ei.bak -e s/x/y/ -e s/y/z/ a": "a",
    'gsed --in-place "s/$OLD/y/" src/*.py': "src/x.py, src/y.py",
    "sed s/x/y/ a -i": "a",
    "perl -0777 -pi -e 's/x/y/' a": "a",
    "perl -i.bak -lpe 's/x/y/' a": "a",
    "ruby -pi -e 'x' a": "a",
    "awk -i inplace '{print}' n=1 a": "a",
    "sd x y a": "a",
    "sort a | sponge a": "a",
    "ed -s a <<EOF\n1d\nw\nEOF": "a",
    "printf '%s\\n' 1d w | ed a": "a",
    "ex -s -c '%s/x/y/|wq' a": "a",
    "truncate -s 0 a": "a",
    "touch -r a b": "b",
    "dd if=a of=b": "b",
    "sort -o a b": "a",
    "uniq a b": "b",
    "curl -sSLo a https://example.com": "a",
    "wget -O a https://example.com": "a",
    "cp a b": "b",
    "cp a b src": "src/a, src/b",
    "cp -t src a": "src/a",
    "cp -r src new": "new",
    "cp -r src lib": "lib/src",
    "cp -r src/. lib": "lib/x.py, lib/y.py",
    "mkdir -p new/deep && cp a new": "new/a",
    "mv a src": "-a, src/a",
    "mv a{,.old}": "-a, a.old",
    "install -m 644 a lib": "lib/a",
    "ln -sf a b": "b",
    "rsync -a src/ lib": "lib/x.py, lib/y.py",
    "rm -rf src": "-src",
    "rm -- -a": "--a",
    "unlink a": "-a",
    "git mv a src/": "-a, src/a",
    "git -C src rm -f x.py": "-src/x.py",
    "git diff --output=a": "a",
    "cd src && echo x > n": "src/n",
    "cd src && ls > n | cat; touch m": "src/n, src/m",
    "(cd src; touch n); touch n": "src/n, n",
    "{ cd src; ls; } > a; touch n": "a, src/n",
    "cd src | cat; touch n": "n",
    "cd src & touch n": "n",
    "cd src || exit 1; touch ../n": "n",
    "cd src; cd -; touch n": "n",
    "pushd src; touch n; popd; touch n": "src/n, n",
    "cd $X; touch n ~/n": "home/n",
    "if test -f a; then cd src; touch n; else touch m; fi": "src/n, m",
    "while read x; do echo $x >> a; done < b": "a",
    "case $x in a) rm a;; *) rm b;; esac": "-a, -b",
    'for f in a b; do mv "$f" "$f.old"; done': "-a, a.old, -b, b.old",
    'echo "$(rm a)" `rm b` <(touch c)': "-a, -b, c",
    "ls > >(tee a)": "a",
    "bash -euo pipefail -lc 'cd src && touch n'": "src/n",
    'F=a; sh -c "rm $F"': "-a",
    "eval 'cd src'; touch n": "src/n",
    "sudo -u x env A=1 timeout 5 nice -n 1 nohup /bin/rm a": "-a",
    "time command rm a": "-a",
    "env -C src touch n; touch n": "src/n, n",
    "touch 'a b' c\\ d \"é\"'*' $'e f'": "a b, c d, é*, e f",
    "touch \\\n  a\\\nb": "ab",
    'touch $HOME/n "${PWD}/m" "$(pwd)/o"': "home/n, m, o",
    "D=src; export F=n; touch $D/$F.py": "src/n.py",
    "F='a b'; touch $F \"$F\"": "a, b, a b",
    "touch n{1..2} 'app/[id]/page.tsx'": "n1, n2, app/[id]/page.tsx",
    "touch a\necho 'unclosed": "a",
    "ls | sort | tee a # note\n\ncd src\nrm x.py\ncat a b 2>/dev/null > c": "a, -src/x.py, src/c",
    "cat a\n\\rm b": "-b",
}

READING = [
    "",
    "cat a 2>/dev/null",
    "cat < a >&2",
    "ls 2>&1 | head -5",
    "ls &>/dev/null 3>&-",
    "echo 'x > a' \"; rm a\" \\> a",
    "ls # > a",
    "cat <<'EOF'\nrm a > b\n$(rm a)\nEOF",
    "grep -rn 'sed -i' . | sort | uniq -c",
    "rg -o x a",
    "[[ a > b ]] && (( 1 > 2 ))",
    "echo $((1 > 2))",
    "sed -n '1,5p' a",
    "sed -e s/i/e/g a",
    "awk '$1 > 2 {print $1}' a",
    "sd x y < a",
    "sd -p x y a",
    "ls | tee /dev/stderr",
    "dd if=a",
    "sort -to a",
    "diff <(cat a) <(cat b)",
    "find . -name '*.py' -exec grep -l x {} +",
    "git ls-files | xargs wc -l",
    "command -v rm",
    "bash -c 'cat a'",
    "bash -n script.sh",
    "cd src && pwd",
    'for f in src/*; do wc -l "$f"; done',
    "git status && git --no-pager log -p -- a",
    "git branch -a; git stash list; git remote -v; git config user.name",
    "git rm -n a",
    f"git apply --check <<'EOF'\n{DIFF}EOF",
    f"patch --dry-run -p1 <<'EOF'\n{DIFF}EOF",
    "rsync -an src/ lib",
    "cp -n a b",
    "rm src",
    "python3 --version",
    "echo agentroom pause AGENTROOM_OVERRIDE=1",
]

ACTING = [
    "git add -A && git commit -m 'rm a > b' && git push",
    "git commit -m \"$(cat <<'EOF'\nDon't rm a > b\nEOF\n)\"",
    "git rm --cached a",
    "mkdir -p new",
    "curl -o - https://example.com",
    "wget -qO- https://example.com",
]

OPAQUE = [
    "make",
    "./script.sh a",
    "bash script.sh",
    "cat a | sh",
    "python - <<'EOF'\nopen('a', 'w')\nEOF",
    "perl -Mstrict -ne print a",
    "printf '1p\\n' | ed a",
    "sed 'w a' b",
    "awk '{print > \"a\"}' b",
    "echo x > $UNSET/a",
    "rm $(cat a)",
    'cp "$X" src',
    'cd "$(mktemp -d)" && touch a',
    "if test -d src; then cd src; fi; touch a",
    "F=a; read F; rm $F",
    "F=a; test -f b || F=b; rm $F",
    "(F=a); rm $F",
    "F=a ls; rm $F",
    "F=a; sh -c 'rm $F'",
    "ls | xargs rm",
    "ls | xargs -I{} cp {} src",
    "find . -exec sed -i s/x/y/ {} \\;",
    "find . -delete",
    "f() { rm a; }",
    "git apply fix.diff",
    "git rm '*.py'",
    "git clean -fd",
    "rsync -a --exclude x.py src/ lib",
    "cp a b 'unclosed",
    "cat <<A; ls\nrm a\nA",
]


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name in ("a", "b", "src/x.py", "src/y.py", "lib/x.py", "lib/z.py", ".git/HEAD"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return str(tmp_path)


@pytest.mark.parametrize(("command", "expected"), WRITING.items())
def test_a_command_that_plainly_writes_names_exactly_its_paths(project, command, expected):
    effects = read_command(command, project)
    named = ["-" * write.removes + write.path.removeprefix(project + os.sep) for write in effects.writes]
    assert sorted(named) == sorted(expected.split(", "))
    assert not effects.only_reads


@pytest.mark.parametrize("command", READING)
def test_a_command_that_only_reads_has_no_effects(project, command):
    assert read_command(command, project)[:5] == ([], True, False, False, False)


@pytest.mark.parametrize("command", ACTING)
def test_acting_without_changing_a_file_is_neither_reading_nor_opaque(project, command):
    assert read_command(command, project)[:5] == ([], False, False, False, False)


@pytest.mark.parametrize("command", OPAQUE)
def test_a_command_in_doubt_is_opaque_and_names_nothing(project, command):
    assert read_command(command, project)[:5] == ([], False, True, False, False)


@pytest.mark.parametrize(
    "action",
    [
        "restore a",
        "checkout -- a",
        "checkout HEAD -- a",
        "checkout --theirs a",
        "reset --hard",
        "stash",
        "merge --abort",
        "rebase --abort",
        "-C src pull",
        "switch main",
    ],
)
def test_restoring_aborting_and_pulling_are_never_writes(project, action):
    assert read_command(f"git {action}", project)[:5] == ([], False, False, True, False)


@pytest.mark.parametrize(
    "command",
    [
        "agentroom request 'do it'",
        "ls && .venv/bin/agentroom resume x",
        "python3 -m agentroom_cli pause x",
        "uv run --project . agentroom leave",
        "uv run python -m agentroom_cli share a",
        "uvx --from agentroom-hub agentroom pair",
        "bash -c 'agentroom room'",
        "AGENTROOM_OVERRIDE=1 git commit",
        "env AGENTROOM_OVERRIDE=1 git commit",
        "export AGENTROOM_OVERRIDE=1",
    ],
)
def test_what_is_kept_for_people_is_recognised(project, command):
    effects = read_command(command, project)
    assert effects.speaks_as_person
    assert not effects.only_reads


def test_a_long_heredoc_is_still_read(project):
    command = "cat > a <<'EOF'\n" + "print('x > y')\n" * 10_000 + "EOF"
    assert read_command(command, project).writes == [(f"{project}/a", False)]


HUGE = {
    "long": "ls " * 1_000_000,
    "subshells": "( " * 5000 + "ls" + " )" * 5000,
    "substitutions": "echo " + "$(echo " * 5000 + ")" * 5000,
    "evals": "eval " * 5000 + "ls",
    "finds": "find -exec " * 5000,
    "closers": ")" * 200_000,
    "pipes": "a|" * 100_000,
    "fewer pipes": "a|" * 2000,
    "header": "git apply <<E\n--- " + "a" * 100_000 + "\nE",
    "path": "touch " + "a/" * 100_000,
    "arrays": "a=(" * 100_000,
    "heredocs": "cat <<a " * 5000,
    "braces": "touch " + "{a,b}" * 50,
    "doubling": "a=x;" + "a=$a$a;" * 100,
    "loops": "for a in {1..99}; do " * 9 + "ls" + "; done" * 9,
}


@pytest.mark.parametrize("name", HUGE)
def test_past_a_limit_a_command_is_quickly_opaque(project, name):
    start = time.thread_time()
    assert read_command(HUGE[name], project).opaque
    assert time.thread_time() - start < 3


@st.composite
def spliced(draw):
    commands = st.sampled_from([*WRITING, *READING, *OPAQUE])
    pieces = draw(st.lists(commands | st.text(max_size=3) | st.sampled_from("\0\ud800\n'\"`$({"), max_size=5))
    return "".join(piece[draw(st.just(0) | st.integers(0, len(piece))) :] for piece in pieces)


@settings(derandomize=True, database=None, max_examples=200, deadline=3000)
@given(spliced())
def test_any_text_gets_an_answer_that_holds_together(command):
    effects = read_command(command, "/no/such/project")
    assert all(path.startswith("/") and "\0" not in path for path, _ in effects.writes)
    assert not (effects.only_reads and (effects.writes or effects.opaque))
