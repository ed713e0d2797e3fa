import json

from support import WEIR
from support.tools import run


def test_weir_bench_reads_back_what_was_acknowledged(broker):
    flags = "--partitions 4 --producers 2 --idempotent --consumers 1 --warm-up 0.2 --seconds 0.5"
    command = [WEIR.with_name("weir-bench"), "--broker", broker.address, *flags.split(), "--json"]
    report = json.loads(run(*command))
    assert report["verified_batches"] == report["acknowledged_batches"] > 0
