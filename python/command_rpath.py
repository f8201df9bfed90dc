"""Prints where the command must look for the package's library, in each layout that pip may install into.

That keeps the command a native program, which starts without Python.
"""

import os
import sysconfig

schemes = [name for name in sysconfig.get_scheme_names() if not name.startswith(("nt", "osx"))]
layouts = [sysconfig.get_paths(scheme) for scheme in [sysconfig.get_default_scheme(), *schemes]]
folders = [os.path.relpath(layout["platlib"], layout["scripts"]) for layout in layouts]
folders.append("..")  # pip install --target
print(";".join(f"$ORIGIN/{folder}/axil/lib" for folder in dict.fromkeys(folders)))
