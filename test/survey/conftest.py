import pytest

from uw_debris_perception.survey.storage import open_database

from support.surveys import SurveyDriver


@pytest.fixture
def database(tmp_path):
    with open_database(tmp_path, write=True) as opened:
        yield opened


@pytest.fixture
def driver(database):
    return SurveyDriver(database)
