"""Writes the measured parts of the docs from pytest-benchmark's saved runs.

    python -m benchmarks.report SAVED_RUNS DOCS

A workload's contenders always come from one run: the newest that has all of them. What no
saved run has measured stays on the page as it is.
"""

import json
import re
import sys
from pathlib import Path

import numpy as np

from benchmarks.harness import OURS, OURS_ALONE, OURS_AVX2
from gbald._plots import new_figure

#: This workload has a sentence of its own, and no row in a table.
MILLION_DUPLICATES = "find_duplicates, cosine 0.1, embedding-like 1M×384"


def load(folder):
    """{study file: {group: [case, ...]}}, the studies once run whole, and the newest machine."""
    studies, whole, machine = {}, set(), None
    for path in sorted(Path(folder).rglob("*.json")):
        run, groups = json.loads(path.read_text()), {}
        for case in run["benchmarks"]:
            study = re.search(r"test_(\w+)\.py", case["fullname"])[1]
            entry = case["extra_info"] | {"seconds": case["stats"]["min"]}
            groups.setdefault((study, case["group"]), []).append(entry)
        machine = run["machine_info"]
        whole |= {study for study, _ in groups} - set(run.get("partly_run", ()))
        for (study, group), cases in groups.items():
            if len(cases) >= len(studies.setdefault(study, {}).get(group, [])):
                studies[study][group] = cases
    return studies, whole, machine


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def digits(value):
    return f"{float(f'{value:.3g}'):,.10g}"


def duration(case):
    seconds = case["seconds"]
    return f"{digits(seconds)} s" if seconds >= 1 else f"{digits(1e3 * seconds)} ms"


def megabytes(count):
    return f"{count / 1e6:,.0f} MB" if count >= 1e6 else "< 1 MB"


def ours_and_best_peer(cases):
    """gbald's cases by name, and the fastest other one, which is None if no peer ran."""
    ours = {c["contender"]: c for c in cases if c["contender"] in (OURS, OURS_ALONE, OURS_AVX2)}
    others = [case for case in cases if case["contender"] not in ours]
    return ours, min(others, key=lambda case: case["seconds"], default=None)


def against_peers(groups, shown):
    """The table that is `shown` on the page, with the rows that were measured put in.

    A processor with more than AVX2 gets a column for gbald's speed-up when it is held to AVX2.
    """
    with_avx2 = any(case["contender"] == OURS_AVX2 for cases in groups.values() for case in cases)
    header = ["workload", "gbald", "fastest peer", "speed-up", "serial share"]
    if with_avx2:
        header.insert(-1, "with gbald held to AVX2")
    old_rows = [line[2:-2].split(" | ") for line in shown.strip().splitlines()[2:]]
    rows = {row[0]: row for row in old_rows if len(row) == len(header)}
    for name, cases in groups.items():
        ours, peer = ours_and_best_peer(cases)
        if OURS not in ours or peer is None or name == MILLION_DUPLICATES:
            continue
        ratios = {who: f"{peer['seconds'] / case['seconds']:.1f}×" for who, case in ours.items()}
        best, serial = ours[OURS], ""
        if best["in_core"] and OURS_ALONE in ours:
            serial = f"{best['serial_seconds'] / ours[OURS_ALONE]['seconds']:.0%}"
        note = f" ({peer['note']})" if "note" in peer else ""
        spent = f"{duration(best)}, {megabytes(best.get('peak_bytes', 0))}"
        avx2 = [ratios.get(OURS_AVX2, "")] if with_avx2 else []
        rows[name] = [name, spent, peer["contender"] + note, f"**{ratios[OURS]}**", *avx2, serial]
    return table(header, rows.values())


def million_rows(groups):
    ours, peer = ours_and_best_peer(groups[MILLION_DUPLICATES])
    (case,) = groups["facility_location of a million rows"]
    return (
        "`find_duplicates` finds every near copy among a million embedding-like rows of 384 "
        f"columns in {duration(ours[OURS])} and {megabytes(ours[OURS].get('peak_bytes', 0))}. "
        f"{peer['contender']} takes {peer['seconds'] / ours[OURS]['seconds']:.0f} times as long, "
        f"and finds {peer['recall']:.0%} of them. "
        f"`facility_location` picks 10,000 of a million embedding-like rows of 384 columns in "
        f"{duration(case)} and {megabytes(case.get('peak_bytes', 0))}. They leave "
        f"{case['share_of_random']:.1%} of the sum of squared distances that random picks leave."
    )


