"""Greps and searches each tenant, in a process that does nothing else, and prints its footprint."""

import json
import sys

import scopefs
from benchmarks.footprint import footprint
from benchmarks.ours import Scopefs

TENANTS_PER_SAMPLE = 100

if __name__ == "__main__":
    location, cache_bytes, tenants = sys.argv[1:]
    samples = []
    with scopefs.open_store(location, cache_bytes=int(cache_bytes)) as store:
        for tenant in range(int(tenants)):
            ours = Scopefs(store.scope(tenant))
            assert ours.grep("^Needle") and ours.call("search", query="needle")["hits"]
            if (tenant + 1) % TENANTS_PER_SAMPLE == 0:
                samples.append(footprint())
    print(json.dumps(samples))
