"""`bind` as one rank on the live machine, against lstopo-no-graphics"""

import os
from unittest.mock import patch

from timing import compare_with_lstopo

RANK = {"OMPI_COMM_WORLD_LOCAL_RANK": "1", "OMPI_COMM_WORLD_LOCAL_SIZE": "2"}


def main() -> None:
    with patch.dict(os.environ, RANK):
        compare_with_lstopo(["bind", "--surplus", "none", "--", "true"], target=1.5)
