"""`python -m fg_cli` is `fg3d`."""

from fg_cli.main import main

main()
