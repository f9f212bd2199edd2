from hypothesis import given
from hypothesis import strategies as st

from engine.output.stop_strings import StopFilter

texts = st.text("ab", min_size=1, max_size=3)


@given(pieces=st.lists(texts, max_size=6), stop=texts)
def test_the_text_ends_before_the_stop_string_however_it_is_cut(pieces, stop):
    filter = StopFilter([stop])
    passed = "".join(map(filter.feed, pieces)) + filter.feed("", is_last=True)
    assert (passed, filter.has_stopped) == ("".join(pieces).partition(stop)[0], stop in "".join(pieces))
