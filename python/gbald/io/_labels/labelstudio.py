"""Label Studio: the tasks and labelling config that it imports, and the JSON that it exports."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from gbald._tasks import Label, Task
from gbald._wording import name_some
from gbald.io._labels.columns import CAMPAIGN_COLUMN, ID_KEY, ROW_KEY
from gbald.io._labels.meaning import SKIP_CELL, classes_in
from gbald.io._tables import (
    JSON_SUFFIXES,
    Column,
    Table,
    as_cell,
    parse_json,
    read_text,
    suffix_of,
    tidy,
)

#: The names of our two controls: the list of classes, and the box for typing a new one.
LABEL, NEW_LABEL = "label", "new_label"
#: What messages call a line of the table that is made of a JSON export.
UNIT = "task"
#: The columns that Label Studio adds to a flat export.
FLAT_EXPORT_NAMES = ("annotation id", "annotator", "created at", "updated at", "lead time")
#: Where Label Studio serves files below its LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT.
LOCAL_FILES = "/data/local-files/?d="
#: The mark on an annotation that settles its task.
DECISION = "ground_truth"
# A project pre-labels only with the first version that it met, so ours never changes.
_MODEL_VERSION = "gbald"
# A list of this many classes or more gets a search box.
_FILTER_FROM_CLASSES = 13
_LABEL_TYPES = ("choices", "taxonomy", "number", "rating")


def config(kind: str, task: Task, classes: Sequence[str], *, closed: bool) -> str:
    """Return the labelling config for ``"text"`` or ``"image"`` tasks."""
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, kind.title(), name=kind, value=f"${kind}")
    if len(classes) >= _FILTER_FROM_CLASSES:
        ElementTree.SubElement(view, "Filter", name="filter", toName=LABEL, minlength="1")
    if classes:
        mode = "multiple" if task.has_tags else "single"
        choices = ElementTree.SubElement(view, "Choices", name=LABEL, toName=kind, choice=mode)
        for name in classes:
            # "$x" would be filled in from the task. The alias is what an export holds.
            shown = "".join(c if c.isprintable() else "\ufffd" for c in name.replace("$", "＄"))
            alias = {"alias": name} if "$" in name and name.isprintable() else {}
            ElementTree.SubElement(choices, "Choice", {"value": shown, **alias})
    if not task.has_classes:
        ElementTree.SubElement(view, "Number", name=LABEL, toName=kind)
    elif not closed:
        box = {"name": NEW_LABEL, "toName": kind, "rows": "1"}
        box["placeholder"] = "Or type a new class" if classes else "Type the class"
        limit = {} if task.has_tags else {"maxSubmissions": "1"}
        ElementTree.SubElement(view, "TextArea", box | limit)
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode") + "\n"


def task(
    data: dict[str, Any], kind: str, guess: tuple[Label, float | None] | None
) -> dict[str, Any]:
    """Return one task. ``guess`` is the model's label and its confidence."""
    if guess is None:
        return {"data": data}
    label, confidence = guess
    result: dict[str, Any] = {"from_name": LABEL, "to_name": kind}
    if isinstance(label, float):
        result |= {"type": "number", "value": {"number": label}}
    else:
        result |= {"type": "choices", "value": {"choices": classes_in(label)}}
    prediction: dict[str, Any] = {"model_version": _MODEL_VERSION, "result": [result]}
    if confidence is not None:
        prediction["score"] = confidence
    return {"data": data, "predictions": [prediction]}


def is_flat_export(table: Table) -> bool:
    """Say whether a table has a line for each of Label Studio's annotations."""
    return table.get("annotation_id") is not None


def _is_task(value: Any) -> bool:
    """Say whether a JSON value is a task or an annotation, rather than the row of a table."""
    return isinstance(value, dict) and any(isinstance(value.get(k), dict) for k in ("data", "task"))


def read_export(path: Path, encoding: str | None, control: str | None, task: Task) -> Table | None:
    """Return a JSON export or a storage folder with a line for each annotation; else None."""
    files = [path] if suffix_of(path) in JSON_SUFFIXES else []
    if path.is_dir():
        files = [f for f in sorted(path.iterdir()) if f.is_file() and not f.name.startswith(".")]
        files = [f for f in files if f.suffix.lower() in ("", ".json")]
    values = []
    for file in files:
        values += parse_json(file, read_text(file, encoding).text)[0]
    if not (values and _is_task(values[0])):
        if path.is_dir():
            raise ValueError(f"{path} holds no Label Studio tasks; name a sheet or an export.")
        return None
    try:
        return _table(path, values, control, task)
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(
            f"{path}: the annotations are not as Label Studio writes them ({error!r}). Export the "
            "project again as JSON."
        ) from None


