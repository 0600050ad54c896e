"""Labelling campaigns: hand rows out, take labels back, and keep the record over weeks.

``Campaign`` checks its arguments and calls one of these modules:

- ``_store`` holds the record in SQLite, and ``_stored_pool`` ties it to the pool's file.
- ``_pool_changes`` follows rows that were edited, removed or moved, and ``_adding`` appends rows.
- ``_start`` creates a campaign.
- ``_limits`` stores a campaign's costs, groups, target and rows to avoid, and ``_budgeting`` keeps
  each batch within them.
- ``_handing_out``, ``_batches`` and ``_sheets`` write the rows that go out.
- ``_answers``, ``_repeats``, ``_lessons`` and ``_classes`` record the labels that come back.
- ``_snapshot`` reads the record at one moment. ``_predictions`` fits the model to it, and
  ``_consensus`` settles the rows on which labellers disagree.
- ``_doubts`` lists what is still open, and ``_search`` tests whether a search may stop.
- ``_picking``, ``_status``, ``_export_tables`` and ``_accepting`` work from a snapshot and those
  doubts. ``_export`` writes the tables and the model to files.
- ``_given_guesses`` reads another model's labels, and ``_checking`` checks them.
- ``_folders`` finds a campaign by its name, and ``_notes`` adds people's notes to an export.
- ``_salvage`` saves the labels of a damaged campaign.

Only the names in ``__all__`` are public. The others are for the commands and the labelling page.
"""

from gbald.campaign._answers import SeenAs as SeenAs
from gbald.campaign._answers import as_labeller as as_labeller
from gbald.campaign._answers import present_row as present_row
from gbald.campaign._answers import record_answer as record_answer
from gbald.campaign._answers import undo_answer as undo_answer
from gbald.campaign._batches import Batch
from gbald.campaign._batches import BatchPlan as BatchPlan
from gbald.campaign._campaign import Campaign
from gbald.campaign._export_tables import SOURCE as SOURCE
from gbald.campaign._export_tables import UNSETTLED as UNSETTLED
from gbald.campaign._export_tables import Salvage
from gbald.campaign._export_tables import acceptance as acceptance
from gbald.campaign._export_tables import as_cells as as_cells
from gbald.campaign._export_tables import certificate as certificate
from gbald.campaign._folders import find_campaign as find_campaign
from gbald.campaign._folders import folder_beside as folder_beside
from gbald.campaign._lessons import Lesson
from gbald.campaign._picking import NothingToHandOut as NothingToHandOut
from gbald.campaign._picking import PickOptions as PickOptions
from gbald.campaign._picking import pick as pick
from gbald.campaign._picking import plan_audit as plan_audit
from gbald.campaign._picking import plan_review as plan_review
from gbald.campaign._predict_file import predict_file as predict_file
from gbald.campaign._predictions import tally as tally
from gbald.campaign._snapshot import Snapshot as Snapshot
from gbald.campaign._snapshot import Workspace as Workspace
from gbald.campaign._status import Best as Best
from gbald.campaign._status import Status
from gbald.campaign._status import Summary as Summary
from gbald.campaign._status import as_json as as_json
from gbald.campaign._status import estimate as estimate
from gbald.campaign._status import findings as findings
from gbald.campaign._status import headline as headline
from gbald.campaign._status import measure as measure
from gbald.campaign._status import number_text as number_text
from gbald.campaign._status import summary as summary
from gbald.campaign._status import tables as tables
from gbald.campaign._store import AUDIT as AUDIT
from gbald.campaign._store import FILE_NAME as FILE_NAME
from gbald.campaign._store import GRID as GRID
from gbald.campaign._store import PICKS as PICKS
from gbald.campaign._store import REVIEW as REVIEW
from gbald.campaign._store import Answer as Answer
from gbald.campaign._store import Damaged as Damaged
from gbald.campaign._store import Pick as Pick
from gbald.campaign._store import Settings as Settings
from gbald.campaign._store import State as State
from gbald.campaign._store import Store as Store
from gbald.campaign._store import Taken as Taken
from gbald.campaign._store import read_copy as read_copy
from gbald.campaign._store import transaction as transaction

__all__ = ["Batch", "Campaign", "Lesson", "Salvage", "Status"]
