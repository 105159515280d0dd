from prequent_client.v1 import rows_pb2 as _rows_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Given(_message.Message):
    __slots__ = ("evidence", "soft_evidence", "interventions")
    class EvidenceEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class SoftEvidenceEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Likelihood
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Likelihood, _Mapping]] = ...) -> None: ...
    class InterventionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    SOFT_EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    INTERVENTIONS_FIELD_NUMBER: _ClassVar[int]
    evidence: _containers.ScalarMap[str, str]
    soft_evidence: _containers.MessageMap[str, Likelihood]
    interventions: _containers.ScalarMap[str, str]
    def __init__(self, evidence: _Optional[_Mapping[str, str]] = ..., soft_evidence: _Optional[_Mapping[str, Likelihood]] = ..., interventions: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Likelihood(_message.Message):
    __slots__ = ("values", "states")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    states: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, values: _Optional[_Iterable[float]] = ..., states: _Optional[_Iterable[str]] = ...) -> None: ...

class Fallback(_message.Message):
    __slots__ = ("rows", "seed")
    ROWS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    rows: int
    seed: int
    def __init__(self, rows: _Optional[int] = ..., seed: _Optional[int] = ...) -> None: ...

class Credibility(_message.Message):
    __slots__ = ("level", "draws", "seed")
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    DRAWS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    level: float
    draws: int
    seed: int
    def __init__(self, level: _Optional[float] = ..., draws: _Optional[int] = ..., seed: _Optional[int] = ...) -> None: ...

class NodeStates(_message.Message):
    __slots__ = ("name", "states", "numbers")
    NAME_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    name: str
    states: _containers.RepeatedScalarFieldContainer[str]
    numbers: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, name: _Optional[str] = ..., states: _Optional[_Iterable[str]] = ..., numbers: _Optional[_Iterable[float]] = ...) -> None: ...

class QueryRequest(_message.Message):
    __slots__ = ("model", "nodes", "given", "joint", "fallback", "intervals")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    GIVEN_FIELD_NUMBER: _ClassVar[int]
    JOINT_FIELD_NUMBER: _ClassVar[int]
    FALLBACK_FIELD_NUMBER: _ClassVar[int]
    INTERVALS_FIELD_NUMBER: _ClassVar[int]
    model: str
    nodes: _containers.RepeatedScalarFieldContainer[str]
    given: Given
    joint: bool
    fallback: Fallback
    intervals: Credibility
    def __init__(self, model: _Optional[str] = ..., nodes: _Optional[_Iterable[str]] = ..., given: _Optional[_Union[Given, _Mapping]] = ..., joint: bool = ..., fallback: _Optional[_Union[Fallback, _Mapping]] = ..., intervals: _Optional[_Union[Credibility, _Mapping]] = ...) -> None: ...

class QueryResponse(_message.Message):
    __slots__ = ("distributions", "effective_rows", "recent_rows")
    DISTRIBUTIONS_FIELD_NUMBER: _ClassVar[int]
    EFFECTIVE_ROWS_FIELD_NUMBER: _ClassVar[int]
    RECENT_ROWS_FIELD_NUMBER: _ClassVar[int]
    distributions: _containers.RepeatedCompositeFieldContainer[Distribution]
    effective_rows: float
    recent_rows: int
    def __init__(self, distributions: _Optional[_Iterable[_Union[Distribution, _Mapping]]] = ..., effective_rows: _Optional[float] = ..., recent_rows: _Optional[int] = ...) -> None: ...

class Distribution(_message.Message):
    __slots__ = ("nodes", "probabilities", "standard_errors", "lower", "upper")
    NODES_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    STANDARD_ERRORS_FIELD_NUMBER: _ClassVar[int]
    LOWER_FIELD_NUMBER: _ClassVar[int]
    UPPER_FIELD_NUMBER: _ClassVar[int]
    nodes: _containers.RepeatedCompositeFieldContainer[NodeStates]
    probabilities: _containers.RepeatedScalarFieldContainer[float]
    standard_errors: _containers.RepeatedScalarFieldContainer[float]
    lower: _containers.RepeatedScalarFieldContainer[float]
    upper: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, nodes: _Optional[_Iterable[_Union[NodeStates, _Mapping]]] = ..., probabilities: _Optional[_Iterable[float]] = ..., standard_errors: _Optional[_Iterable[float]] = ..., lower: _Optional[_Iterable[float]] = ..., upper: _Optional[_Iterable[float]] = ...) -> None: ...

class MostProbableRequest(_message.Message):
    __slots__ = ("model", "given")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    GIVEN_FIELD_NUMBER: _ClassVar[int]
    model: str
    given: Given
    def __init__(self, model: _Optional[str] = ..., given: _Optional[_Union[Given, _Mapping]] = ...) -> None: ...

