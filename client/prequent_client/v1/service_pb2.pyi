from google.protobuf import empty_pb2 as _empty_pb2
from prequent_client.v1 import access_pb2 as _access_pb2
from prequent_client.v1 import alerts_pb2 as _alerts_pb2
from prequent_client.v1 import allocation_pb2 as _allocation_pb2
from prequent_client.v1 import changes_pb2 as _changes_pb2
from prequent_client.v1 import comparison_pb2 as _comparison_pb2
from prequent_client.v1 import detectors_pb2 as _detectors_pb2
from prequent_client.v1 import diff_pb2 as _diff_pb2
from prequent_client.v1 import feeds_pb2 as _feeds_pb2
from prequent_client.v1 import imputation_pb2 as _imputation_pb2
from prequent_client.v1 import jobs_pb2 as _jobs_pb2
from prequent_client.v1 import models_pb2 as _models_pb2
from prequent_client.v1 import monitors_pb2 as _monitors_pb2
from prequent_client.v1 import plugins_pb2 as _plugins_pb2
from prequent_client.v1 import queries_pb2 as _queries_pb2
from prequent_client.v1 import retained_pb2 as _retained_pb2
from prequent_client.v1 import rows_pb2 as _rows_pb2
from prequent_client.v1 import sequences_pb2 as _sequences_pb2
from prequent_client.v1 import series_pb2 as _series_pb2
from prequent_client.v1 import shards_pb2 as _shards_pb2
from prequent_client.v1 import structure_pb2 as _structure_pb2
from prequent_client.v1 import tokens_pb2 as _tokens_pb2
from prequent_client.v1 import transfer_pb2 as _transfer_pb2
from prequent_client.v1 import versions_pb2 as _versions_pb2
from google.protobuf import descriptor as _descriptor
from typing import ClassVar as _ClassVar

DESCRIPTOR: _descriptor.FileDescriptor
