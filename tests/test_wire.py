from typing import Any, Literal

import pytest
from pydantic import StrictBool, ValidationError, create_model

from semiont_jobs.wire import InputModel


@pytest.mark.parametrize("kind", [bool, bool | str, bool | int, StrictBool | None, Literal[True], Any])
def test_a_field_that_can_hold_true_takes_it(kind):
    assert create_model("Own", __base__=InputModel, field=kind)(field=True).field is True


@pytest.mark.parametrize("value", [True, False])
@pytest.mark.parametrize("kind", [int, float, int | None, float | str])
def test_a_boolean_never_becomes_a_number(kind, value):
    with pytest.raises(ValidationError, match="cannot be true or false"):
        create_model("Own", __base__=InputModel, field=kind)(field=value)
