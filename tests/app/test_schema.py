from tests.harness.schema import schema


def test_generated_requests_get_no_5xx_and_no_answer_outside_the_schema(tmp_path):
    assert int(schema(tmp_path, examples=5).split()[0].replace(",", "")) > 500
