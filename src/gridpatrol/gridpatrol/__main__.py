"""Entry point for `python -m gridpatrol`, which is how `torchrun -m` starts the command."""

from gridpatrol.cli.main import main

raise SystemExit(main())
