import pytest

from stream_er import training
from stream_er.engine import Driver
from stream_er.engine.log import Put
from stream_er.settings import Settings
from stream_er.storage import Store
from stream_er.synthetic import people

PUTS = [Put(record) for record, _ in people(400, 8)]


@pytest.fixture
def driver(tmp_path):
    with Store(tmp_path) as store:
        yield Driver(store, Settings())


def test_what_is_staged_is_forgotten_after_a_failure(driver):
    driver.apply(PUTS[:3])
    with pytest.raises(OSError), driver.rolling_back():
        events = driver.stage(PUTS[3:6])
        raise OSError
    assert len(driver.view) == 3
    assert driver.apply(PUTS[3:6]) == events


def test_a_view_cannot_be_written_through(driver):
    driver.apply(PUTS[:3])
    for array in (driver.view.entities, driver.view.times, driver.view.serials):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 9


@pytest.mark.parametrize("outcome", ["declined", "failed"])
def test_training_that_came_to_nothing_waits_for_more_to_learn(driver, outcome):
    driver.apply(PUTS[:250])
    assert driver.should_retrain()
    if outcome == "declined":
        model = training.retrain(driver.store, Settings()).model
        driver.schedule.note(training.Proposal(model, False, ""))
    else:
        driver.schedule.note(None)
    driver.apply(PUTS[250:300])
    assert not driver.should_retrain()
    driver.apply(PUTS[300:])
    assert driver.should_retrain()
