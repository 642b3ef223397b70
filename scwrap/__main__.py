import sys

from scwrap._cli import main

sys.exit(main())
