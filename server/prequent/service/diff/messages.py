"""A diff's question from its message, and its answer as one."""

from dataclasses import asdict, replace

from prequent.diff.question import Question
from prequent.diff.result import Change, Difference, MetricChange
from prequent.service.alerts.messages import SEVERITIES, to_conditions
from prequent_client.v1 import diff_pb2, metrics_pb2


def to_question(options: diff_pb2.DiffOptions, usual: Question | None = None) -> Question:
    """`usual` is a model's own question, which the options change or add to."""
    question = usual or Question()
    if options.HasField("metric"):
        question = replace(question, metric=options.metric or None)
    if options.HasField("graph"):
        edges = tuple((edge.parent, edge.child) for edge in options.graph.edges)
        question = replace(question, edges=edges)
    return replace(
        question,
        ignore=question.ignore.union(options.ignore),
        dimensions=question.dimensions.union(options.dimensions),
        time=options.time or question.time,
        kinds={**question.kinds, **options.kinds},
    )


def to_message(found: Difference) -> diff_pb2.Difference:
    severities = [cause.severity for cause in found.causes]
    severities += [field.severity for field in found.fields]
    return diff_pb2.Difference(
        causes=map(_cause, found.causes),
        ranking=found.ranking,
        downstream=found.downstream,
        fields=[
            diff_pb2.FieldChange(
                field=field.name, event=field.event, summary=field.summary, severity=field.severity
            )
            for field in found.fields
        ],
        metric=metric_message(found.metric) if found.metric else None,
        severity=max(severities, key=SEVERITIES.index, default=""),
        rows_before=found.rows_before,
        rows_after=found.rows_after,
        ignored=dict(found.ignored),
        notes=found.notes,
    )


def metric_message(metric: MetricChange) -> metrics_pb2.MetricChange:
    return metrics_pb2.MetricChange(
        metric=metric.name,
        is_rate=metric.is_rate,
        before=metric.before,
        after=metric.after,
        remainder=metric.remainder,
        summary=metric.summary,
    )


def _cause(change: Change) -> diff_pb2.ChangedMechanism:
    return diff_pb2.ChangedMechanism(
        node=change.node,
        where=to_conditions(change.where),
        summary=change.summary,
        severity=change.severity,
        size=change.size,
        evidence=change.evidence,
        shares=asdict(change.shares),
        contribution=asdict(change.contribution) if change.contribution else None,
    )
