"""Labelling campaigns: hand rows out, take labels back, and keep the record over weeks."""

from gbald.campaign._campaign import Campaign
from gbald.campaign._handout import Batch
from gbald.campaign._lesson import Lesson
from gbald.campaign._status import Status

__all__ = ["Batch", "Campaign", "Lesson", "Status"]
