from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from cabcast.engine.hadoop.placement import Share, deal_splits, locate_splits
from tests.support.toy_jobs import make_job


def lay_out(*splits):
    """Each is a size, and a letter for each host that holds it."""
    return [
        Share([number], size, Counter(dict.fromkeys(hosts, size)))
        for number, (size, hosts) in enumerate(splits)
    ]


def test_splits_that_share_a_host_share_a_task_which_asks_for_that_host():
    tasks = deal_splits(lay_out((9, "ab"), (9, "cd"), (9, "de"), (9, "bf")), most_tasks=2)
    assert [(task.splits, task.hosts) for task in tasks] == [([0, 3], ["b"]), ([1, 2], ["d"])]


def test_small_files_make_up_for_a_large_one():
    tasks = deal_splits(lay_out((10, "a"), (10, "a"), (30, "a"), (10, "a")), most_tasks=2)
    assert [task.splits for task in tasks] == [[2], [0, 1, 3]]


def test_each_worker_of_a_training_round_gets_a_task():
    tasks = deal_splits(locate_splits(make_job("folder", splits=5)), most_tasks=64)
    assert [(task.splits, task.hosts) for task in tasks] == [([n], []) for n in range(5)]


@given(
    st.lists(st.tuples(st.integers(1, 99), st.text("abcde", max_size=3)), min_size=1),
    st.integers(1, 9),
)
def test_every_split_is_dealt_once_and_no_task_is_overloaded(splits, most_tasks):
    tasks = deal_splits(lay_out(*splits), most_tasks)
    sizes = [size for size, _ in splits]
    assert sorted(n for task in tasks for n in task.splits) == list(range(len(splits)))
    assert len(tasks) <= most_tasks
    fair = sum(sizes) / min(most_tasks, len(splits))
    assert max(sum(sizes[n] for n in task.splits) for task in tasks) <= fair + max(sizes)