def hardware(limits, machine):
    (product,), (memory,) = limits["matrix product"], limits["memory read"]
    flops, bandwidth = product["flops"] / product["seconds"], memory["traffic"] / memory["seconds"]
    return (
        f"{product['threads']} cores of an {machine['cpu']['brand_raw']} (family "
        f"{machine['cpu'].get('family')}) at the `{product['simd']}` level, "
        f"{machine['system']}, Python {machine['python_version']}. "
        "NumPy's float32 matrix product reaches "
        f"{flops / 1e9:.0f} GFLOP/s on them, and memory is read at {bandwidth / 1e9:.0f} GB/s."
    )


def unfriendly(groups):
    ratios = {}
    for name, cases in groups.items():
        ours, peer = ours_and_best_peer(cases)
        ratios[name] = peer["seconds"] / ours[OURS]["seconds"]
    lowest = [f"{ratios[name]:.1f}× ({name})" for name in sorted(ratios, key=ratios.get)[:3]]
    return (
        f"Over {len(ratios)} such inputs the median speed-up over the fastest peer is "
        f"{np.median(list(ratios.values())):.1f}×. The lowest are {', '.join(lowest)}."
    )


def large_batches(groups):
    rows = [
        [name, *(f"{duration(case)}, {megabytes(case.get('peak_bytes', 0))}" for case in cases)]
        for name, cases in groups.items()
        if cases[0]["axis"] == "picks or labels"
    ]
    return table(["", "m = 1,000", "m = 10,000", "m = 100,000"], rows)


def on_graph(cases):
    shares = ", ".join(f"{case['share']:.1%} on {case['contender']}" for case in cases)
    return f"With 3,500 picks of 21,000 rows, it reaches this much of the exact coverage: {shares}."


def scaling(groups, picture):
    figure, axes = new_figure(11, 4.2), ("rows", "columns", "picks or labels")
    panels = dict(zip(axes, figure.subplots(1, 3), strict=True))
    for name, cases in groups.items():
        sizes, seconds = ([case[key] for case in cases] for key in ("size", "seconds"))
        exponent = np.polyfit(np.log(sizes), np.log(seconds), 1)[0]
        panels[cases[0]["axis"]].loglog(sizes, seconds, "o-", label=f"{name}: {exponent:.2f}")
    for axis, panel in panels.items():
        panel.set(xlabel=axis, ylabel="seconds")
        panel.grid(alpha=0.3)
        panel.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), fontsize=8, frameon=False)
    figure.savefig(picture)
    return f"![Time against {', '.join(axes)}, with fitted exponents](images/{picture.name})"


def longest_wait(cases):
    worst = max(cases, key=lambda case: case["wait"])
    return (
        f"In the first 3 seconds of {len(cases)} calls on up to 5 million rows, every strategy "
        f"among them, the longest that Ctrl-C could go unnoticed was {worst['wait']:.2f} s "
        f"(`{worst['contender']}`)."
    )


def main(saved, docs):
    studies, whole_names, machine = load(saved)
    whole = {name: studies[name] for name in whole_names}
    # Each part is given the text that the page has for it now.
    parts = {
        "hardware": lambda _: hardware(studies["limits"], machine),
        "kernels": lambda shown: against_peers(studies["kernels"], shown),
        "million": lambda _: million_rows(studies["kernels"]),
        "peers": lambda shown: against_peers(studies["peers"], shown),
        "unfriendly": lambda _: unfriendly(whole["unfriendly"]),
        "graph": lambda _: on_graph(whole["graph"]["coverage"]),
        "large": lambda _: large_batches(whole["scaling"]),
        "scaling": lambda _: scaling(whole["scaling"], Path(docs, "images", "scaling.png")),
        "interrupts": lambda _: longest_wait(whole["interrupts"]["Ctrl-C"]),
    }

    def fill(match):
        opening, name, shown, closing = match.groups()
        try:
            return f"{opening}\n{parts[name](shown)}\n{closing}"
        except KeyError as missing:
            print(f"{name}: kept as it was, since the saved runs lack all or part of {missing}")
            return match[0]

    marked = re.compile(r"(<!-- make bench: (\w+) -->)(.*?)(<!-- end -->)", re.DOTALL)
    page = Path(docs, "performance.md")
    page.write_text(marked.sub(fill, page.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
