"""Python runs this at start-up. It loads Trantor's hook, and then the sitecustomize that it hides."""
import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != _here]

if sys.version_info >= (3, 6) and "TRANTOR_CENSUS" in os.environ:
    with open(os.path.join(_here, "hook.py"), "rb") as _file:
        # Code with no file name is left out of the project's coverage.
        exec(compile(_file.read(), "<trantor census>", "exec"), {"__name__": "trantor_census"})

_this = sys.modules.pop("sitecustomize")
try:
    import sitecustomize  # noqa: F401
except ImportError:
    pass
finally:
    sys.modules.setdefault("sitecustomize", _this)
