import pytest

from uw_debris_perception.review.app import create_app
from uw_debris_perception.survey.decisions import Status
from uw_debris_perception.survey.repository import SurveyRepository, set_item_status

from support.stored_dives import write_dive

REJECTION = {"items": ["dive:1"], "changes": {"status": "rejected"}}


@pytest.fixture
def survey_directory(tmp_path):
    return write_dive(tmp_path / "dive")


@pytest.fixture
def client(survey_directory):
    return create_app(SurveyRepository(survey_directory), ["bottle"], on_change=lambda: None).test_client()


def test_a_response_has_only_the_changes_since_the_given_version(client, survey_directory):
    snapshot = client.get("/api/changes").json
    assert snapshot["survey"] == {"name": "dive", "dives": ["dive"], "categories": ["bottle"]}
    assert [item["position"] for item in snapshot["updated_items"]] == [[2, 1], [6, -1], [10, 0.5], [14, -0.5]]

    set_item_status(survey_directory, [4], Status.COLLECTED)
    changes = client.post(f"/api/actions/merge?since={snapshot['version']}", json={"items": ["1", "2"]}).json
    assert [(item["id"], item["status"]) for item in changes["updated_items"]] == [(1, "unreviewed"), (4, "collected")]
    assert changes["removed_items"] == ["dive:2"]
    assert not {"survey", "maps"} & changes.keys()
    assert client.get(f"/api/changes?since={changes['version']}").json["updated_items"] == []


@pytest.mark.parametrize(
    ("headers", "expected_status"),
    [
        ({"Origin": "http://localhost"}, 200),
        ({"Origin": "http://localhost:81"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "survey.example"}, 400),
        ({"Host": "survey.example", "Origin": "http://survey.example"}, 400),
    ],
)
def test_only_the_page_itself_has_access(client, survey_directory, headers, expected_status):
    for path in "/", "/static/main.js", "/api/changes", "/api/crop.jpg?item=1":
        with client.get(path, headers=headers) as response:
            assert response.status_code == expected_status
    assert client.post("/api/actions/update", json=REJECTION, headers=headers).status_code == expected_status
    assert SurveyRepository(survey_directory).can_undo == (expected_status == 200)


def test_a_form_cannot_submit_an_action(client):
    assert client.post("/api/actions/undo", data="{}", content_type="text/plain").status_code == 415


@pytest.mark.parametrize(
    "path", ["/static/../app.py", "/survey.sqlite", "/api/frame.jpg?frame=../dive:1", "/api/frame.jpg"]
)
def test_no_other_file_is_served(client, path):
    response = client.get(path)
    assert response.status_code in (400, 404)
    assert list(response.json) == ["error"]


@pytest.mark.parametrize(
    ("action", "body", "expected_message"),
    [
        ("update", {"items": ["1", "99"], "changes": {"status": "accepted"}}, "no item dive:99"),
        ("update", {"items": ["1"], "changes": {"label": "plastic"}}, "non_biodegradable"),
        ("update", {"items": ["1"], "changes": {"note": "x" * 2001}}, "2000 characters"),
        ("merge", {"items": ["1", "1"]}, "two different items"),
        ("set-box", {"frame": "1", "index": 7, "box": None}, "no box 7"),
        ("complete-frame", {"frame": "77", "is_complete": True}, "no frame dive:77"),
    ],
)
def test_an_invalid_action_is_refused_with_its_cause(client, survey_directory, action, body, expected_message):
    response = client.post(f"/api/actions/{action}", json=body)
    assert response.status_code == 400
    assert expected_message in response.json["error"]
    assert not SurveyRepository(survey_directory).can_undo