class MostProbableResponse(_message.Message):
    __slots__ = ("nodes", "states", "log_probability", "recent_rows")
    NODES_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    LOG_PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    RECENT_ROWS_FIELD_NUMBER: _ClassVar[int]
    nodes: _containers.RepeatedScalarFieldContainer[str]
    states: _containers.RepeatedScalarFieldContainer[str]
    log_probability: float
    recent_rows: int
    def __init__(self, nodes: _Optional[_Iterable[str]] = ..., states: _Optional[_Iterable[str]] = ..., log_probability: _Optional[float] = ..., recent_rows: _Optional[int] = ...) -> None: ...

class EvidenceProbabilityRequest(_message.Message):
    __slots__ = ("model", "given", "fallback")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    GIVEN_FIELD_NUMBER: _ClassVar[int]
    FALLBACK_FIELD_NUMBER: _ClassVar[int]
    model: str
    given: Given
    fallback: Fallback
    def __init__(self, model: _Optional[str] = ..., given: _Optional[_Union[Given, _Mapping]] = ..., fallback: _Optional[_Union[Fallback, _Mapping]] = ...) -> None: ...

class EvidenceProbabilityResponse(_message.Message):
    __slots__ = ("log_probability", "standard_error", "recent_rows")
    LOG_PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    STANDARD_ERROR_FIELD_NUMBER: _ClassVar[int]
    RECENT_ROWS_FIELD_NUMBER: _ClassVar[int]
    log_probability: float
    standard_error: float
    recent_rows: int
    def __init__(self, log_probability: _Optional[float] = ..., standard_error: _Optional[float] = ..., recent_rows: _Optional[int] = ...) -> None: ...

class PosteriorsRequest(_message.Message):
    __slots__ = ("model", "rows", "skip_bad_rows", "first_index", "nodes", "bookmark", "wants_bookmark")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    SKIP_BAD_ROWS_FIELD_NUMBER: _ClassVar[int]
    FIRST_INDEX_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    BOOKMARK_FIELD_NUMBER: _ClassVar[int]
    WANTS_BOOKMARK_FIELD_NUMBER: _ClassVar[int]
    model: str
    rows: _rows_pb2.Rows
    skip_bad_rows: bool
    first_index: int
    nodes: _containers.RepeatedScalarFieldContainer[str]
    bookmark: str
    wants_bookmark: bool
    def __init__(self, model: _Optional[str] = ..., rows: _Optional[_Union[_rows_pb2.Rows, _Mapping]] = ..., skip_bad_rows: bool = ..., first_index: _Optional[int] = ..., nodes: _Optional[_Iterable[str]] = ..., bookmark: _Optional[str] = ..., wants_bookmark: bool = ...) -> None: ...

class PosteriorsResponse(_message.Message):
    __slots__ = ("nodes", "probabilities", "blank", "bad_rows", "bookmark")
    NODES_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    BLANK_FIELD_NUMBER: _ClassVar[int]
    BAD_ROWS_FIELD_NUMBER: _ClassVar[int]
    BOOKMARK_FIELD_NUMBER: _ClassVar[int]
    nodes: _containers.RepeatedCompositeFieldContainer[NodeStates]
    probabilities: _containers.RepeatedScalarFieldContainer[float]
    blank: bytes
    bad_rows: _containers.RepeatedCompositeFieldContainer[_rows_pb2.BadRow]
    bookmark: str
    def __init__(self, nodes: _Optional[_Iterable[_Union[NodeStates, _Mapping]]] = ..., probabilities: _Optional[_Iterable[float]] = ..., blank: _Optional[bytes] = ..., bad_rows: _Optional[_Iterable[_Union[_rows_pb2.BadRow, _Mapping]]] = ..., bookmark: _Optional[str] = ...) -> None: ...

class PredictRequest(_message.Message):
    __slots__ = ("model", "rows", "skip_bad_rows", "first_index", "target", "cost_matrix", "costs", "bookmark", "wants_bookmark")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    SKIP_BAD_ROWS_FIELD_NUMBER: _ClassVar[int]
    FIRST_INDEX_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    COST_MATRIX_FIELD_NUMBER: _ClassVar[int]
    COSTS_FIELD_NUMBER: _ClassVar[int]
    BOOKMARK_FIELD_NUMBER: _ClassVar[int]
    WANTS_BOOKMARK_FIELD_NUMBER: _ClassVar[int]
    model: str
    rows: _rows_pb2.Rows
    skip_bad_rows: bool
    first_index: int
    target: str
    cost_matrix: _containers.RepeatedScalarFieldContainer[float]
    costs: _containers.RepeatedCompositeFieldContainer[Cost]
    bookmark: str
    wants_bookmark: bool
    def __init__(self, model: _Optional[str] = ..., rows: _Optional[_Union[_rows_pb2.Rows, _Mapping]] = ..., skip_bad_rows: bool = ..., first_index: _Optional[int] = ..., target: _Optional[str] = ..., cost_matrix: _Optional[_Iterable[float]] = ..., costs: _Optional[_Iterable[_Union[Cost, _Mapping]]] = ..., bookmark: _Optional[str] = ..., wants_bookmark: bool = ...) -> None: ...

