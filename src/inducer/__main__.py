import sys

from inducer.cli import main

sys.exit(main())
