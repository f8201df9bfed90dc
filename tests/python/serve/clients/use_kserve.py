"""usage: use_kserve.py ADDRESS TOKEN CASE.npz

Uses the server of test_serve_clients.py as a program for KServe would, and reads its metrics with
Prometheus's parser. It fails at the first wrong answer.
"""

import asyncio
import sys

import httpx
import numpy as np
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig
from kserve.protocol.infer_type import RequestedOutput
from prometheus_client.parser import text_string_to_metric_families

url, token, case = f"http://{sys.argv[1]}", sys.argv[2], np.load(sys.argv[3])
headers = {"Authorization": f"Bearer {token}"}


def request_for(pictures, binary):
    given = InferInput("picture", list(pictures.shape), "FP32")
    given.set_data_from_numpy(pictures, binary_data=binary)
    wanted = RequestedOutput("probabilities", {"binary_data": binary})
    return InferRequest("shapes", [given], request_id="first", request_outputs=[wanted])


async def use(client):
    assert await client.is_server_live(url) is True
    assert await client.is_server_ready(url) is True
    assert await client.is_model_ready(url, "shapes")
    assert not await client.is_model_ready(url, "other")

    for binary in (True, False):
        response = await client.infer(url, request_for(case["picture"], binary), "shapes", dict(headers))
        assert (response.id, response.model_name) == ("first", "shapes")
        np.testing.assert_allclose(response.outputs[0].as_numpy(), case["want"], atol=1e-5)

    try:
        await client.infer(url, request_for(case["picture"][:, :1], False), "shapes", dict(headers))
    except httpx.HTTPStatusError as error:
        assert str(error).startswith('input "picture" is'), error
    else:
        raise AssertionError("it was not refused")


asyncio.run(use(InferenceRESTClient(RESTConfig(protocol="v2"))))

families = {
    family.name: family
    for family in text_string_to_metric_families(httpx.get(f"{url}/metrics", headers=headers).text)
}
assert families["axil_request_duration_seconds"].type == "histogram"
counts = {
    (sample.labels["model"], sample.labels["code"]): sample.value
    for sample in families["axil_requests"].samples
}
assert counts == {
    ("shapes", "200"): 2,
    ("shapes", "400"): 1,
    ("écho 1", "200"): 0,
    ('a"b\\c\nd', "200"): 0,
}, counts
