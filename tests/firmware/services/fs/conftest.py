import pytest

pytest.register_assert_rewrite("tests.firmware.services.fs.apdus")
