"""The call that compares two models."""

from prequent.api.handlers import convert
from prequent.api.handlers.base import BaseHandlers
from prequent.api.handlers.bounds import row_of
from prequent.api.handlers.convert import fields_set
from prequent.model.comparison.bayes_factor import Question
from prequent.model.comparison.resampling import Estimate
from prequent.service.queries import comparing
from prequent_client.v1 import comparison_pb2


class ComparisonHandlers(BaseHandlers):
    async def CompareModels(
        self, request: comparison_pb2.CompareModelsRequest
    ) -> comparison_pb2.Comparison:
        given = fields_set(request, "level", "block_rows", "resamples", "bootstrap")
        names = (request.model, request.other_model)
        hosts = [await self._service.visit(convert.model_id(name)) for name in names]
        first_row = await row_of(hosts[0], request, "first_row") or 0
        question = Question(first_row, tuple(request.leave_out), seed=request.seed, **given)
        found = await comparing.compare(self._service.query_threads, hosts, question)
        return comparison_pb2.Comparison(
            first_row=found.rows.start,
            rows=len(found.rows),
            block_rows=found.block_rows,
            bootstrap=question.bootstrap,
            level=question.level,
            total=_factor(found.total),
            nodes={name: _factor(factor) for name, factor in found.nodes.items()},
            left_out=found.left_out,
        )


def _factor(estimate: Estimate) -> comparison_pb2.BayesFactor:
    percentile, bootstrap_t = (
        comparison_pb2.BootstrapInterval(lower=lower, upper=upper)
        for lower, upper in (estimate.percentile, estimate.bootstrap_t)
    )
    return comparison_pb2.BayesFactor(
        log_bayes_factor=estimate.total,
        percentile=percentile,
        bootstrap_t=bootstrap_t,
        p_value=estimate.p_value,
    )
