from cabcast.analytics.screening.inputs import tabulate_inputs
from cabcast.analytics.screening.wording import describe_input
from tests.support.histories import read_manhattan


def test_every_input_has_words_of_its_own(data):
    names = tabulate_inputs(read_manhattan(data))[0].columns
    assert [name for name in names if describe_input(name) == name] == []
    assert len(set(map(describe_input, names))) == len(names)
