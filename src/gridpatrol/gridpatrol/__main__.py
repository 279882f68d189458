"""`python -m gridpatrol`, which is how `torchrun -m` starts it."""

from gridpatrol.cli.main import main

raise SystemExit(main())
