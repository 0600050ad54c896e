"""The ``Campaign`` class. Each method is one command of the command line."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from gbald._budget import Budget
from gbald._checks import as_count, as_seed, check_choice, warn
from gbald._files import derived_from
from gbald._statistics import as_level, as_recall
from gbald._tasks import SPELLING_RULES, TaskName, as_task
from gbald._typing import Data, Metric
from gbald.campaign._adding import add_rows
from gbald.campaign._answers import as_labeller, teach
from gbald.campaign._batches import Batch, Delivery, release
from gbald.campaign._budgeting import check_limits
from gbald.campaign._checking import short_batch_notes
from gbald.campaign._classes import Classes, as_classes, declare, rename
from gbald.campaign._export import export
from gbald.campaign._export_tables import Salvage, as_cells, salvage
from gbald.campaign._folders import find_campaign
from gbald.campaign._handing_out import hand_out, hand_out_again
from gbald.campaign._lessons import Lesson
from gbald.campaign._limits import StandingLimits, limit_files, moved
from gbald.campaign._picking import (
    PickOptions,
    plan_audit,
    plan_next,
    plan_review,
)
from gbald.campaign._snapshot import Snapshot, Workspace
from gbald.campaign._start import start
from gbald.campaign._status import Status, check_page_path, measure, write_page
from gbald.campaign._store import FILE_NAME, Settings, back_up, iso_time, transaction
from gbald.campaign._stored_pool import StoredPool
from gbald.io import (
    Limits,
    Names,
    PoolOptions,
    Quota,
    StrPath,
    TableOptions,
    as_text,
    check_folder,
    check_table_path,
    rows_path,
    tidy,
    write_table,
)
from gbald.strategies import Strategy, declared, resolve


class Campaign:
    """A labelling run that lives in a folder. ``Campaign(folder)`` opens one that exists.

    The object holds no state: each call is one transaction on ``campaign.sqlite``, so threads,
    processes and the command line can share a campaign.

    Attributes:
        folder: The campaign's folder.
        notes: After ``create``, what was done with each column of the pool.

    Example:
        >>> import tempfile
        >>> import numpy as np
        >>> X = np.random.default_rng(0).normal(size=(200, 4))
        >>> campaign = Campaign.create(tempfile.mkdtemp(), X)
        >>> batch = campaign.next(10)
        >>> answers = {i: "left" if X[r, 0] < 0 else "right" for i, r in zip(batch.ids, batch.rows)}
        >>> campaign.teach(answers).added
        10
    """

    def __init__(self, folder: StrPath) -> None:
        path = Path(folder)
        self.folder = find_campaign(path) or path
        self.notes: list[str] = []
        with transaction(self.folder):
            pass

    def __repr__(self) -> str:
        return f"Campaign({str(self.folder)!r})"

    @classmethod
    def create(
        cls,
        folder: StrPath,
        pool: StrPath | Data,
        *,
        classes: Classes = (),
        show: Names | None = None,
        strategy: str = "auto",
        metric: Metric | None = None,
        seed: int = 0,
        task: TaskName | None = None,
        closed: bool = False,
        prior_from_names: bool = False,
        guesses: str | None = None,
        confidence: str | None = None,
        max_error: float | None = None,
        find: Any = None,
        query: str | None = None,
        examples: Iterable[Any] = (),
        recall: float = 0.95,
        overlap: float = 0.0,
        cost_column: str | None = None,
        total: float | None = None,
        group_column: str | None = None,
        at_least: Quota | None = None,
        at_most: Quota | None = None,
        target: StrPath | Data | None = None,
        avoid: StrPath | Data | None = None,
        radius: float | None = None,
        **reading: Any,
    ) -> Campaign:
        """Start a campaign in ``folder``, which is made if need be.

        Args:
            folder: Where the state and the sheets are kept.
            pool: A file, which is not copied; or an array or a data frame, saved in ``folder``.
            classes: Classes or tags known in advance: a list, a mapping to their descriptions,
                or a file of either.
            show: The columns that labellers see. By default the embedded text or image, or every
                column of a table but its ids, labels and embeddings.
            strategy, metric, seed: As in ``gbald.select``, for every batch.
            task: ``"classification"``, ``"multilabel"`` for tags, or ``"regression"``. By default
                the first, or the last with the strategies ``"maximize"`` and ``"minimize"``.
            closed: Refuse labels that are not among ``classes``.
            prior_from_names: Before there are labels, predict the class whose name is most similar
                to each text. Descriptions in ``classes`` are always used in that way.
            guesses: A column with another model's guesses, for the model to start from.
            max_error: Check those guesses: hand out only the rows that people must label so that,
                with 95% confidence, at most this share of the exported labels is wrong.
            confidence: For that check, a column that says how sure each guess is, in any form
                that ``gbald.Verifier`` takes.
            find: Hand out the likeliest rows of this class first, to find them all.
            query, examples: Words that describe such rows, and the ids of known ones.
            recall: The share of them that must be found before ``status`` advises stopping.
            overlap: The share of rows that a second named labeller gets too.
            cost_column, total: The column of each row's cost, and the most that a batch may cost.
            group_column, at_least, at_most: The column of each row's group, and the limits on a
                batch as in ``gbald.Budget``. For an array, both columns are in ``rows``.
            target: Pick rows that help with rows like these: a file, a frame, an array or texts.
            avoid: Hand out no copy of these rows, given in the same way or as a list of files.
            radius: How near a copy is, if not as in `gbald dedupe`.
            **reading: Arguments of ``gbald.io.read_pool``. Labels that it finds are taught at once.
        """
        if not isinstance(strategy, str):
            raise TypeError("a campaign stores its strategy by name; pass an object to next().")
        usual_task = declared(resolve(strategy), "tasks")[0]
        described, wanted = as_classes(classes), tidy(as_text(find)) or None
        settings = Settings(
            strategy="find" if wanted and strategy == "auto" else strategy,
            seed=as_seed(seed),
            created=iso_time(time.time()),
            task=as_task(usual_task if task is None else task),
            classes=list(described),
            closed=bool(closed),
            descriptions={name: text for name, text in described.items() if text},
            prior_from_names=bool(prior_from_names),
            prior_column=guesses,
            confidence_column=confidence,
            max_error=None if max_error is None else as_level(max_error, "max_error", 0.05),
            find=wanted,
            query=query,
            recall=float(recall),
            overlap=float(overlap),
        )
        limits = Limits(cost_column, total, group_column, at_least, at_most, target, avoid, radius)
        reading |= {"metric": metric, "not_features": limits.columns}
        options = PoolOptions(**reading, features_optional=max_error is not None)
        beside_pool = rows_path(Path(pool)) if isinstance(pool, str | os.PathLike) else None
        with derived_from(pool, beside_pool, options.rows, options.labels, *limits.files):
            notes = start(Path(folder), pool, options, show, settings, examples, limits)
        campaign = cls(folder)
        campaign.notes = notes
        return campaign

    def next(
        self,
        n: int | Budget | None = None,
        output: StrPath | None = None,
        *,
        format: str | None = None,
        strategy: str | Strategy | None = None,
        probs: StrPath | Data | None = None,
        image_url: str | None = None,
        scheduler: str | None = None,
        progress: bool = False,
        labeller: str | None = None,
        device: str | None = None,
        doubts: bool = False,
        cost_column: str | None = None,
        total: float | None = None,
        group_column: str | None = None,
        at_least: Quota | None = None,
        at_most: Quota | None = None,
        target: StrPath | Data | None = None,
        avoid: StrPath | Data | None = None,
        radius: float | None = None,
    ) -> Batch:
        """Pick ``n`` rows, record them as pending, and write them to a file for labelling.

        Args:
            n: How many. If fewer are free, those are handed out with a warning. With a ``total``
                it is the most, and may be left out. A ``Budget`` replaces the campaign's costs and
                groups.
            output: The file, which must not exist. By default ``batch-001.csv`` and so on, in
                the campaign's folder.
            format: ``"csv"``, ``"tsv"``, ``"xlsx"``, ``"jsonl"`` or ``"label-studio"``. By default
                it follows the extension of ``output``, where ``.json`` means Label Studio.
            strategy: Another strategy for this batch. ``"random"`` makes it an audit.
            probs: Your own model's probabilities for every row, as an array or a file.
            image_url: For Label Studio, the address under which the images are served.
            scheduler: The address of a Dask cluster to pick on. Its workers must see the pool.
            progress: Show a progress bar on standard error.
            labeller: Who the batch is for. It then holds their share of second opinions.
            device: As in ``gbald.select``.
            doubts: Hand out only the rows in ``status().doubts``. A search does that by itself
                once nothing else keeps it from stopping. Disputes go out as a review.
            cost_column, total, group_column, at_least, at_most, target, avoid, radius: As in
                ``create``, for this batch. ``avoid`` adds to the campaign's, and the rest replace.
        """
        size = n if n is None or isinstance(n, Budget) else as_count(n, "n", 1)
        name = as_labeller(labeller)
        limits = Limits(cost_column, total, group_column, at_least, at_most, target, avoid, radius)
        how = PickOptions(strategy, probs, scheduler, device, progress, doubts, limits=limits)
        delivery = Delivery(_path(output), format, image_url)
        with self._limiting_readers(), derived_from(*limits.files):
            batch = hand_out(self.folder, lambda now: plan_next(now, size, name, how), delivery)
        asked = size.n if isinstance(size, Budget) else size
        batch.notes.extend(short_batch_notes(self.folder, len(batch.rows), asked or 0))
        return batch

    def audit(
        self,
        n: int = 100,
        output: StrPath | None = None,
        *,
        format: str | None = None,
        image_url: str | None = None,
        labeller: str | None = None,
    ) -> Batch:
        """Hand out a fair sample of the free rows, as ``next`` does, to measure the model on.

        The model's guesses are recorded and not shown. Once every row is back, ``status`` gives
        its accuracy, and ``export`` can accept its labels.
        """
        size, name = as_count(n, "n", 1), as_labeller(labeller)
        delivery = Delivery(_path(output), format, image_url)
        with self._limiting_readers():
            return hand_out(self.folder, lambda now: plan_audit(now, size, name), delivery)

    def review(
        self,
        n: int = 20,
        output: StrPath | None = None,
        *,
        format: str | None = None,
        image_url: str | None = None,
        labeller: str | None = None,
    ) -> Batch:
        """Hand out disputed and edited rows, then the likeliest wrong labels, as ``next`` does.

        The rows keep their labels meanwhile. An answer is a decision: it stands over any votes,
        and its row is not reviewed again.
        """
        size, name = as_count(n, "n", 1), as_labeller(labeller)
        delivery = Delivery(_path(output), format, image_url)
        with self._limiting_readers():
            batch = hand_out(self.folder, lambda now: plan_review(now, size, name), delivery)
        if len(batch.rows) < size:
            warn(f"n={size}, but only {len(batch.rows)} labels are left to review; returning those")
        return batch

    def resend(
        self,
        batch: int,
        output: StrPath | None = None,
        *,
        format: str | None = None,
        image_url: str | None = None,
    ) -> Batch:
        """Write the rows of a batch that are still pending again, as ``next`` does."""
        delivery = Delivery(_path(output), format, image_url)
        with self._limiting_readers():
            return hand_out_again(self.folder, as_count(batch, "batch"), delivery)

    def teach(
        self,
        answers: Any,
        *,
        id_column: str | None = None,
        label_column: str | None = None,
        spelling: str = "refuse",
        overwrite: bool = False,
        dry_run: bool = False,
        sheet: str | None = None,
        header: bool | None = None,
        delimiter: str | None = None,
        encoding: str | None = None,
        labeller: str | None = None,
        decide: bool = False,
        missing_label: Any = None,
    ) -> Lesson:
        """Take labels in, all or nothing. An answer that was taught before changes nothing.

        Args:
            answers: A returned sheet, a Label Studio export (a file or a folder), a data frame, or
                a mapping from id to label. An empty label leaves its row pending; ``"skip"`` sets
                it aside, and so does ``"failed"`` among numbers. In a search for the best values,
                several lines for one row give their median.
            id_column, label_column: The file's columns, if they are not ``id`` and ``label``.
            spelling: For ``Cat`` beside ``cat``: ``"refuse"``, ``"merge"`` or ``"keep"``.
            overwrite: Take the answers as given now, even those that were corrected since.
            dry_run: Report what would happen, and change nothing.
            sheet, header, delimiter, encoding: As in ``gbald.io.read_pool``.
            labeller: Who gave the answers, where they do not say so themselves.
            decide: They are the ``labeller``'s decision, which stands over all votes.
            missing_label: A value, or a list of values, that means a row has no answer yet.

        Raises:
            ValueError: The sheet is another campaign's, an id is unknown, a row has two labels, or
                a label can be read in two ways.
        """
        check_choice(spelling, "spelling", SPELLING_RULES)
        return teach(
            self.folder,
            answers,
            TableOptions(sheet, header, delimiter, encoding),
            id_column=id_column,
            label_column=label_column,
            labeller=as_labeller(labeller),
            decide=decide,
            spelling=spelling,
            missing_label=missing_label,
            overwrite=overwrite,
            dry_run=dry_run,
        )

    def release(
        self,
        ids: Iterable[Any] | None = None,
        *,
        batch: int | None = None,
        skipped: bool = False,
        labeled: bool = False,
    ) -> list[str]:
        """Make rows free to be picked again, and return their ids.

        Args:
            ids: These pending or skipped rows. By default every pending row.
            batch: Only rows of this batch.
            skipped: The skipped rows instead of the pending ones.
            labeled: The labelled rows instead, whose labels are removed; the history keeps them.
                It needs ``ids`` or ``batch``.
        """
        number = None if batch is None else as_count(batch, "batch")
        return release(self.folder, ids, number, skipped=skipped, labeled=labeled)

    def status(
        self, html: StrPath | None = None, *, recall: float | None = None, confidence: float = 0.95
    ) -> Status:
        """Return counts, whether to stop, and what is known of the model and the labellers.

        Args:
            html: Also write a page with plots and examples to this file.
            recall: In a search, the share of the relevant rows to find, if not the campaign's.
            confidence: The confidence level of the intervals, and of a search's test.
        """
        recall = None if recall is None else as_recall(recall)
        confidence = as_level(confidence, "confidence")
        if html is not None:
            check_page_path(Path(html))
        now = Snapshot.take(Workspace.open(self.folder))
        status = measure(now, recall, confidence)
        if html is not None:
            with self._limiting_readers():
                write_page(Path(html), now, status)
        return status

    def export(
        self,
        output: StrPath | None = None,
        *,
        predictions: bool = False,
        history: bool = False,
        answers: bool = False,
        accept: float | None = None,
        confidence: float = 0.95,
        model: StrPath | None = None,
    ) -> dict[str, list[Any]]:
        """Return the labelled rows as columns, which ``pandas.DataFrame`` accepts.

        The columns are ``row``, ``id``, the shown ones and ``label``; tags are a tuple. If some
        rows are in doubt, ``unsettled`` says why. Labels can be exported even when the pool has
        changed or is gone, and a row that was removed from it has no ``row``. A campaign with a
        ``max_error`` gives every row, with the guesses that stand, and ``label_source`` as for
        ``accept``. In a search for the best values, a failed measurement has the label
        ``"failed"``.

        Args:
            output: Also write them to a .csv, .tsv, .xlsx, .jsonl or .parquet file. A pool that
                came in RIS can go to a .ris file, with each label in a note.
            predictions: Give every row, with a ``prediction`` where it has no label, and its
                ``confidence``: the probability that it is right. A number has a ``std`` instead.
            history: Give every event instead: its ``time``, ``row``, ``id``, ``state``, ``label``
                and ``source``, and its ``labeller`` if any has a name.
            answers: Give every answer instead, with its ``time`` and ``labeller``, and whether it
                was a ``decision``. A skip has no label.
            accept: Give every row, with the model's label on as many as can be while at most this
                share of them is wrong. ``label_source`` says ``"person"`` or ``"model"``. It needs
                a finished ``audit``.
            confidence: The confidence level for the error limit of ``accept``.
            model: Also save the model to this file, for ``gbald.load_model`` or `gbald predict`.
        """
        with self._limiting_readers():
            return export(
                self.folder,
                _path(output),
                _path(model),
                predictions=predictions,
                history=history,
                answers=answers,
                accept=None if accept is None else as_level(accept, "accept", 0.05),
                confidence=as_level(confidence, "confidence"),
            )

    def classes(self, add: Classes = (), *, closed: bool | None = None) -> list[str]:
        """Return the classes or tags, after adding some, or closing or opening their list."""
        added = as_classes(add)
        is_change = bool(added) or closed is not None
        with transaction(self.folder, write=is_change) as store:
            if is_change:
                declare(store, added, closed)
            return store.classes()

    def rename(self, old: Any, new: Any) -> int:
        """Rename a class or a tag, or merge it into another, and return how many rows had it.

        The history keeps the change, and sheets that come back with the old name get the new one.
        """
        with transaction(self.folder, write=True) as store:
            return rename(store, old, new)

    def add(self, more: Data, *, rows: Data | None = None) -> list[str]:
        """Add rows to a pool that was given as an array or a data frame, and return their ids.

        If the pool is a file of your own, add the rows to that file instead.

        Args:
            more: The new rows, in the same form as the pool. A frame's columns go by their names.
            rows: Their table, if the campaign was started with ``rows=``.
        """
        with self._limiting_readers():
            return add_rows(self.folder, more, rows)

    def relocate(
        self,
        pool: StrPath,
        *,
        rows: StrPath | None = None,
        target: StrPath | None = None,
        avoid: StrPath | Sequence[StrPath] | None = None,
    ) -> None:
        """Say where the pool, and its table of ``rows``, are now. It must be the same pool.

        ``target`` and ``avoid`` replace the files that the campaign was started with.
        """
        with transaction(self.folder, write=True) as store:
            stored = StoredPool.load(store).moved(self.folder, Path(pool), _path(rows))
            source = stored.open(self.folder, stored.ids(store))
            stored.save(store, source)
            if (files := Limits(target=target, avoid=avoid)).are_given:
                check_limits(files, store.settings())
                store.set(limits=moved(store.settings(), self.folder, files))
                StandingLimits(self.folder, store.settings(), source, stored).read_files()

    def backup(self, output: StrPath) -> None:
        """Check the campaign's file and copy it to a new one, safely while others use it.

        To restore it, put it in the folder as ``campaign.sqlite``. The pool is not copied.
        """
        check_folder(Path(output))
        if os.path.lexists(output):
            raise FileExistsError(f"{output} exists, and may be a better copy; name a new file.")
        with self._limiting_readers():
            back_up(self.folder, Path(output))

    @staticmethod
    def salvage(
        folder: StrPath, output: StrPath | None = None, *, answers: bool = False
    ) -> Salvage:
        """Save the labels that can still be read from a damaged campaign, and say what is lost.

        The campaign's file is not changed. To go on, start a new campaign with ``labels=output``.

        Args:
            folder: The damaged campaign's folder.
            output: Also write the table to this new file.
            answers: Give every answer with its labeller, in place of one label for each row.
        """
        if output is not None:
            check_table_path(Path(output))
            if os.path.lexists(output):
                raise FileExistsError(f"{output} exists and may hold labels; name a new file.")
        folder = find_campaign(Path(folder)) or folder
        saved = salvage(Path(folder), answers=answers)
        if output is not None:
            with derived_from(Path(folder, FILE_NAME)):
                write_table(Path(output), as_cells(saved.columns))
        return saved

    def _limiting_readers(self) -> AbstractContextManager[None]:
        """Return a block whose files are no more readable than the campaign and its pool."""
        with transaction(self.folder) as store:
            pool_files = StoredPool.load(store).files(self.folder)
            pool_files += limit_files(store.settings(), self.folder)
        return derived_from(self.folder / FILE_NAME, *pool_files)


def _path(path: StrPath | None) -> Path | None:
    return None if path is None else Path(path)