def _annotations(values: list[Any]) -> Iterator[tuple[int, Mapping[str, Any], Mapping[str, Any]]]:
    """Yield each annotation with its task's number and data, or an empty one for an open task."""
    for number, value in enumerate(values, start=1):
        if isinstance(value.get("task"), dict):  # a storage export: one annotation, with its task
            yield number, value["task"]["data"], value
            continue
        for annotation in value.get("annotations") or value.get("completions") or [{}]:
            yield number, value["data"], annotation


def _table(path: Path, values: list[Any], wanted: str | None, task: Task) -> Table:
    found = list(_annotations(values))
    results = [result for _, _, annotation in found for result in annotation.get("result") or ()]
    controls = _controls(path, {_control(result): result.get("type") for result in results}, wanted)
    lines, other_controls = [], set()
    for _, data, annotation in found:
        author = annotation.get("completed_by")
        label = _cell(annotation, controls, task)
        if not label and not _is_rejected(annotation):
            other_controls |= _controls_with_labels(annotation) - set(controls)
        lines.append(
            {
                **{name: cell for name, cell in data.items() if not isinstance(cell, dict | list)},
                "annotation_id": annotation.get("id"),
                "annotator": author.get("id") if isinstance(author, dict) else author,
                "updated_at": annotation.get("updated_at") or annotation.get("created_at"),
                DECISION: bool(annotation.get(DECISION)),
                LABEL: label,
            }
        )
    # Tasks from a synced storage, or from before sheets named their campaign, lack some keys.
    ours = [key for key in (ID_KEY, ROW_KEY, CAMPAIGN_COLUMN) if any(key in line for line in lines)]
    names = dict.fromkeys([*lines[0], *lines[-1], *ours])
    columns = [Column(name, [as_cell(line.get(name)) for line in lines]) for name in names]
    table = Table(path, columns, [number for number, _, _ in found], UNIT)
    if other_controls:
        table.notes.append(
            f"some annotations have no label but a choice in {name_some(sorted(other_controls))}; "
            "if those are labels, name that control in `label_column=`"
        )
    return table


def _controls_with_labels(annotation: Mapping[str, Any]) -> set[str]:
    results = annotation.get("result") or ()
    return {_control(result) for result in results if result.get("type") in _LABEL_TYPES}


def _is_rejected(annotation: Mapping[str, Any]) -> bool:
    """Say whether a reviewer has rejected an annotation, and it has not been edited since."""
    if last_action := annotation.get("last_action"):
        return bool(last_action == "rejected")
    reviews = sorted(annotation.get("reviews") or (), key=lambda r: r.get("created_at") or "")
    if not reviews:
        return False
    verdict = reviews[-1] if "accepted" in reviews[-1] else reviews[-1].get("result") or {}
    return verdict.get("accepted") is False


def _control(result: Mapping[str, Any]) -> str:
    return tidy(as_cell(result.get("from_name"))).casefold()


def _controls(path: Path, types: dict[str, Any], wanted: str | None) -> tuple[str, ...]:
    """Return the names of the controls that hold the label, the one that wins first."""
    types.pop("", None)
    wanted = wanted and tidy(wanted).casefold()
    if wanted is None and (not types or types.keys() & {LABEL, NEW_LABEL}):
        return NEW_LABEL, LABEL
    choices = [name for name, kind in types.items() if kind in _LABEL_TYPES]
    if wanted in types or (wanted is None and len(choices) == 1):
        return (wanted or choices[0],)
    raise ValueError(
        f"{path} has no control called {wanted or LABEL!r}. Name the one with the labels in "
        f"`label_column=`; there are results from {name_some(types) or 'none'}."
    )


def _cell(annotation: Mapping[str, Any], controls: tuple[str, ...], task: Task) -> str:
    """Return an annotation as a sheet's label cell would have it."""
    if annotation.get("was_cancelled") or annotation.get("skipped"):
        return SKIP_CELL
    if _is_rejected(annotation):
        return ""
    picked: list[Any] = []
    for control in controls:
        if picked and not task.has_tags:
            break
        for result in annotation.get("result") or ():
            if _control(result) == control:
                picked += _picked(result.get("value") or {})
    if not picked:
        # An annotation without any choice says that no tag applies. One with a choice in another
        # control may have its tags there.
        is_answer = task.has_tags and "result" in annotation
        return "[]" if is_answer and _controls_with_labels(annotation) <= set(controls) else ""
    if len(picked) > 1 or task.has_tags:
        return json.dumps(picked, ensure_ascii=False)
    return as_cell(picked[0])


def _picked(value: Mapping[str, Any]) -> list[Any]:
    """Return what one result gives. A region stays whole, to be refused: it labels no row."""
    if "start" in value or "x" in value or any(key.endswith("labels") for key in value):
        return [value]
    paths = [" > ".join(path) for path in value.get("taxonomy") or ()]
    picked = next((value[k] for k in ("choices", "text", "number", "rating") if k in value), paths)
    return picked if isinstance(picked, list) else [picked]
