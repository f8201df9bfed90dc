"""What `import onnxruntime` finds in a worker of a process that has called `install()`."""

import sys

from axil.onnxruntime import install

del sys.modules[__name__]
install()
