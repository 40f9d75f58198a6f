from benchmarks.interrupted_resolve import trials


def test_resolve_killed_at_random_moments_gives_the_uninterrupted_result(tmp_path):
    done = list(trials(tmp_path, record_count=600, count=2, seed=4))
    assert [trial.is_same for trial in done] == [True, True], done
