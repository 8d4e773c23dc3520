"""`python -m demarcate`"""

from demarcate.cli.app import main

main()
