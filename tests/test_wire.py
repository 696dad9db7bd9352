from typing import Any, Literal

import pytest
from pydantic import Field, StrictBool, ValidationError, create_model

from semiont_jobs.wire import InputModel, describe


@pytest.mark.parametrize("kind", [bool, bool | str, bool | int, StrictBool | None, Literal[True], Any])
def test_a_field_that_can_hold_true_takes_it(kind):
    assert create_model("Own", __base__=InputModel, field=kind)(field=True).field is True


@pytest.mark.parametrize("value", [True, False])
@pytest.mark.parametrize("kind", [int, float, int | None, float | str])
def test_a_boolean_never_becomes_a_number(kind, value):
    with pytest.raises(ValidationError, match="cannot be true or false"):
        create_model("Own", __base__=InputModel, field=kind)(field=value)


@pytest.mark.parametrize(("given", "said"), [(["x"], "field.0"), ([], "field")])
def test_a_list_is_too_short_only_if_it_was_given_so(given, said):
    own = create_model("Own", field=(tuple[int, ...], Field(min_length=1)))
    with pytest.raises(ValidationError) as raised:
        own(field=given)
    assert [one.partition(":")[0] for one in describe(raised.value).split("; ")] == [said]
