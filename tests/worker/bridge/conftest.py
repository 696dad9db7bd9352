import sys

# Semiont's SDK needs Python 3.12. What 3.11 says instead is the test for 3.11.
collect_ignore = ["test_older_python.py" if sys.version_info >= (3, 12) else "test_bridge.py"]