class Cost(_message.Message):
    __slots__ = ("truth", "decision", "cost")
    TRUTH_FIELD_NUMBER: _ClassVar[int]
    DECISION_FIELD_NUMBER: _ClassVar[int]
    COST_FIELD_NUMBER: _ClassVar[int]
    truth: str
    decision: str
    cost: float
    def __init__(self, truth: _Optional[str] = ..., decision: _Optional[str] = ..., cost: _Optional[float] = ...) -> None: ...

class PredictResponse(_message.Message):
    __slots__ = ("target", "probabilities", "decisions", "bad_rows", "expected_costs", "bookmark")
    TARGET_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    DECISIONS_FIELD_NUMBER: _ClassVar[int]
    BAD_ROWS_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_COSTS_FIELD_NUMBER: _ClassVar[int]
    BOOKMARK_FIELD_NUMBER: _ClassVar[int]
    target: NodeStates
    probabilities: _containers.RepeatedScalarFieldContainer[float]
    decisions: bytes
    bad_rows: _containers.RepeatedCompositeFieldContainer[_rows_pb2.BadRow]
    expected_costs: _containers.RepeatedScalarFieldContainer[float]
    bookmark: str
    def __init__(self, target: _Optional[_Union[NodeStates, _Mapping]] = ..., probabilities: _Optional[_Iterable[float]] = ..., decisions: _Optional[bytes] = ..., bad_rows: _Optional[_Iterable[_Union[_rows_pb2.BadRow, _Mapping]]] = ..., expected_costs: _Optional[_Iterable[float]] = ..., bookmark: _Optional[str] = ...) -> None: ...

class ExplainRequest(_message.Message):
    __slots__ = ("model", "row")
    class RowEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    MODEL_FIELD_NUMBER: _ClassVar[int]
    ROW_FIELD_NUMBER: _ClassVar[int]
    model: str
    row: _containers.ScalarMap[str, str]
    def __init__(self, model: _Optional[str] = ..., row: _Optional[_Mapping[str, str]] = ...) -> None: ...

class ExplainResponse(_message.Message):
    __slots__ = ("cells", "log_score", "conflict", "impossible", "recent_rows")
    CELLS_FIELD_NUMBER: _ClassVar[int]
    LOG_SCORE_FIELD_NUMBER: _ClassVar[int]
    CONFLICT_FIELD_NUMBER: _ClassVar[int]
    IMPOSSIBLE_FIELD_NUMBER: _ClassVar[int]
    RECENT_ROWS_FIELD_NUMBER: _ClassVar[int]
    cells: _containers.RepeatedCompositeFieldContainer[ExplainedCell]
    log_score: float
    conflict: float
    impossible: bool
    recent_rows: int
    def __init__(self, cells: _Optional[_Iterable[_Union[ExplainedCell, _Mapping]]] = ..., log_score: _Optional[float] = ..., conflict: _Optional[float] = ..., impossible: bool = ..., recent_rows: _Optional[int] = ...) -> None: ...

class ExplainedCell(_message.Message):
    __slots__ = ("node", "state", "surprise", "expected", "probabilities")
    NODE_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    SURPRISE_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    node: NodeStates
    state: str
    surprise: float
    expected: str
    probabilities: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, node: _Optional[_Union[NodeStates, _Mapping]] = ..., state: _Optional[str] = ..., surprise: _Optional[float] = ..., expected: _Optional[str] = ..., probabilities: _Optional[_Iterable[float]] = ...) -> None: ...

class SampleRequest(_message.Message):
    __slots__ = ("model", "rows", "given", "method", "seed", "burn_in", "thinning")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    GIVEN_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    BURN_IN_FIELD_NUMBER: _ClassVar[int]
    THINNING_FIELD_NUMBER: _ClassVar[int]
    model: str
    rows: int
    given: Given
    method: str
    seed: int
    burn_in: int
    thinning: int
    def __init__(self, model: _Optional[str] = ..., rows: _Optional[int] = ..., given: _Optional[_Union[Given, _Mapping]] = ..., method: _Optional[str] = ..., seed: _Optional[int] = ..., burn_in: _Optional[int] = ..., thinning: _Optional[int] = ...) -> None: ...

class SampleResponse(_message.Message):
    __slots__ = ("nodes", "codes", "weights", "caution", "recent_rows")
    NODES_FIELD_NUMBER: _ClassVar[int]
    CODES_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    CAUTION_FIELD_NUMBER: _ClassVar[int]
    RECENT_ROWS_FIELD_NUMBER: _ClassVar[int]
    nodes: _containers.RepeatedCompositeFieldContainer[NodeStates]
    codes: bytes
    weights: _containers.RepeatedScalarFieldContainer[float]
    caution: str
    recent_rows: int
    def __init__(self, nodes: _Optional[_Iterable[_Union[NodeStates, _Mapping]]] = ..., codes: _Optional[bytes] = ..., weights: _Optional[_Iterable[float]] = ..., caution: _Optional[str] = ..., recent_rows: _Optional[int] = ...) -> None: ...
