"""The reply to a batch. It is built here, not in the API, because its receipt stores it."""

import numpy as np

from prequent.inference.local import APPROXIMATE, IMPOSSIBLE
from prequent.model.events import Outcome
from prequent.service.alerts.messages import to_columns, to_message
from prequent_client.transport.wire import set_doubles
from prequent_client.v1 import rows_pb2


def to_reply(outcome: Outcome) -> rows_pb2.Scores:
    scored = outcome.scored
    reply = rows_pb2.Scores(first_row=outcome.first_row, set_aside=outcome.set_aside)
    set_doubles(reply, "log_score", scored.log_score)
    if scored.combined is not None:
        set_doubles(reply, "combined_log_score", scored.combined)
    if (target := outcome.target_log_score) is not None:
        in_warmup = np.full(len(scored.log_score) - len(target), np.nan)
        set_doubles(reply, "target_log_score", np.concatenate([in_warmup, target]))
    if np.count_nonzero(scored.flags):
        reply.impossible.extend(np.flatnonzero(scored.flags & IMPOSSIBLE).tolist())
        reply.approximate.extend(np.flatnonzero(scored.flags & APPROXIMATE).tolist())
    for alert in scored.alerts:
        (reply.revisions if alert.revision else reply.alerts).append(to_message(to_columns(alert)))
    if outcome.acceptance:
        reply.set_aside_at.extend(np.flatnonzero(~np.concatenate(outcome.acceptance)).tolist())
    for index, reason in outcome.reasons:
        reply.bad_rows.add(index=index, reason=reason)
    return reply
