import sys

from physbo_mpi.cli import main

sys.exit(main())
