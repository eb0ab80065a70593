"""How long opspec takes to refuse a spec that is past a limit."""

from statistics import median

from opspec.spec.load import MAX_INHERITED, MAX_SPECS
from opspec.spec.yaml_nodes import MAX_BYTES, MAX_DEPTH, MAX_VALUES

HEAD = "op: add\ngolden: torch.add\nkernel: torch.add\ninputs: [x, y]\n"
TEN = [*range(10)]
RUNS = 5
SPARE = 500  # values, for all that a file holds besides its shapes


def shapes(values):
    return "shapes:\n" + "".join(f"- [{n // 100},{n % 100}]\n" for n in range(values // 3))


def named_shapes(values):
    return "shapes:\n" + "".join(f"- {{x: [{n},8], y: [8]}}\n" for n in range(values // 8))


def suites(count):
    return "suites:\n" + "".join(f"  s{n}: {{}}\n" for n in range(count))


def documents(count):
    return "".join(f"{HEAD.replace('add', f'add{n}', 1)}shapes: [[{n}]]\n---\n" for n in range(count))


def files():
    """Each is as large as the other limits allow, and breaks its own at its very end."""
    full = HEAD + shapes(MAX_VALUES - SPARE)
    too_many = f"attrs: {dict.fromkeys('abcdefgh', TEN)}"
    shared = HEAD + shapes(MAX_INHERITED // 100 - SPARE) + suites(100)
    return {
        "bytes": HEAD + "#" * MAX_BYTES,
        "values": HEAD + shapes(MAX_VALUES),
        "nesting": f"{full}tags: {'[' * MAX_DEPTH}{']' * MAX_DEPTH}",
        "aliases": full.replace("shapes:", "shapes: &all") + "tags: [*all, *all]",
        "a result": f"{full}where: 9 ** 9 ** 9 > 0",
        "specs": documents(MAX_SPECS + 1),
        "repeats": full + suites(MAX_INHERITED // MAX_VALUES + 2),
        "cases": full + too_many,
        "cases, named shapes": HEAD + named_shapes(MAX_VALUES - SPARE) + too_many,
        "cases, last spec": documents(MAX_SPECS - 1) + HEAD + too_many,
        "cases, suites": f"{shared}attrs: {{a: {TEN}}}",
    }


def refusals(contest):
    """refusing a file that is past a limit"""

    def timed(command, text, status):
        (contest.folder / "limits.yaml").write_text(text)
        runs = [contest.python(command, "-m", "opspec", command, "limits.yaml", status=status) for _ in range(RUNS)]
        if status and "limit" not in runs[0].err:
            contest.complain(f"the refusal names no limit: {runs[0].err}")
        return median(run.seconds for run in runs), max(run.peak for run in runs)

    plain, _ = timed("list", HEAD, 0)
    print(f"  {'listing four lines':<24}{plain:.2f} s")
    for name, text in files().items():
        (listing, _), (running, peak) = timed("list", text, 2), timed("run", text, 2)
        times = (f"{what} {took:.2f} s ({took / plain:.1f}x)" for what, took in (("list", listing), ("run", running)))
        print(f"  {name:<24}{', '.join(times)}, {peak >> 20} MiB")
