import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from uw_debris_perception.core.detections import Detections
from uw_debris_perception.core.frame import Frame
from uw_debris_perception.io.detection_messages import build_detections_message, parse_detections_message
from uw_debris_perception.io.messages import DETECTIONS, deserialize_message, serialize_message


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(*[st.floats(0, 4000)] * 4, st.floats(0, 1), st.integers(0, 1), st.integers(0, 10**9)), max_size=5
    )
)
def test_detections_survive_the_message(rows):
    table = np.array(rows).reshape(-1, 7)
    sent = Detections.from_arrays(np.column_stack([table[:, :2], table[:, :2] + table[:, 2:4]]), *table[:, 4:].T)
    received = parse_detections_message(
        deserialize_message(DETECTIONS, serialize_message(build_detections_message(sent, Frame(np.zeros((1, 1, 3))))))
    )
    assert np.allclose(received.boxes, sent.boxes)
    assert [(each.label, each.score, each.id) for each in received] == [
        (each.label, each.score, each.id) for each in sent
    ]
