"""The severity and sentence of every issue, by code. docs/quality-flags.md lists the same codes."""

from . import anatomy, configurations, fitting, inputs, measures, refusals, shapes
from .message import Message

CATALOGUE: dict[str, Message] = (
    (shapes.MESSAGES | inputs.MESSAGES | fitting.MESSAGES | refusals.MESSAGES)
    | configurations.MESSAGES
    | measures.MESSAGES
    | anatomy.MESSAGES
)
