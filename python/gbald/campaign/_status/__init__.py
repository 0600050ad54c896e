"""How far a campaign has come.

``measuring`` gathers the numbers of a ``Status``. It gets the model's accuracy from ``audits``, and
the advice on stopping from ``stopping``, or from the campaign's search if it has one. ``wording``,
``summary`` and ``page`` show a ``Status``, and compute nothing. ``best`` does both for a search for
the best values.
"""

from gbald.campaign._status.audits import estimate, latest_audit
from gbald.campaign._status.best import Best, number_text
from gbald.campaign._status.measuring import Audit, BatchState, Status, as_json, measure
from gbald.campaign._status.page import check_page_path, write_page
from gbald.campaign._status.stopping import Change
from gbald.campaign._status.summary import Summary, summary
from gbald.campaign._status.wording import findings, headline, tables

__all__ = [
    "Audit",
    "BatchState",
    "Best",
    "Change",
    "Status",
    "Summary",
    "as_json",
    "check_page_path",
    "estimate",
    "findings",
    "headline",
    "latest_audit",
    "measure",
    "number_text",
    "summary",
    "tables",
    "write_page",
]
