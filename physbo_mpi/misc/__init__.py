"""Settings and feature scaling."""

from physbo_mpi.misc.config import SetConfig
from physbo_mpi.misc.scaling import centering, min_max_scaling

set_config = SetConfig

__all__ = ["SetConfig", "centering", "min_max_scaling", "set_config"]
