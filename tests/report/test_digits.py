import pytest

from krigflow.report.digits import with_error


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.51, 0.002565, "0.5100 +- 0.0026"),
        (-6181.2, 193.0, "-6180 +- 190"),
        (6518.2, 15.2, "6518 +- 15"),
        (1.23456e60, 1e57, "1.2346e+60 +- 1.0e+57"),
        (0.0, 0.1, "0.0 +- 0.10"),
    ],
)
def test_a_value_has_the_digits_that_its_error_leaves(value, error, text):
    assert with_error(value, error) == text
