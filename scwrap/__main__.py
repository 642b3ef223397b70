import sys

from scwrap._cli.main import main

sys.exit(main())
