from hypothesis import given
from hypothesis import strategies as st

from engine.output.stop_strings import StopFilter

texts = st.text("ab", min_size=1, max_size=3)


@given(pieces=st.lists(texts, max_size=6), stop=texts)
def test_the_text_ends_before_the_stop_string_however_it_is_cut(pieces, stop):
    filter = StopFilter([stop])
    passed = "".join(map(filter.feed, pieces)) + filter.feed("", is_last=True)
    assert (passed, bool(filter.found)) == ("".join(pieces).partition(stop)[0], stop in "".join(pieces))


@given(pieces=st.lists(texts, max_size=6), stops=st.lists(st.text("ab", max_size=4), max_size=3))
def test_of_several_the_first_to_be_complete_counts_and_an_empty_one_never(pieces, stops):
    text = "".join(pieces)
    matches = [(text.index(stop) + len(stop), text.index(stop)) for stop in stops if stop and stop in text]
    filter = StopFilter(stops)
    passed = "".join(map(filter.feed, pieces)) + filter.feed("", is_last=True)
    assert passed == (text[: min(matches)[1]] if matches else text)
